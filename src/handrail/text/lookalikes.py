"""Telling a real secret from a placeholder, a documentation key or a key that is meant to be public.

Each judge takes a match of a format and returns what identifies the secret, or None for a look-alike.
"""

from __future__ import annotations

import json
import re

_STAND_INS = "example sample dummy placeholder replace changeme redacted insert abcdefg 12345678"
_SHORT_STAND_INS = "your here fake test todo mock xxxx"  # long random text spells these by chance
_PUBLISHED = (  # how the keys in vendors' documentation and local stacks begin, after their prefix
    "16C7e42F292c6912",  # GitHub
    "1B4a2e77838347a7",  # GitHub
    "HdqTcvCH1vGWJxfS",  # Telegram
    "N7UND0UgjKTVK-Uo",  # Supabase CLI
)
_STOCK_PASSWORD = (
    r"pass|pwd|pw\d*$|secret|change|example|sample|dummy|replace|redacted|placeholder|your|hunter2|xxx|\.\.\.|…"
    r"|^(?:my|db|test|dev|fake|demo|local)?[_-]?(?:root|admin|guest|postgres|mysql|redis|mongo|test|testing|dev|demo"
    r"|tiger|user|token|key|foo|bar|baz|abc|qwerty|)[\d!]{0,6}$"
)
_TEMPLATE = r"^[$%#:@]\w+%?$|[$#%][({]|\{.*\}|<.*>|^\[.*\]$|\$[A-Z_]{3}|^[*•]+$|^[A-Z]+(?:_[A-Z]+)+$|^__.*__$"


def _token(match: re.Match[str]) -> str | None:
    body = match["body"]
    if _is_filler(body) or _is_prose(body) or body.startswith(_PUBLISHED):
        return None
    if match[0].isalpha() and match[0].isupper() and match.string[match.start() - 1 : match.start()] == "_":
        return None  # the end of a constant's name
    if match[0].startswith("AIza") and "authDomain" in match.string[max(match.start() - 300, 0) : match.end() + 300]:
        return None  # a Firebase web configuration is shipped to every browser
    return match[0]


def _jwt(match: re.Match[str]) -> str | None:
    from base64 import urlsafe_b64decode

    try:
        claims = json.loads(urlsafe_b64decode(match["claims"] + "=="))
    except (ValueError, RecursionError):
        return None
    public = claims.get("role") == "anon" or claims.get("iss") == "supabase-demo"
    documented = claims.get("sub") == "1234567890" or claims.get("name") == "John Doe" or claims.get("iss") == "joe"
    return None if public or documented or _is_filler(match["body"]) or _is_prose(match["body"]) else match[0]


def _key(match: re.Match[str]) -> str | None:
    lines = re.findall(r"[A-Za-z0-9+/=]{16,}", re.sub(r"\\+[nr]", " ", match["body"]))
    body = "".join(lines)
    abridged = re.match(r"(?:\\n|\s)*\w{0,15}[(\[]?(?:\.\.\.|…)", match.string[match.end() : match.end() + 80])
    if len(body) < 60 or len(set(body)) < 24 or _is_prose(body) or (abridged and len(body) < 300):
        return None
    return body


def _url(match: re.Match[str]) -> str | None:
    password, host = match["password"], match["host"]
    if re.search(_TEMPLATE, password) or len(set(password)) < 3 or password == match["user"]:
        return None
    if not _looks_generated(password):
        local = re.search(r"^[^.]*$|^127\.|^0\.0\.0\.0$|docker\.internal$|example|\.(?:test|invalid|localhost)$", host)
        if local or re.search(_STOCK_PASSWORD, password.lower()):
            return None
    return f"{password}@{host}"


def _is_filler(body: str) -> bool:
    words = _STAND_INS.split() + (_SHORT_STAND_INS.split() if len(body) < 50 else [])
    if any(spelling in body for word in words for spelling in (word, word.upper(), word.capitalize())):
        return True
    return len(set(body)) < 6 or bool(re.search(r"(.)\1{7}", body))


def _is_prose(body: str) -> bool:
    """Words, as in `put-the-key-in-this-field` or `downloadWithRetryAndLocalCache`."""
    pieces = re.split(r"[-_.]", body)
    if len(pieces) > 2 and all(re.fullmatch(r"[a-z]*\d{0,4}|[A-Z]*\d{0,4}|[A-Z][a-z]+", piece) for piece in pieces):
        return True
    words = re.findall(r"[A-Z]?[a-z]{3,}", body)
    letters = "".join(words)
    return len(letters) > 0.8 * len(body) and sum(map(letters.count, "aeiou")) > 0.28 * len(letters)


def _looks_generated(password: str) -> bool:
    runs = re.findall(r"[a-z]+|[A-Z]+|\d+", password)
    return len(password) >= 16 and len(runs) * 3 >= len(password) and not _is_prose(password)


JUDGES = {"token": _token, "jwt": _jwt, "key": _key, "url": _url}
