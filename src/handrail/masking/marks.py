"""The marks that stand in for values."""

from __future__ import annotations

from collections.abc import Sequence

from handrail.masking import OPENING
from handrail.model.verdicts import Mask
from handrail.model.views import Secrets


def mask_for(text: str, name: str, source: str) -> Mask:
    name = "".join(char if char.isalnum() or char in "_." else "-" for char in name.rpartition(":")[2])[:60]
    mark = f"{OPENING}{name}]"
    is_in_address = text.startswith(":") and text.endswith("@")  # too short to be replaced anywhere else
    return Mask(text, f":{mark}@" if is_in_address else mark, name, source)


def masked(text: str, masks: Sequence[Mask]) -> str:
    for mask in sorted(masks, key=lambda mask: -len(mask.text)):
        text = text.replace(mask.text, mask.mark)
    return text


def hidden(text: str, secrets: Secrets) -> str:
    """Without the values that are kept here. Those of a known format are masked where they are shown."""
    return masked(text, secrets.masks_for(text, formats=False))


def names_marked_in(text: str) -> list[str]:
    return [piece[:61].partition("]")[0] for piece in text.split(OPENING)[1:]]
