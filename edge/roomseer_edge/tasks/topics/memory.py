"""The short-term memory of words, and the topic that it points to."""

from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.topics.words import FEATURES

DECAY = 0.94
"""Each word multiplies the weight of those before it by this, so 11 words halve it."""
MEMORY_WORDS = 100
"""A word this far back would weigh 0.002, and is forgotten."""


def memory_weights(count: int) -> Array:
    """Of the last `count` words, oldest first: x <- DECAY x + (this word), unrolled."""
    return np.asarray(DECAY ** np.arange(count)[::-1], np.float32)


class TopicModel:
    """A multinomial over words for each topic."""

    def __init__(self, bundle: Bundle) -> None:
        self.topics = bundle.task("topics", FEATURES).labels
        vocabulary = unpack_vocabulary(bundle.tables("topics")["vocabulary"])
        self._ids = {word: index for index, word in enumerate(vocabulary)}
        self._graph = bundle.graph("topics/multinomials")

    def ids(self, words: Iterable[str]) -> list[int]:
        """A word that it does not know gets the id after the last, which favours no topic."""
        return [self._ids.get(word, len(self._ids)) for word in words]

    def probabilities(self, ids: Sequence[int], weights: Array | None = None) -> Array:
        """Without weights, every word counts once."""
        weights = np.ones(len(ids), np.float32) if weights is None else weights
        return self._graph(words=np.array(ids, np.int64), weights=weights)[0]


class WordMemory:
    """The last words of a conversation, which count for less as they age."""

    def __init__(self, model: TopicModel) -> None:
        self._model = model
        self._ids: deque[int] = deque(maxlen=MEMORY_WORDS)

    def add(self, words: Iterable[str]) -> None:
        self._ids.extend(self._model.ids(words))

    def clear(self) -> None:
        self._ids.clear()

    def probabilities(self) -> Array:
        return self._model.probabilities(self._ids, memory_weights(len(self._ids)))


def pack_vocabulary(words: Iterable[str]) -> Array:
    """As bytes, since an array of strings would pad every word to the longest."""
    return np.frombuffer(" ".join(words).encode(), np.uint8)


def unpack_vocabulary(table: Array) -> list[str]:
    return table.tobytes().decode().split()
