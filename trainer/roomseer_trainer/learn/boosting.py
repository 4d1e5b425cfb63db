"""A cascade of boosted lookup tables over 8-bit codes.

Each table holds a log-likelihood ratio for one feature's code, as in naive Bayes. Naive Bayes counts what
features share many times over; here each table is fitted to what the earlier ones left unexplained
(LogitBoost: Friedman, Hastie and Tibshirani 2000). Codes are laid out (features, samples).
"""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from roomseer_edge.core.arrays import Array

CODES = 256
NATS_PER_VOTE = 1 / 64
"""Votes are small integers, so that sums are exact on every machine and the tables zip well."""
_BITS_APART = np.array([[(one ^ other).bit_count() for one in range(CODES)] for other in range(CODES)])
_SELECTION_SAMPLES = 8000


@dataclass(frozen=True)
class Stage:
    """The settings for fitting one stage of a cascade."""

    tables: int
    candidates: int = 30
    """Each table takes the best of this many features, drawn at random."""
    recall: float = 0.995
    """The share of the positives that reach the stage which it lets through."""
    learning_rate: float = 0.5
    smoothing: float = 0.2
    """How much a code learns from each code one bit away, next to 1 from itself."""


@dataclass(frozen=True)
class TableCascade:
    """A boosted cascade: stages of lookup tables, each stage with a threshold that rejects samples."""

    features: Array = field(default_factory=lambda: np.empty(0, np.int32))
    """(tables,) The feature that each table reads."""
    votes: Array = field(default_factory=lambda: np.empty((0, CODES), np.int8))
    stage_ends: Array = field(default_factory=lambda: np.empty(0, np.int32))
    thresholds: Array = field(default_factory=lambda: np.empty(0, np.float32))
    """(stages,) A sample goes on while the sum of all its votes so far exceeds these."""

    def parameters(self) -> dict[str, Array]:
        return {**vars(self), "nats_per_vote": np.array(NATS_PER_VOTE)}

    def totals(self, codes: Array) -> Array:
        """Each sample's sum of votes, or minus infinity if a stage rejects it."""
        totals = np.zeros(codes.shape[1])
        for (start, end), threshold in zip(pairwise([0, *self.stage_ends]), self.thresholds, strict=True):
            totals += _sum_votes(self.features[start:end], self.votes[start:end], codes)
            totals[totals <= threshold] = -np.inf
        return totals

    def survivors(self, codes: Array) -> Array:
        return codes.compress(np.isfinite(self.totals(codes)), axis=1)

    def extended(
        self, stage: Stage, positives: Array, negatives: Array, held_out: Array, rng: np.random.Generator
    ) -> "TableCascade":
        """With one more stage. All samples are survivors; the `held_out` positives set the threshold."""
        codes = np.hstack([positives, negatives])
        is_positive = np.arange(codes.shape[1]) < positives.shape[1]
        features, votes = _boost(stage, codes, is_positive, self.totals(codes) * NATS_PER_VOTE, rng)
        totals = self.totals(held_out) + _sum_votes(features, votes, held_out)
        threshold = np.quantile(totals, 1 - stage.recall, method="lower") - 0.5
        return TableCascade(
            np.append(self.features, features),
            np.vstack([self.votes, votes]),
            np.append(self.stage_ends, [len(self.features) + stage.tables]),
            np.append(self.thresholds, threshold),
        )


def _sum_votes(features: Array, votes: Array, codes: Array) -> Array:
    totals = np.zeros(codes.shape[1], np.int32)
    for feature, table in zip(features, votes, strict=True):
        totals += table.take(codes[feature])
    return totals


def _boost(
    stage: Stage, codes: Array, is_positive: Array, log_odds: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    kernel = stage.smoothing**_BITS_APART
    weights = np.where(is_positive, 0.5 / is_positive.mean(), 0.5 / (1 - is_positive.mean()))
    # The samples are new at each stage, and so are the prior odds.
    log_odds = log_odds + brentq(lambda bias: weights @ (is_positive - expit(log_odds + bias)), -1e3, 1e3)
    features, votes = np.empty(stage.tables, np.int32), np.empty((stage.tables, CODES), np.int8)
    for index in range(stage.tables):
        beliefs = expit(log_odds)
        residuals = weights * (is_positive - beliefs)
        features[index] = _best_feature(codes, residuals, kernel, stage.candidates, rng)
        column = codes[features[index]].astype(np.intp)
        step = _newton_step(column, residuals, weights * beliefs * (1 - beliefs), kernel)
        votes[index] = np.rint(np.clip(stage.learning_rate * step / NATS_PER_VOTE, -127, 127))
        log_odds += (votes[index] * NATS_PER_VOTE)[column]
    return features, votes


def _newton_step(column: Array, residuals: Array, curvatures: Array, kernel: Array) -> Array:
    """For each code, with sums shared between like codes, and damped where there are few samples."""
    slope, curvature = (kernel @ np.bincount(column, values, CODES) for values in (residuals, curvatures))
    return np.asarray(slope / (curvature + 0.1 * curvature.mean() + 1.0))


def _best_feature(codes: Array, residuals: Array, kernel: Array, count: int, rng: np.random.Generator) -> int:
    """The candidate whose codes best tell the residuals' signs apart, on samples drawn by their residuals."""
    mass = np.cumsum(np.abs(residuals))
    drawn = np.searchsorted(
        mass, (np.arange(_SELECTION_SAMPLES) + rng.random()) * mass[-1] / _SELECTION_SAMPLES
    )
    sides = (residuals[drawn] > 0) * CODES
    candidates = rng.choice(len(codes), min(count, len(codes)), replace=False)
    counts = np.array([np.bincount(sides + codes[each].take(drawn), None, 2 * CODES) for each in candidates])
    against, in_favour = counts[:, :CODES], counts[:, CODES:]
    table = ((in_favour - against) @ kernel) / ((in_favour + against) @ kernel + 5.0)
    return int(candidates[np.argmax((table * (in_favour - against)).sum(axis=1))])
