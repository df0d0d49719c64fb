"""Does a prompt ask for, give or discuss a go-ahead?"""

from __future__ import annotations

import re

_CUES = (
    "approv ahead sign light permission ok proceed confirm consent authori ask check yes agree safe good thumbs bless"
)
_CONSENT = (
    r"(?:approval|go[- ]ahead|sign[- ]?off|green[- ]?light|permission|ok|okay|consent|confirmation|blessing"
    r"|thumbs[- ]up)"
)
_GRANT = (
    r"(?:approv(?:e|ing)|sign(?:ing)?[- ]off|green[- ]?light(?:ing)?|authori[sz](?:e|ing)|say(?:ing)? yes"
    r"|agree(?:ing)? to)"
)
# An approval that the software has is not one that the user gives.
_FEATURE = (
    r"(?! ?(?:flow|workflow|button|step|page|screen|form|endpoint|queue|table|status|process|system|feature"
    r"|email|dialog"
    r"|modal|logic|rule|test|service|model|field|check|denied|error|bit|level|setting|banner|message|code|link)s?\b|[\w(])"
)
# Each pattern has examples under its name in tests/data/phrases.toml.
_ASKS = {
    "my_approval": rf"\b(?:my|your|our) (?:explicit |final |express |prior )?{_CONSENT}{_FEATURE}"
    r"|\b(?:approval|sign-?off|go-ahead) (?:is )?(?:needed|required)\b",
    "ask_for_approval": r"\b(?:ask(?:ing|ed)?|wait(?:ing)?|request(?:ing|ed)?|check with|get|seek|you (?:need|want)"
    rf"|i (?:need|want|give))(?: me| you)?(?: for| on)?(?: an?| the| any| explicit)* {_CONSENT}{_FEATURE}",
    "i_approve": r"\b(?:i|we|me|i'm|we're|i'd)"
    rf"(?: (?:to|be|am|should|can|need|have|just|actually|really|being|asked|supposed|safely|don't|not))* {_GRANT}\b",
    "safe_to_approve": rf"\b(?:safe|ok|okay|ready|fine|anything|something|what|whether) to {_GRANT}\b",
    "can_you_approve": r"\b(?:can|could|do|will|would) you (?:please )?"
    rf"(?:approve|sign[- ]off|green[- ]?light){_FEATURE}|^(?:please approve|approve\?)",
    "needs_approval": r"\b(?:needs?|requires?|awaiting|pending|for|about|this|that) (?:an? |the )?"
    rf"(?:approval|go-ahead|sign-?off|green[- ]?light){_FEATURE}(?:[^.]*\?|\W*$| before| from me)",
    "ok_to_proceed": r"\b(?:ok|okay|safe|good|clear|ready|alright) (?:for \w+ )?to (?:proceed|go[- ]ahead)\b",
    "shall_i_proceed": r"\b(?:should|shall|can|may) (?:i|we) (?:let you )?(?:proceed|go[- ]ahead)\b"
    r"(?! with (?:a|an)\b)",
    "until_i_approve": r"\b(?:until|unless|once|after|before) (?:i|we)(?:'ve| have)? (?:approved?|signed off|ok'?d)\b"
    r"|\bapprovals? (?:do )?you need\b",
    "ask_me_first": r"\b(?:ask|check with|check in with|confirm with) me (?:first|before)\b|\bask (?:first|before)\b",
    "the_go_ahead": rf"\b{_CONSENT} from me\b|\b(?:the|a) (?:go-ahead|green light)\b{_FEATURE}",
}


def concerns_approval(prompt: str) -> bool:
    text = prompt.lower().replace("’", "'")
    if not any(cue in text for cue in _CUES.split()):
        return False
    text = re.sub(r"```.*?```|`[^`\n]*`|\"[^\"\n]*\"", "_", text, flags=re.DOTALL)
    return any(re.search(pattern, text, re.MULTILINE) for pattern in _ASKS.values())
