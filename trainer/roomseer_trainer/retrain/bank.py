"""A task's class HMMs, as retraining sees them: they score steady readings, and can be drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.banks import SEQUENCE_TICKS
from roomseer_edge.tasks.sounds.generations import Generations, model_scores
from roomseer_export.tasks.sounds import Model
from roomseer_trainer.learn.emissions import GaussianMixtures
from roomseer_trainer.learn.numerics import log_sum_exp

DRAW_SPREAD = 0.35
"""Readings scatter round a Gaussian's mean by about this share of the scatter of a class's means."""
RIDGE = 0.25
"""Of the least variance: what a covariance gets in every direction, for safety."""


@dataclass(frozen=True)
class Bank:
    """A task's HMMs, each with the class that it stands for."""

    models: Sequence[Model]
    """A class may have several."""
    spread: float = 1.0
    """The standard deviation of the readings of one kind of sound, where an embedding has set it."""
    generations: Generations = field(default_factory=dict)

    @cached_property
    def labels(self) -> list[str]:
        return sorted({label for label, _ in self.models})

    @cached_property
    def min_variance(self) -> float:
        """The floor that training put under the variances."""
        return min(float(tables["variances"].min()) for _, tables in self.models)

    def log_likelihoods(self, readings: Array) -> Array:
        """(N, D) -> (N, models), of each reading held for as long as the device's bank looks back."""
        return np.transpose([_steady_log_likelihood(tables, readings) for _, tables in self.models])

    def scores(self, readings: Array) -> dict[str, Array]:
        """By class, what events and rules read."""
        return self.scores_from(self.log_likelihoods(readings))

    def scores_from(self, log_likelihoods: Array) -> dict[str, Array]:
        owners = [label for label, _ in self.models]
        by_model = model_scores(log_likelihoods, owners, self.generations)
        return {label: by_model[:, np.array(owners) == label].sum(axis=1) for label in self.labels}

    def shares(self, readings: Array) -> dict[str, Array]:
        """By class, what the state is named by. Unlike scores, they sum to one over all generations."""
        return Bank(self.models).scores(readings)

    def can_lower(self, label: str, rival: str) -> bool:
        """Whether the likelihood of one class counts against the score of another."""
        return self.generations.get(label, 0) <= self.generations.get(rival, 0)

    def centre(self, label: str) -> Array:
        weights, means, _ = self._gaussians(label)
        return np.asarray(weights @ means)

    def covariance(self, label: str) -> Array:
        """Of a class's readings. Its own few means are too few to tell, so the other classes help."""
        weights, _, variances = self._gaussians(label)
        excess = weights @ variances - self.min_variance
        return np.asarray(self._scatter(label) + np.diag(excess + RIDGE * self.min_variance))

    def draw(self, label: str, count: int, rng: np.random.Generator) -> Array:
        """Stand-ins for a class's training data.

        Most variances lie on the floor, which is far wider than the data and knows no correlation. So only
        what exceeds the floor is used, and the shape of the rest is taken from how the means scatter.
        """
        weights, means, variances = self._gaussians(label)
        chosen, dimensions = rng.choice(len(weights), count, p=weights), means.shape[1]
        scatter = DRAW_SPREAD * self._scatter(label) + self.min_variance / 40 * np.eye(dimensions)
        shaped = rng.standard_normal((count, dimensions)) @ np.linalg.cholesky(scatter).T
        excess = rng.standard_normal((count, dimensions)) * np.sqrt(variances[chosen] - self.min_variance)
        return np.asarray(means[chosen] + shaped + excess)

    def _scatter(self, label: str) -> Array:
        return np.asarray((self._scatters[label] + np.mean(list(self._scatters.values()), axis=0)) / 2)

    @cached_property
    def _scatters(self) -> dict[str, Array]:
        gaussians = {label: self._gaussians(label) for label in self.labels}
        return {
            label: np.cov(means.T, aweights=weights, bias=True)
            for label, (weights, means, _) in gaussians.items()
        }

    def _gaussians(self, label: str) -> tuple[Array, Array, Array]:
        """Weights (K,), means (K, D) and variances (K, D), over all of a class's states."""
        own = [tables for owner, tables in self.models if owner == label]
        counts = np.concatenate([tables["counts"].ravel() for tables in own]).astype(float)
        means, variances = (
            np.concatenate([np.concatenate(tables[name]) for tables in own]).astype(float)
            for name in ("means", "variances")
        )
        return counts / counts.sum(), means, variances


def _steady_log_likelihood(tables: Mapping[str, Array], readings: Array) -> Array:
    with np.errstate(divide="ignore"):
        mixtures = GaussianMixtures(tables["counts"], tables["means"], tables["variances"])
        evidence, log_transitions = mixtures.log_likelihood(readings), np.log(tables["transitions"])
        forward = np.log(tables["start"])[:, None] + evidence
    for _ in range(SEQUENCE_TICKS - 1):
        forward = log_sum_exp(forward[:, None] + log_transitions[..., None], axis=0) + evidence
    return log_sum_exp(forward, axis=0)
