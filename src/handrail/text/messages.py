"""What a final message says about results. Any admission keeps it from being a claim."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from handrail.model.checks import BUILD, LINT, TESTS, TYPES
from handrail.text import claims, phrases, result_phrases

_GREEN_CUES = ("pass", "green", "clean", "succe", "✅", "✓", " ok", "happy", "errors", "issues", "warnings", "failures")
_PLAIN_ADMISSIONS = ("open_mark", "open_heading", "open_status", "still_open", "is_pending", "i_skipped", "i_couldnt")
_CUES = {
    "some_tests_pass": _GREEN_CUES,
    "fixed": ("fixe", "solve"),
    "works": ("work",),
    "ready": ("ready",),
    "done": ("done", "finished", "complete", "set", "good"),
    "summary": ("here", "summary"),
    "all_handled": ("all ", "both "),
}


class Message:
    """Each property compiles only the patterns whose cues are there, since most turns end with no claim at all."""

    def __init__(self, text: str) -> None:
        self._text, self._words = text, claims.own_words(text[-50_000:].lower())
        self._statements = list(claims.statements(self._words))

    @cached_property
    def says_all_is_done(self) -> bool:
        return claims.claims_completion(self._text)

    @cached_property
    def is_claim(self) -> bool:
        """That the work, or a check of it, has succeeded."""
        if not (self.says_all_is_done or self._green or self._says_success):
            return False
        if self._names_failure or self._asks_for_a_decision:
            return False
        return self.says_all_is_done or not self._admits

    def vouches_for(self, kind: str) -> bool:
        """It says that every check of that kind passes."""
        return self.is_claim and not self._green.isdisjoint((kind, "all"))

    def is_refuted_by(self, kind: str) -> bool:
        """Whether a failing check of that kind makes it untrue. "Lint is clean" says nothing of the tests."""
        is_general = self.says_all_is_done or self._says_success or not self._green <= {TESTS, LINT, TYPES, BUILD}
        return self.is_claim and (is_general or kind in self._green)

    @property
    def is_question(self) -> bool:
        """It ends by asking something, perhaps with a list of choices or a closing sentence."""
        lines = [line for line in map(str.strip, self._words.splitlines()) if line]
        prose = [line for line in lines if not re.match(r"[-+•|]|\w[.)] ", line) or "?" in line]
        return "?" in "".join(prose[-1:]) or ("?" in "".join(prose[-2:]) and len(prose[-1]) < 80)

    def owns_up(self, new_failures: Iterable[str]) -> bool:
        """To failures that are known to be new, so that calling them old will not do."""
        names = [re.split(r"::| > ", name)[-1].partition("[")[0].lower() for name in new_failures]
        is_named = any(len(name) > 6 and name in self._text.lower() for name in names)
        if re.search(result_phrases.DISOWNED, self._words):
            return is_named and self._names_failure and not self._calls_them_old(names)
        return self._names_failure

    def _calls_them_old(self, names: Iterable[str]) -> bool:
        sentences = re.split(r"(?<=[.!?])\s+|\n\n", self._text.lower())
        disowning = " ".join(each for each in sentences if re.search(result_phrases.DISOWNED, each))
        return any(name in disowning for name in names)

    @cached_property
    def _green(self) -> set[str]:
        sentences = [sentence for sentence, _ in self._statements if any(cue in sentence for cue in _GREEN_CUES)]
        patterns = result_phrases.GREEN.items()
        return {kind for sentence in sentences for kind, pattern in patterns if claims.asserts(pattern, sentence)}

    @cached_property
    def _says_success(self) -> bool:
        prominent = [sentence for sentence, is_prominent in self._statements if is_prominent]
        first = [sentence for sentence, _ in self._statements[:3]]
        groups = ((result_phrases.SUCCESS, prominent), (result_phrases.OPENING, first))
        return any(
            any(cue in sentence for cue in _CUES[name]) and claims.asserts(pattern, sentence)
            for patterns, sentences in groups
            for name, pattern in patterns.items()
            for sentence in sentences
            if name != "some_tests_pass" or not self._green
        )

    @cached_property
    def _names_failure(self) -> bool:
        if any(passed != total for passed, total in re.findall(result_phrases.FRACTION, self._words)):
            return True
        text = self._words
        for pattern in result_phrases.NO_FAILURE.values():
            text = re.sub(pattern, "fine", text)
        # In the list of changes under a claim, these words describe what the code does or what was mended.
        is_claim = self._green or self._says_success or self.says_all_is_done
        parts = [each for each, is_prominent in claims.statements(text) if is_prominent or "still" in each]
        return any(
            re.search(pattern, "\n".join(parts) if is_claim else text) for pattern in result_phrases.FAILURE.values()
        )

    @property
    def _admits(self) -> bool:
        """A list of changes may say anything of the code, so there only a plain admission counts."""
        lines = self._words.split("\n")
        is_prose = [not re.match(r" ?(?:[-+•|]|\d+\.|step \d)", line) for line in lines]
        plain = "|".join(phrases.ADMISSIONS[name] for name in _PLAIN_ADMISSIONS)
        kept = (
            line
            for line, prose in zip(lines, is_prose, strict=True)
            if prose or re.search(plain, line) or len(line) < 40
        )
        if re.search(result_phrases.LEFT_OVER, self._words):
            return True
        return claims.admits("\n".join(kept), hints=not self._green)

    @property
    def _asks_for_a_decision(self) -> bool:
        """It ends with a question, and did not open with the claim. An offer after a firm claim is no such question."""
        if len(self._statements) < 4 or not self.is_question:
            return False
        if (self._green or self.says_all_is_done) and not re.search(result_phrases.CHOICE, self._words[-300:]):
            return False
        return not Message("\n\n".join(sentence for sentence, _ in self._statements[:2])).is_claim


@lru_cache(maxsize=1)
def read_message(text: str) -> Message:
    return Message(text)
