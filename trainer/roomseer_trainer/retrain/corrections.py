"""Mend a bank's mistakes with one more state in each class's HMM, and leave the rest of it as it is.

For each pair of a true class and the rival that it was mistaken for, the state holds a Gaussian at each
mistaken pool, times exp(w . x + b). `w` is Fisher's discriminant against the rival, so that they lean away
from it. `b` grows with a pool's distance from the rival, so that one which is much like the real thing gets
little room, and the guard may lower it. A Gaussian times such a factor is a shifted Gaussian, so a device
runs the result as it does any bank.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from roomseer_edge.audio.classes import OTHER
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.banks import SEQUENCE_TICKS, TEMPERATURE
from roomseer_export.fitted import Tables
from roomseer_trainer.learn.emissions import GaussianMixtures
from roomseer_trainer.learn.numerics import clusters, log_sum_exp
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.retrain.guard import FALSE_EVENT_LOSS, PLAIN_LOSS, Guard, ProtectedReadings
from roomseer_trainer.retrain.memory import Exemplar

MAX_GAUSSIANS = 32
"""In one class's state."""
MAX_WIDTH = 2.5
"""Times the least variance. A pool that also holds the start or the end of its sound would cover too much."""
EVENT_WIDTH = 0.2
"""Of the least width, where an event reads the rival: its real sounds lie close by, in the same room."""
TILT = 8.0
"""The length of `w`, per standard deviation of the rival class."""
MARGIN = 4.5
"""The log-likelihood by which a pool wins, per standard deviation between it and the rival's centre."""
MAX_MARGIN = 0.7
"""For each dimension, the log-likelihood by which pools may win: beyond it, draws say too little."""
NAMING_LEAD = np.log(4) * TEMPERATURE / SEQUENCE_TICKS
"""Where `other` learns the same pools as a newer class, that class leads by four to one, and names them."""


@dataclass(frozen=True)
class Correction:
    """Gaussians that win some mistaken pools for the class `label`. Their weights need not sum to one."""

    label: str
    log_weights: Array
    means: Array
    variances: Array
    margin: float = 0.0
    """The log-likelihood by which it should win them, on average, if the guard allows."""
    also_other: bool = False

    def log_density(self, readings: Array) -> Array:
        log_total = log_sum_exp(self.log_weights, axis=0)
        counts = np.exp(self.log_weights - log_total)
        mixture = GaussianMixtures(counts[None], self.means[None], self.variances[None])
        return np.asarray(mixture.log_likelihood(readings)[0] + log_total)

    def can_lower(self, label: str, bank: Bank) -> bool:
        return self.also_other or bank.can_lower(self.label, label)

    def raised(self, by: float) -> "Correction":
        return replace(self, log_weights=self.log_weights + by)


def adapt(guard: Guard, exemplars: Sequence[Exemplar], unlabelled: Sequence[Exemplar], seed: int) -> Bank:
    """An `unlabelled` pool names only a rival. If a correction against that rival wins it, it joins."""
    bank = _corrected(guard, exemplars, seed)
    if not unlabelled:
        return bank
    mistakes = sorted({each.mistake for each in exemplars if each.rival})
    scores = bank.scores(np.array([each.mean for each in unlabelled]))
    adopted = [
        replace(each, label=label, also_other=also_other)
        for index, each in enumerate(unlabelled)
        for label, rival, also_other in mistakes
        if each.rival == rival and label not in guard.event_scores and scores[label][index] > 0.5
    ]
    return _corrected(guard, [*exemplars, *adopted[: len(exemplars)]], seed) if adopted else bank


