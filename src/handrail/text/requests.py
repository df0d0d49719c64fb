"""Whether a prompt takes up earlier work, or asks for something of its own."""

from __future__ import annotations

_TAKES_UP = (
    "continue|carry on|go on|keep going|go ahead|proceed|resume|the rest|remaining|task|tasks|todo|todos|to-do|to-dos"
    "|backlog|the plan|the list|finish it|finish up|finish them|finish everything|all of them|all of it|next one"
    "|next step"
    "|left off|what's left|are you done|is it done"
)
_ASSENT = "y yes yep yeah ok okay sure please do it go good sounds looks fine great right now next finish lgtm that"
_OF_ALL_TASKS = (
    r"\b(?:all|every|each|both|no)\b(?: [\w-]+){0,4}? (?:tasks?|items?|to-?dos?|steps?|phases?)\b"
    r"|\b(?:whole|entire) (?:list|plan|backlog)\b|\bnothing (?:else |more |is )?(?:left|remains)"
)


_SETS_ASIDE = (
    r"\b(?:leave|skip|ignore|forget|drop|park|pause|postpone|defer|shelve|hold off|never mind|set aside|put aside"
    r"|instead of|rather than|before (?:you|we)|(?:don't|do not|no need to) (?:bother|worry|do|continue|touch|resume))"
    r"\b|\b(?:can wait|later|another (?:day|time))\b"
)


def takes_up_earlier_work(prompt: str) -> bool:
    """A clause such as "leave the rest for now" names that work only to set it aside."""
    import re

    prompt = prompt[:5000].lower().replace("’", "'")
    if set(_words(prompt)) <= set(_ASSENT.split()):
        return True
    clauses = re.split(r"[.,;:!?\n]| and | but | then ", prompt)
    words = _words(" ".join(clause for clause in clauses if not re.search(_SETS_ASIDE, clause)))
    text = f" {' '.join(words)} "
    return any(f" {phrase} " in text for phrase in _TAKES_UP.split("|"))


def asks_for(prompt: str, title: str) -> bool:
    telling = {word for word in _words(title) if len(word) > 3}
    return bool(telling) and telling <= set(_words(prompt))


def speaks_of_all_tasks(message: str) -> bool:
    import re

    return bool(re.search(_OF_ALL_TASKS, message.lower()))


def _words(text: str) -> list[str]:
    return [word.strip(".,:;!?`'\"()") for word in text[:5000].lower().replace("’", "'").split()]
