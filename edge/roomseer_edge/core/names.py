"""The one spelling of a class, and how a sentence lists names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from roomseer_edge.core.errors import InputError

_MOST_NAMES = 5


def is_class_name(text: str) -> bool:
    """In any script, with its combining marks. Names become topics, so they hold no punctuation."""
    return 0 < len(text) <= 64 and all(each == "_" or unicodedata.category(each)[0] in "LMN" for each in text)


def class_name(text: str, origin: object) -> str:
    """`Glass break` and `glass_break` are one class. Persian parts its words with a non-joiner."""
    name = re.sub(
        r"[\s\N{ZERO WIDTH NON-JOINER}_-]+", "_", unicodedata.normalize("NFC", text).strip().lower()
    )
    if not is_class_name(name):
        raise InputError(
            origin, f"{text[:70]!r} cannot name a class", "Use up to 64 letters, digits and underscores"
        )
    return name


def quoted(names: Iterable[str]) -> str:
    """For a sentence or a model card: each once, in order, and in backticks."""
    return ", ".join(f"`{name}`" for name in sorted({*names}))


def listed(words: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def name_list(names: Sequence[str]) -> str:
    """Short enough for one line, as in "a, b, c, d and 33 more"."""
    shown = _MOST_NAMES - 1
    return listed([*names[:shown], f"{len(names) - shown} more"] if len(names) > _MOST_NAMES else names)


def in_reading_order(names: Iterable[str]) -> list[str]:
    """With room-2 before room-10."""
    return sorted(names, key=lambda name: (re.sub("[0-9]+", lambda digits: digits[0].zfill(64), name), name))
