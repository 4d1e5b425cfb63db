"""Mend a bank's mistakes with one more state in each class's HMM, and leave the rest of it as it is.

For each pair of a true class and the rival that it was mistaken for, the state holds Gaussians at the
mistaken pools, times exp(w . x + b). `w` is Fisher's discriminant against the rival, so that they lean away
from it. `b` lies halfway between what the pools need and what the guard allows. A Gaussian times such a
factor is a shifted Gaussian, so a device runs the result as it does any bank.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.banks import SEQUENCE_TICKS
from roomseer_export.fitted import Tables
from roomseer_trainer.learn.emissions import GaussianMixtures
from roomseer_trainer.learn.numerics import clusters, log_sum_exp
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.retrain.guard import Guard, ProtectedReadings
from roomseer_trainer.retrain.memory import Exemplar

MAX_GAUSSIANS = 32
"""In one class's state."""
MAX_WIDTH = 2.5
"""Times the least variance. A pool that also holds the start or the end of its sound would cover too much."""
TILT = 5.0
"""The length of `w`, per standard deviation of the rival class."""
MAX_MARGIN = 0.7
"""For each dimension, the log-likelihood by which pools may win: beyond it, draws say too little."""


@dataclass(frozen=True)
class Correction:
    """Gaussians that win some mistaken pools for the class `label`. Their weights need not sum to one."""

    label: str
    log_weights: Array
    means: Array
    variances: Array

    def log_density(self, readings: Array) -> Array:
        log_total = log_sum_exp(self.log_weights, axis=0)
        counts = np.exp(self.log_weights - log_total)
        mixture = GaussianMixtures(counts[None], self.means[None], self.variances[None])
        return np.asarray(mixture.log_likelihood(readings)[0] + log_total)

    def raised(self, by: float) -> "Correction":
        return replace(self, log_weights=self.log_weights + by)


def adapt(guard: Guard, exemplars: Sequence[Exemplar], unlabelled: Sequence[Exemplar], seed: int) -> Bank:
    """An `unlabelled` pool names only a rival. If a correction against that rival wins it, it joins."""
    bank = _corrected(guard, exemplars, seed)
    if not unlabelled:
        return bank
    pairs = sorted({(each.label, each.rival) for each in exemplars if each.rival})
    scores = bank.scores(np.array([each.mean for each in unlabelled]))
    adopted = [
        replace(each, label=label)
        for index, each in enumerate(unlabelled)
        for label, rival in pairs
        if each.rival == rival and label not in guard.event_scores and scores[label][index] > 0.5
    ]
    return _corrected(guard, [*exemplars, *adopted[: len(exemplars)]], seed) if adopted else bank


def _corrected(guard: Guard, exemplars: Sequence[Exemplar], seed: int) -> Bank:
    original, corrections = guard.original, []
    pairs = sorted({(each.label, each.rival) for each in exemplars if each.rival in original.labels})
    for label, rival in pairs:
        own = [each for each in exemplars if (each.label, each.rival) == (label, rival)]
        share = len(own) / sum(each.label == label and bool(each.rival) for each in exemplars)
        corrections.append(_correction(original, own, max(int(MAX_GAUSSIANS * share), 1), seed))
    corrections = _balanced(corrections, guard, [*guard.drawn, *guard.confirmed(exemplars)])
    models = list(original.models)
    for label in sorted({each.label for each in corrections}):
        state = _state([each for each in corrections if each.label == label])
        if label in original.labels:
            index = [owner for owner, _ in models].index(label)
            models[index] = label, _joined(models[index][1], state)
        else:
            models.append((label, state))
    return Bank(models)