def _corrected(guard: Guard, exemplars: Sequence[Exemplar], seed: int) -> Bank:
    original, corrections = guard.original, []
    for mistake in sorted({each.mistake for each in exemplars if each.rival in original.labels}):
        own = [each for each in exemplars if each.mistake == mistake]
        share = len(own) / sum(each.label == own[0].label and bool(each.rival) for each in exemplars)
        corrections.append(_correction(guard, own, max(int(MAX_GAUSSIANS * share), 1), seed))
    corrections = _balanced(corrections, guard, [*guard.drawn, *guard.confirmed(exemplars)])
    silencing = [replace(each, label=OTHER) for each in corrections if each.also_other]
    corrections = [each.raised(NAMING_LEAD * each.also_other) for each in corrections] + silencing
    models = list(original.models)
    for label in sorted({each.label for each in corrections}):
        state = _state([each for each in corrections if each.label == label])
        if label in original.labels:
            index = [owner for owner, _ in models].index(label)
            models[index] = label, _joined(models[index][1], state)
        else:
            models.append((label, state))
    return replace(original, models=models)


def _correction(guard: Guard, exemplars: Sequence[Exemplar], size: int, seed: int) -> Correction:
    original, (label, rival, also_other) = guard.original, exemplars[0].mistake
    points, within = (np.array([getattr(each, name) for each in exemplars]) for name in ("mean", "variance"))
    weights, means, variances = _mixture(points, within, size, seed)
    # A pool's own readings are too few to tell how its sound varies, so the other pools help.
    variances = (variances + within.mean(axis=0) + points.var(axis=0) / 2) / 2
    narrowest = (
        original.min_variance * original.spread**2 * (EVENT_WIDTH if rival in guard.event_scores else 1)
    )
    variances = np.clip(variances, narrowest, MAX_WIDTH * original.min_variance)

    spread, away = original.covariance(rival), means - original.centre(rival)
    tilt = np.linalg.solve(spread + np.cov(points.T, bias=True), weights @ away)
    tilt *= TILT / np.sqrt(tilt @ spread @ tilt + 1e-12)
    log_weights = np.log(weights) + variances @ tilt**2 / 2
    tilted = Correction(label, log_weights, means + variances * tilt, variances)

    shortfalls = original.log_likelihoods(points).max(axis=1) / SEQUENCE_TICKS - tilted.log_density(points)
    distances = np.sqrt((away * np.linalg.solve(spread, away.T).T).sum(axis=1))
    margins = np.minimum(MARGIN * distances, MAX_MARGIN * points.shape[1])
    margin = float(weights @ margins)
    log_weights = log_weights + np.quantile(shortfalls, 0.9) + margins - margin
    return replace(tilted, log_weights=log_weights, margin=margin, also_other=also_other)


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
    """Each is raised by its margin, unless they would together take more of some class than it may lose."""
    offsets = np.array([each.margin for each in corrections])
    for each in protected:
        is_taker = np.array([taker.label != each.label for taker in corrections], bool)
        lowers = np.array([taker.can_lower(each.label, guard.original) for taker in corrections], bool)
        name_loss = max(each.allowed_loss, PLAIN_LOSS)  # a newer class takes a sound's name, and no event
        for takers, loss in ((is_taker & lowers, each.allowed_loss), (is_taker & ~lowers, name_loss)):
            if own := [corrections[index] for index in np.flatnonzero(takers)]:
                room = np.array([each.headroom - taker.log_density(each.readings) for taker in own])
                limits = np.where(
                    [taker.label in guard.event_scores for taker in own], FALSE_EVENT_LOSS, loss
                )
                # The limits of the classes that no event reads are loose, so go only halfway to those.
                reach = 1 if each.label in guard.event_scores else 2
                ceilings = _lowered(np.maximum(reach * offsets, offsets)[takers], room, limits, loss)
                offsets[takers] = np.minimum(ceilings / reach, ceilings)
    return [each.raised(offset) for each, offset in zip(corrections, offsets, strict=True)]


def _lowered(ceilings: Array, room: Array, limits: Array, joint_limit: float) -> Array:
    """Ceilings under which each correction takes no more than its limit, nor all more than `joint_limit`.

    `room` is (corrections, readings): how far each may be raised before it takes that reading.
    """
    ranked = np.sort(room, axis=1) - 1e-3
    for share in 0.8 ** np.arange(40):
        ranks = (share * limits * room.shape[1]).astype(int)
        offsets: Array = np.minimum(ranked[np.arange(len(room)), ranks], ceilings)
        if (room < offsets[:, None]).any(axis=0).mean() <= joint_limit:
            break
    return offsets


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
