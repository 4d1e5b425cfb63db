"""Hidden Markov models, in log space: S states, sequences of T observations."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.emissions import TINY_COUNT, Categorical, Emissions, GaussianMixtures
from roomseer_trainer.learn.numerics import clusters, log_sum_exp, normalised, quiet_log

logger = logging.getLogger(__name__)

SETTLED_GAIN = 0.01
"""In nats per observation and feature. A fit whose last iteration gains less counts as converged."""


class Batch:
    """Sequences interleaved by time, longest first, so that one array operation advances all of them."""

    def __init__(self, sequences: Sequence[Array]) -> None:
        lengths = np.array([len(sequence) for sequence in sequences])
        rank = np.argsort(np.argsort(-lengths, kind="stable"))
        running = len(lengths) - np.cumsum(np.bincount(lengths))[:-1]
        offsets = np.concatenate([[0], np.cumsum(running)])
        positions = [offsets[:length] + place for length, place in zip(lengths, rank, strict=True)]
        self.observations: Array = np.concatenate(sequences)[np.argsort(np.concatenate(positions))]
        self.first = slice(0, len(lengths))
        self.rank = rank
        """Each sequence's place among the observations of one time step."""
        self.last = offsets[np.sort(lengths)[::-1] - 1] + np.arange(len(lengths))
        self.steps = [
            (slice(before, before + count), slice(after, after + count))
            for (before, after), count in zip(pairwise(offsets.tolist()), running[1:].tolist(), strict=False)
        ]
        """For each time step, the observations before and after it."""
        self.predecessors = np.arange(len(lengths), offsets[-1]) - np.repeat(running[:-1], running[1:])
        """For each observation after the first ones, the one before it in its sequence."""


@dataclass(frozen=True)
class Expectations:
    """The result of an E step: what a model expects its hidden states to have done in a batch."""

    log_likelihood: float
    occupancy: Array
    """P(state | sequence) at each of the batch's observations, (S, N)."""
    transition_counts: Array


@dataclass(frozen=True)
class HMM:
    """A hidden Markov model. It never changes: `fit` returns a new one."""

    start: Array
    """(S,)"""
    transitions: Array
    """(S, S), from row to column."""
    emissions: Emissions
    converged: bool = True
    """False if the fit that made it ran out of iterations while it was still improving."""

    def log_likelihoods(self, sequences: Sequence[Array]) -> Array:
        batch = Batch(sequences)
        forward = self._forward(batch, self.emissions.log_likelihood(batch.observations))
        return np.asarray(log_sum_exp(forward[:, batch.last], axis=0)[batch.rank])

    def filter(self, sequence: Array) -> Array:
        """P(state at t | observations up to t), (T, S)."""
        forward = self._forward(Batch([sequence]), self.emissions.log_likelihood(sequence))
        return np.asarray(np.exp(forward - log_sum_exp(forward, axis=0)).T)

    def viterbi(self, sequence: Array) -> tuple[float, Array]:
        """The likeliest path of states, after its joint log-probability with the sequence."""
        evidence = self.emissions.log_likelihood(sequence).T
        log_transitions = quiet_log(self.transitions)
        best = quiet_log(self.start) + evidence[0]
        origins = []
        for log_likelihood in evidence[1:]:
            candidates = best[:, None] + log_transitions
            origins.append(candidates.argmax(axis=0))
            best = candidates.max(axis=0) + log_likelihood
        path = [best.argmax()]
        for origin in reversed(origins):
            path.append(origin[path[-1]])
        return float(best.max()), np.array(path[::-1])

    def fit(
        self,
        sequences: Sequence[Array],
        *,
        iterations: int = 20,
        tolerance: float = 1e-3,
        pseudo_count: float = TINY_COUNT,
    ) -> "HMM":
        """Baum-Welch from this model, until an iteration gains under `tolerance` nats per observation."""
        batch = Batch(sequences)
        model, previous = self, -np.inf
        for _ in range(iterations):
            expected = model.expect(batch)
            if expected.log_likelihood - previous < tolerance * len(batch.observations):
                return model
            model, previous = model.maximise(batch, expected, pseudo_count), expected.log_likelihood
        last_gain = model.log_likelihoods(sequences).sum() - previous
        return replace(model, converged=bool(last_gain < SETTLED_GAIN * batch.observations.size))

    def expect(self, batch: Batch) -> Expectations:
        evidence = self.emissions.log_likelihood(batch.observations)
        forward = self._forward(batch, evidence)
        log_transitions = quiet_log(self.transitions)[:, :, None]
        backward, onward = np.zeros_like(forward), evidence.copy()  # onward is evidence + backward
        for before, after in reversed(batch.steps):
            backward[:, before] = step = log_sum_exp(log_transitions + onward[:, after], axis=1)
            onward[:, before] += step
        joint = forward + backward
        totals = log_sum_exp(joint, axis=0)  # each observation's is that of its whole sequence
        later = slice(batch.first.stop, None)
        moves = (forward - totals)[:, None, batch.predecessors] + log_transitions + onward[:, later]
        return Expectations(
            float(totals[batch.first].sum()), np.exp(joint - totals), np.exp(moves).sum(axis=2)
        )

    def maximise(self, batch: Batch, expected: Expectations, pseudo_count: float) -> "HMM":
        return HMM(
            normalised(expected.occupancy[:, batch.first].sum(axis=1) + pseudo_count),
            normalised(expected.transition_counts + pseudo_count),
            self.emissions.refit(batch.observations, expected.occupancy),
        )

    def tables(self) -> dict[str, Array]:
        tables = {"start": self.start, "transitions": self.transitions, **self.emissions.tables()}
        return {name: table.astype(np.float32) for name, table in tables.items()}

    def _forward(self, batch: Batch, evidence: Array) -> Array:
        """log p(observations up to t, state at t), (S, N)."""
        forward = evidence.copy()
        forward[:, batch.first] += quiet_log(self.start)[:, None]
        log_transitions = quiet_log(self.transitions)[:, :, None]
        for before, after in batch.steps:
            forward[:, after] += log_sum_exp(forward[:, None, before] + log_transitions, axis=0)
        return forward


