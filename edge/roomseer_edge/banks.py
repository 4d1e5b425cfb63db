"""Score a stream of feature vectors with a bank of HMMs."""

import numpy as np

from roomseer_edge.arrays import Array, softmax
from roomseer_edge.bundle.graph import Graph

SEQUENCE_TICKS = 3
TEMPERATURE = 4.0 * SEQUENCE_TICKS
"""Windows overlap and dimensions correlate, so raw likelihoods are far too sure of themselves."""


class TrailingBank:
    """At each tick, every model scores the latest `SEQUENCE_TICKS` vectors."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._earlier: Array | None = None

    def log_likelihoods(self, vectors: Array) -> Array:
        """(ticks, D) -> (ticks, models). With no past, the first vector stands in for it."""
        past = np.repeat(vectors[:1], SEQUENCE_TICKS - 1, axis=0) if self._earlier is None else self._earlier
        sequences = np.concatenate([past, vectors])[
            np.arange(len(vectors))[:, None] + np.arange(SEQUENCE_TICKS)
        ]
        self._earlier = sequences[-1, 1:]
        return self._graph(sequences=sequences)[0]

    def forget(self) -> None:
        self._earlier = None


def posteriors(log_likelihoods: Array) -> Array:
    return softmax(log_likelihoods / TEMPERATURE)
