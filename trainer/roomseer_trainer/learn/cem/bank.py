"""Conditional EM on the means of a bank of Gaussian-mixture HMMs.

Counts, variances and transitions stay as they are. Each model therefore remains a density of its own, which
can be set beside models that were fitted elsewhere, or adapted later.

Let a mean move by u, and let z be an observation's distance from it, both in standard deviations. Its
log-density changes by u . z - |u|^2 / 2, so a sample adds at most 1 + |z|^2 / 2 to the bound's curvature.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.fitted import Tables
from roomseer_export.graphs.mixtures import log_sum_and_shares
from roomseer_trainer.learn.cem.ascent import BoundStep, Fit, ascend
from roomseer_trainer.learn.cem.bound import REVERSE_JENSEN_WEIGHT

MAX_ITERATIONS = 200
_TOLERANCE = 5e-5


@dataclass(frozen=True)
class _PooledStates:
    """An HMM without its order in time: one mixture of all its G Gaussians."""

    weights: Array
    means: Array
    """(G, D)"""
    deviations: Array

    @classmethod
    def of(cls, hmm: Tables) -> "_PooledStates":
        counts = hmm["counts"].ravel().astype(float)
        means, variances = (
            hmm[name].reshape(len(counts), -1).astype(float) for name in ("means", "variances")
        )
        return cls(counts / counts.sum(), means, np.sqrt(variances))

    def explain(self, powers: Array) -> tuple[Array, Array]:
        """From [x, x squared]: log-likelihoods, less a constant, and each Gaussian's share in them."""
        precisions = self.deviations**-2
        offsets = np.log(self.weights) - (np.log(self.deviations) + self.means**2 * precisions / 2).sum(
            axis=1
        )
        return log_sum_and_shares(powers @ np.hstack([self.means * precisions, -precisions / 2]).T + offsets)


@dataclass(frozen=True)
class _BankObjective:
    """Its parameters are the moves of all the models' means, stacked: (Gaussians, D)."""

    models: Sequence[_PooledStates]
    rival_scores: Sequence[Array]
    powers: Array
    evidence: Array
    temperature: float
    stiffness: float

    def moved(self, moves: Array) -> list[_PooledStates]:
        parts = np.split(moves, np.cumsum([len(model.weights) for model in self.models])[:-1])
        return [
            replace(model, means=model.means + part * model.deviations)
            for model, part in zip(self.models, parts, strict=True)
        ]

    def evaluate(self, moves: Array) -> tuple[float, Array]:
        models, observations = self.moved(moves), np.hsplit(self.powers, 2)[0]
        own_scores, shares = zip(*(model.explain(self.powers) for model in models), strict=True)
        scores = np.column_stack([*own_scores, *self.rival_scores]) / self.temperature
        (joint, attraction), (marginal, repulsion) = map(log_sum_and_shares, (scores + self.evidence, scores))
        pulls = (attraction - repulsion).T[: len(models)] / self.temperature
        slopes = [
            ((own.T * pull) @ observations - (pull @ own)[:, None] * model.means) / model.deviations
            for model, own, pull in zip(models, shares, pulls, strict=True)
        ]
        value = (joint - marginal).sum() - self.stiffness / 2 * np.vdot(moves, moves)
        return float(value), np.vstack(slopes) - self.stiffness * moves

    def curvatures(self, moves: Array) -> Array:
        """(Gaussians, 1)"""
        mean, mean_square = np.split(self.powers.mean(axis=0), 2)
        squares = [
            (mean_square - 2 * mean * m.means + m.means**2) / m.deviations**2 for m in self.moved(moves)
        ]
        weights = 1 + REVERSE_JENSEN_WEIGHT * np.vstack(squares).sum(axis=1, keepdims=True)
        return np.asarray(len(self.powers) * weights / self.temperature + self.stiffness)


def refine_means(
    hmms: Sequence[Tables],
    rivals: Sequence[Tables],
    observations: Array,
    is_right: Array,
    *,
    temperature: float,
    stiffness: float,
    over_relax: bool = True,
    max_iterations: int = MAX_ITERATIONS,
) -> Fit[list[Tables]]:
    """Raise the share of each observation that goes to its right models, (samples, hmms and then rivals).

    Shares are a softmax of log-likelihoods over `temperature`, which is 1 or more. The `rivals` compete but
    do not move. `stiffness` is the precision of a prior on how far a mean moves.
    """
    models, powers = [_PooledStates.of(hmm) for hmm in hmms], np.hstack([observations, observations**2])
    rival_scores = [_PooledStates.of(rival).explain(powers)[0] for rival in rivals]
    objective = _BankObjective(
        models, rival_scores, powers, np.where(is_right, 0.0, -np.inf), temperature, stiffness
    )

    def bound_at(moves: Array) -> BoundStep:
        curvatures = objective.curvatures(moves)
        return lambda gradient: gradient / curvatures

    fit = ascend(
        objective.evaluate,
        bound_at,
        np.vstack([np.zeros_like(model.means) for model in models]),
        max_iterations=max_iterations,
        min_gain=_TOLERANCE * len(observations),
        over_relax=over_relax,
    )
    refined = zip(hmms, objective.moved(fit.model), strict=True)
    return fit.of(
        [hmm | {"means": m.means.reshape(hmm["means"].shape).astype(np.float32)} for hmm, m in refined]
    )