def fit_gaussian_hmm(
    sequences: Sequence[Array],
    states: int,
    mixture_size: int,
    min_variance: float,
    seed: int = 0,
    staged: bool = True,
) -> HMM:
    """Baum-Welch, from a state for each stage of the sequences (beginning, middle, end) or each cluster."""
    observations = np.concatenate(sequences)
    if staged:
        parts = np.concatenate([np.arange(len(sequence)) * states // len(sequence) for sequence in sequences])
    else:
        parts = clusters(observations, states, seed)[1]
    by_state = [observations[parts == state] for state in range(states)]
    by_state = [part if len(part) else observations for part in by_state]
    emissions = GaussianMixtures.from_clusters(by_state, mixture_size, min_variance, seed)
    return _sticky(emissions, states).fit(sequences, tolerance=1e-2, pseudo_count=1.0)


def fit_discrete_hmm(sequences: Sequence[Array], states: int, symbols: int, seed: int = 0) -> HMM:
    """Start with states that each favour a random part of the symbols seen, then Baum-Welch."""
    frequencies = np.bincount(np.concatenate(sequences), minlength=symbols) + 0.1
    favoured = frequencies * np.random.default_rng(seed).uniform(0.1, 1, (states, symbols))
    return _sticky(Categorical(normalised(favoured), pseudo_count=0.1), states).fit(
        sequences, pseudo_count=1.0
    )


def warn_of_unconverged(labels: Iterable[str]) -> None:
    """Log one line for the classes whose final HMMs have not converged, if there are any.

    Fits do not log for themselves: most are only for validation, and many run in other processes.
    """
    if listed := ", ".join(f"`{label}`" for label in labels):
        logger.warning(
            "Fitting the HMMs of %s stopped before it converged, so the model may be worse than it could be. "
            "Check it with `roomseer evaluate`, and add recordings if it falls short.",
            listed,
        )


def _sticky(emissions: Emissions, states: int) -> HMM:
    return HMM(np.full(states, 1 / states), normalised(1 + 4 * states * np.eye(states)), emissions)
