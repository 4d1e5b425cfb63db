"""Score a stream of feature vectors with a bank of HMMs."""

import numpy as np

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.core.arrays import Array, softmax

SEQUENCE_TICKS = 3
TEMPERATURE = 4.0 * SEQUENCE_TICKS
"""Windows overlap and dimensions correlate, so raw likelihoods are far too sure of themselves."""


class TrailingBank:
    """A bank of HMMs that follows a stream.

    At each tick, every model scores the latest `SEQUENCE_TICKS` vectors.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._latest: Array | None = None
        """The last tick's sequence."""
        self._latest_scores: Array = np.empty(0)

    def log_likelihoods(self, vectors: Array) -> Array:
        """(ticks, D) -> (ticks, models). With no past, the first vector stands in for it."""
        if self._latest is None:
            self._latest = np.repeat(vectors[:1], SEQUENCE_TICKS, axis=0)
        elif len(vectors) == 1 and (self._latest == vectors).all():  # as in an empty room
            return self._latest_scores
        sequences = np.concatenate([self._latest[1:], vectors])[
            np.arange(len(vectors))[:, None] + np.arange(SEQUENCE_TICKS)
        ]
        scores, _ = self._graph(sequences=sequences)
        self._latest, self._latest_scores = sequences[-1], scores[-1:]
        return scores

    def forget(self) -> None:
        self._latest = None


def posteriors(log_likelihoods: Array) -> Array:
    return softmax(log_likelihoods / TEMPERATURE)
