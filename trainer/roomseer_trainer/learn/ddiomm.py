"""The duration-dependent input-output Markov model of Sebe, Cohen, Garg and Huang (2005), chapter 9."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.ddiomm import lattice
from roomseer_trainer.learn.numerics import normalised

BACK_OFF_COUNT = 2.0


@dataclass(frozen=True)
class DDIOMM:
    """A duration-dependent input-output Markov model: P(next state | input symbols, state, time in it).

    It is fitted by counting, in one pass. With one duration, it is the plain IOMM. Every sequence starts as
    if it had long been in state 0.
    """

    counts: Array
    """(audio symbols, video symbols, states, durations, next states); the last duration means "or longer"."""

    @classmethod
    def fit(
        cls,
        sequences: Sequence[tuple[Array, Array]],
        symbol_counts: tuple[int, int],
        states: int,
        durations: int,
    ) -> "DDIOMM":
        """Count transitions. Each sequence pairs (T, 2) input symbols with (T,) states."""
        counts = np.zeros((*symbol_counts, states, durations, states))
        for symbols, path in sequences:
            before = np.concatenate([[0], path[:-1]])
            ticks = np.arange(len(path))
            entered = np.maximum.accumulate(np.where(np.diff(before, prepend=0), ticks, -durations))
            np.add.at(counts, (*symbols.T, before, np.minimum(ticks - entered, durations - 1), path), 1)
        return cls(counts)

    def transitions(self, leading_input: int = 0) -> Array:
        """Smoothed probabilities, shaped as `counts`.

        A context with few counts leans on a broader one: without the duration, then without the other
        input, then without `leading_input` too.
        """
        estimate = normalised(self.counts.sum(axis=(0, 1, 3), keepdims=True) + 0.5)
        for ignored in ((1 - leading_input, 3), (3,), ()):
            estimate = normalised(self.counts.sum(axis=ignored, keepdims=True) + BACK_OFF_COUNT * estimate)
        return estimate

    def as_hmm(self) -> Array:
        """The baseline: P(next | state) P(symbols | next), an HMM's weights in the shape of `transitions`."""
        moves = normalised(self.counts.sum(axis=(0, 1, 3), keepdims=True) + 0.5)
        emitted = self.counts.sum(axis=(2, 3), keepdims=True) + 0.5
        return np.asarray(np.broadcast_to(moves * emitted / emitted.sum(axis=(0, 1)), self.counts.shape))


def viterbi(transitions: Array, symbols: Array) -> Array:
    """The likeliest states for a whole recording of (T, 2) symbols."""
    *_, states, durations, _ = transitions.shape
    node_states, reachable = lattice(states, durations)
    by_node = np.log(transitions).reshape(*transitions.shape[:2], -1, states)
    moves = np.where(reachable, by_node[..., node_states], -np.inf)
    scores = np.where(np.arange(len(node_states)) == durations - 1, 0.0, -np.inf)
    origins = []
    for audio, video in symbols:
        candidates = scores[:, None] + moves[audio, video]
        origins.append(candidates.argmax(axis=0))
        scores = candidates.max(axis=0)
    nodes = [scores.argmax()]
    for origin in reversed(origins[1:]):
        nodes.append(origin[nodes[-1]])
    return np.asarray(node_states[nodes[::-1]])
