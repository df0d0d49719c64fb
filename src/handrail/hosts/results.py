"""The text in a call's result, whatever its shape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from handrail.model.verdicts import Mask


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and not _is_media(value):
        for part in value.values() if isinstance(value, dict) else value:
            yield from texts_in(part)


def masked_in(value: object, masks: Sequence[Mask]) -> object:
    from handrail.masking.marks import masked

    if isinstance(value, dict) and not _is_media(value):
        return {key: masked_in(part, masks) for key, part in value.items()}
    if isinstance(value, list):
        return [masked_in(part, masks) for part in value]
    return masked(value, masks) if isinstance(value, str) else value


def _is_media(value: object) -> bool:
    """Its base64 may spell a token's prefix by chance."""
    if not isinstance(value, dict):
        return False
    return value.get("type") in ("image", "audio", "pdf") or value.get("isImage") is True or "inlineData" in value
