"""What a file of a project is, by its path."""

import os
import re

LANGUAGES = {
    ".py": "python",
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
}
_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|fixtures|e2e|snapshots|golden)/"
    r"|(^|/)(test[_-][^/]*|conftest\.py|tests?\.\w+)$|[._-](test|spec|tests|test-d|tst)\.\w+$|\.(snap|golden|ambr)$"
)
_ASIDE = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|samples?|demos?|bench(es|marks?)?|scripts?|vendor|third_party|dist|build"
    r"|migrations|node_modules|templates?)/|(^|/)(setup|noxfile|manage|conf)\.py$|\.(config|min|d|pb)\.\w+$"
    r"|(^|/)(\.[^/]+|build\.rs)$"
)


def is_test(path: str) -> bool:
    """A test, or something that only tests use."""
    return bool(_TEST.search(path))


def is_aside(path: str) -> bool:
    """Documentation, examples, tooling and other people's code."""
    return bool(_ASIDE.search(path))


def language_of(path: str) -> str:
    return LANGUAGES.get(os.path.splitext(path)[1], "")


def is_source(path: str) -> bool:
    return bool(language_of(path)) and not is_test(path) and not is_aside(path)
