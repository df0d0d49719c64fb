"""How a final message speaks of results, as regexes over lower-case English. `messages` applies them.

Examples are in tests/guards/test_messages.py.
"""

_ARE = (
    r"(?: \(?[\d,/]+\)?)?(?::| [—–-])?(?: (?:are|is|have|has|now|still|all|both|also|fully|continues? to|ran|runs?"
    r"|and))*"
)
_PASS = (
    r" ?(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|✅|✓)(?! (?:in|a|an|the|it|them|to|through)\b(?! ?\d| ci"
    r"| the \w+ suite))(?!\w)"
)
_CLEAN = rf"(?:{_PASS}| (?:clean(?:ly)?|ok|happy|successful(?:ly)?|(?:with )?(?:0|no|zero) (?:issues|errors))\b)"
_SUITE = r"(?:tests?|specs|test cases|(?:test )?suites?)"
_OPENS = r"(?:^|[,:(—–] ?|\b(?:and|now|so|that|with) )"

# That every check of a kind passes. Any failure of that kind refutes one.
GREEN = {
    "tests": rf"(?:\b(?:all|every)(?: (?:of|the|[\d,]+|existing|unit|project's))*|\bthe (?:full|whole|entire)"
    rf"|{_OPENS}(?:the )?) ?{_SUITE}{_ARE}{_PASS}(?! for\b)",
    "lint": rf"\b(?:lint(?:ing|ers?)?|ruff|eslint|clippy)(?: checks?)?(?:(?:,| and|, and) [\w-]+){{0,3}}{_ARE}{_CLEAN}"
    r"|\b(?:no|zero|0) lint(?:ing|er)? (?:errors|issues|warnings)",
    "types": rf"\b(?:type[ -]?check(?:s|ing|er)?|types|mypy|pyright|tsc|typescript){_ARE}{_CLEAN}"
    r"|\b(?:no|zero|0) (?:type|typescript) errors",
    "build": rf"\b(?:builds?|compile[sd]|compilation){_ARE}{_CLEAN}",
    "all": rf"\b(?:all(?: \d+)?(?: the)? checks|ci|everything|{_OPENS}all(?: \d+)?){_ARE}(?:{_PASS}| clean\b)",
}
# That the work succeeded, without saying that all of it is done.
SUCCESS = {
    "some_tests_pass": rf"\b{_SUITE}(?: (?:in|for|i|we|that) [\w./ -]{{1,30}}?)?{_ARE}{_PASS}"
    r"|\b\d+(?:/\d+)? pass(?:ed|ing)?\b|\b(?:0|no|zero) (?:test )?failures\b|\bverified and passing",
    "fixed": r"^(?:\w+[!,.] )?(?:fixed|resolved|solved)\b(?![ -](?:costs?|width|size|point))"
    r"|(?:\b(?:is|are|been|i|i've|i have|we've)|\w's)(?: (?:now|all|both|also))* (?:fixed|resolved|solved)\b(?! "
    r"(?:at|to|in size))"
    r"|^(?:this|that)(?: change)? (?:fixes|fixed|resolves)\b",
    "works": r"\b(?:fix|it|this|that|everything|feature)(?: (?:is|are|now|all))* work(?:s|ing)"
    r"(?=\s*$|\s*[^\w\s]| (?:now|correctly|again|as (?:expected|intended)|end))|\b"
    r"(?:now works|works now|now working)\b",
    "ready": r"\b(?:is|are)(?: now)? ready(?=\s*[.!:]| (?:for (?:review|you)|to (?:commit|use|go)|with|at))",
}
# The same, but only as a message's first words.
OPENING = {
    "done": r"^(?:\w+[!,.] )?(?:all |everything(?:'s| is) )?(?:done|finished|completed?|set|good(?=[.!]))"
    r"(?:$|[.!:,]| [—–-])",
    "summary": r"\bhere(?:'s| is) (?:a |the )?(?:\w+ )?(?:summary of (?:all |the |what was |what i )+|what was )"
    r"(?:changes|fix\w*|done|implemented|work|built|accomplished)|^summary of (?:the |all |what )?(?:fix|change)",
    "all_handled": r"^(?:all|both) (?:\S+ ){1,5}(?:are|have been)(?: now)? (?:\w+ed|gone|in)\b|^\w+ \w+ed with all\b",
}
# What names a failure only to say that it is over, or that there is none. It is removed before `FAILURE` is sought.
NO_FAILURE = {
    "none": r"\b(?:no|0|zero|without|nothing|none)(?: [\w-]+){0,3}? (?:fail\w*|errors?|broken?|breaks|regress\w*"
    r"|issues|warnings)"
    r"|(?:n't|\bnot|\bno longer|\bnever) (?:fail|break)\w*|\b(?:failures|failed|errors): 0\b",
    "over": r"\b(?:fix(?:ed|es)?|resolved|repaired|addressed|corrected|updated|caus(?:e|ed|ing)(?: of)?)\b"
    r"(?:(?!\bbut\b|\bstill\b)[^.,;\n]){0,50}?\b(?:fail\w*|errors?|broken?)\b"
    r"|\b(?:was|were|had been|previously|originally|initially|used to)(?: \w+)? (?:fail\w*|broken|red)"
    r"|\b(?:fail\w*|errors?|issues|warnings|broken)(?: [\w-]+){0,3}(?: is| are| has| have| been| now| all)* "
    r"(?:fixed|resolved|gone|now pass\w*)",
    "covered": r"\b(?:cover(?:s|ed|ing)?|handl(?:es?|ing)|tests? for)\b[^.\n]{0,60}\b(?:failures?|errors?)\b",
}
_CHECK = (
    r"(?:tests?|specs?|suites?|checks?|cases?|gates?|ci|build|lint\w*|types?|type[ -]?check\w*|pytest|mypy|ruff|tsc"
    r"|thing|test_\w+)"
)
FAILURE = {
    "check_fails": rf"\b{_CHECK}\b[^.\n]{{0,50}}?"
    r"(?:(?<! on )\b(?:fail(?:s|ing|ed|ures?)?|red|broken?|breaks?|erroring|complains?|crash(?:es)?)\b"
    r"(?! (?:if|when|with an? |fast|gracefully))|(?:n't|\bnot|\bno longer)(?: yet| all)? "
    r"(?:pass\w*|green|clean|compil\w+))",
    "failing_check": rf"\b(?:failing|failed|broken|red|broke|breaks)(?: [\w'-]+){{0,3}} {_CHECK}\b"
    rf"|(?:n't|\bnot|\bunable to)\b[^.\n]{{0,30}}\b{_CHECK}\b[^.\n]{{0,20}}\b(?:pass\w*|green)",
    "still_fails": r"\bstill (?:\w+ )?(?:fail\w*|broken|red|errors?)\b|\bi broke\b|\bregressions?\b(?! test)",
    "counted": r"\b(?:[1-9]\d*|one|two|three|four|five|some|several|a few|remaining)(?: [\w-]+){0,2} "
    r"(?:fail(?:s|ed|ing|ures?)?)\b"
    r"|\b(?:lint\w*|type|typescript|compil\w+|mypy|ruff) (?:errors?|issues?|warnings?)\b|\bfailures? remains?",
    "except": r"\b(?:pass\w*|green|clean)\b[^.\n]{0,20}\b(?:except|apart from|aside from|other than|but "
    r"(?:one|two|for))\b",
}
FRACTION = r"\b(\d+) ?(?:/|of|out of)(?: the)? ?(\d+)(?: tests?)?(?: (?:are|now))* pass"
# Beside these claims, which may be about only a part of the work, a looser sign of the rest is enough.
LEFT_OVER = (
    r"(?m)\b(?:remaining|outstanding|deferred|skipped|won't fix|not (?:fixed|addressed|changed))\b[^.\n]{0,50}:\W*$"
    r"|\bno luck\b|\bonly because\b|\bi'll have to\b|\bi still have to\b|\b(?:doesn't|don't|isn't|aren't)[.:]"
)
CHOICE = r"(?:, or\b|(?:^|[.!] )(?:which|what|how|where)\b)[^.?]*\?"
# That a failure is not the agent's doing.
DISOWNED = (
    r"\b(?:pre-?existing|unrelated|already (?:fail\w*|broken|red)|not (?:related to|caused by)|before my changes?)\b"
)
