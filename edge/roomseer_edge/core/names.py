"""The one spelling of a class, for the trainer and for objects that are recorded on a device."""

import re
import unicodedata
from collections.abc import Iterable

from roomseer_edge.core.errors import InputError


def class_name(text: str, origin: object) -> str:
    """`Glass break` and `glass_break` are one class. Names become topics, so they hold no punctuation."""
    name = re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", text).strip().lower())
    if not re.fullmatch(r"\w{1,64}", name):
        raise InputError(
            origin, f"{text[:70]!r} cannot name a class", "Use up to 64 letters, digits and underscores"
        )
    return name


def quoted(names: Iterable[str]) -> str:
    """For a sentence or a model card: each once, in order, and in backticks."""
    return ", ".join(f"`{name}`" for name in sorted({*names}))