def _correction(original: Bank, exemplars: Sequence[Exemplar], size: int, seed: int) -> Correction:
    points, rival = np.array([each.mean for each in exemplars]), exemplars[0].rival
    weights, means, variances = _mixture(points, np.array([each.variance for each in exemplars]), size, seed)
    narrowest = original.min_variance * original.spread**2
    variances = np.clip(variances, narrowest, MAX_WIDTH * original.min_variance)

    spread = original.covariance(rival)
    away = points.mean(axis=0) - original.centre(rival)
    tilt = np.linalg.solve(spread + np.cov(points.T, bias=True), away)
    tilt *= TILT / np.sqrt(tilt @ spread @ tilt + 1e-12)
    log_weights = np.log(weights) + means @ tilt + variances @ tilt**2 / 2
    tilted = Correction(exemplars[0].label, log_weights, means + variances * tilt, variances)

    shortfalls = original.log_likelihoods(points).max(axis=1) / SEQUENCE_TICKS - tilted.log_density(points)
    return tilted.raised(float(np.quantile(shortfalls, 0.9)))


def _mixture(means: Array, variances: Array, size: int, seed: int) -> tuple[Array, Array, Array]:
    """Weights, means and variances of at most `size` Gaussians: neighbouring pools are merged to fit."""
    members = clusters(means, size, seed)[1] if len(means) > size else np.arange(len(means))
    groups = [members == index for index in np.unique(members)]
    return (
        np.array([group.mean() for group in groups]),
        np.array([means[group].mean(axis=0) for group in groups]),
        np.array([variances[group].mean(axis=0) + means[group].var(axis=0) for group in groups]),
    )


def _balanced(
    corrections: list[Correction], guard: Guard, protected: Sequence[ProtectedReadings]
) -> list[Correction]:
    """Each goes halfway from just winning its pools to its ceiling, or down to a ceiling that is lower.

    At their ceilings, the corrections together take as much of some class as it may lose.
    """
    ceilings = np.array([2 * MAX_MARGIN * each.means.shape[1] for each in corrections])
    for each in protected:
        takers = [index for index, correction in enumerate(corrections) if correction.label != each.label]
        if not takers:
            continue
        room = np.array([each.headroom - corrections[index].log_density(each.readings) for index in takers])
        ranked = np.sort(room, axis=1) - 1e-3
        limits = np.array([guard.allowed_loss(each, corrections[index].label) for index in takers])
        for share in 0.8 ** np.arange(40):
            ranks = (share * limits * room.shape[1]).astype(int)
            offsets = np.minimum(ranked[np.arange(len(takers)), ranks], ceilings[takers])
            if (room < offsets[:, None]).any(axis=0).mean() <= each.allowed_loss:
                break
        ceilings[takers] = offsets
    return [each.raised(min(top / 2, top)) for each, top in zip(corrections, ceilings, strict=True)]


def _state(corrections: Sequence[Correction]) -> Tables:
    """An HMM of one state. A bank normalises the counts, so their total goes into each step instead."""
    log_weights, means, variances = (
        np.concatenate([getattr(each, name) for each in corrections])
        for name in ("log_weights", "means", "variances")
    )
    log_total = log_sum_exp(log_weights, axis=0)
    return {
        "start": np.exp([log_total]),
        "transitions": np.exp([[log_total]]),
        "counts": np.exp(log_weights - log_total)[None],
        "means": means[None],
        "variances": variances[None],
    }


def _joined(first: Tables, second: Tables) -> Tables:
    """An HMM whose likelihood is the sum of theirs."""
    parts = (first, second)
    size = max(part["counts"].shape[1] for part in parts)
    joined = {
        "start": np.concatenate([part["start"] for part in parts]),
        "transitions": block_diag(*(part["transitions"] for part in parts)),
    }
    for name in ("counts", "means", "variances"):
        joined[name] = np.concatenate([_widened(part[name], size) for part in parts])
    return joined


def _widened(table: Array, size: int) -> Array:
    """With more Gaussians in each state: copies of its last, with no count."""
    padding = [(0, 0), (0, size - table.shape[1]), (0, 0)][: table.ndim]
    return np.pad(table, padding) if table.ndim == 2 else np.pad(table, padding, mode="edge")
