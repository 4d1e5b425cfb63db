"""From text to words, the same way in training and on a device."""

import re
import unicodedata
from dataclasses import dataclass

FEATURES = "words-1"
MAX_WORD_LENGTH = 40

# Latin accents are dropped first. Other scripts write vowels as combining marks, which belong to the word.
_ACCENT = re.compile("[\u0300-\u036f]")
_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0963\u0980-\u0dff]){2,}")


@dataclass(frozen=True)
class Words:
    """The words that have come by `time_s`, since the last that did."""

    time_s: float
    words: list[str]


def split_words(text: str) -> list[str]:
    """Runs of two letters or more, without case or accents, which recognisers and writers do not agree on."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return [word for word in _WORD.findall(plain) if len(word) <= MAX_WORD_LENGTH]
