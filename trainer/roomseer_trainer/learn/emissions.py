"""What an HMM's states emit: S states, N observations."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.numerics import clusters, log_sum_exp, normalised, quiet_log

TINY_COUNT = 1e-10
"""Added to every count, so that a state that nothing visited keeps finite parameters."""


class Emissions(Protocol):
    """The distribution of an observation in each state of an HMM."""

    def log_likelihood(self, observations: Array) -> Array:
        """log p(observation | state), (S, N)."""

    def refit(self, observations: Array, occupancy: Array) -> "Emissions":
        """The M step, given each state's posterior at each observation, (S, N)."""

    def tables(self) -> dict[str, Array]: ...


@dataclass(frozen=True)
class Categorical:
    """Emissions of the symbols 0..K-1, with a probability for each in each state."""

    probabilities: Array
    """(S, K)"""
    pseudo_count: float = TINY_COUNT

    def log_likelihood(self, observations: Array) -> Array:
        return np.asarray(quiet_log(self.probabilities)[:, observations])

    def refit(self, observations: Array, occupancy: Array) -> "Categorical":
        symbols = self.probabilities.shape[1]
        counts = np.array([np.bincount(observations, weights, symbols) for weights in occupancy])
        return replace(self, probabilities=normalised(counts + self.pseudo_count))

    def tables(self) -> dict[str, Array]:
        return {"probabilities": self.probabilities}


@dataclass(frozen=True)
class GaussianMixtures:
    """Emissions of vectors of D numbers. Each state mixes M Gaussians with diagonal covariance."""

    counts: Array
    """(S, M): the observations behind each Gaussian. With the moments, enough to adapt it later."""
    means: Array
    """(S, M, D)"""
    variances: Array
    """(S, M, D)"""
    min_variance: float = 1e-3

    @classmethod
    def from_clusters(
        cls, by_state: list[Array], size: int, min_variance: float, seed: int
    ) -> "GaussianMixtures":
        """A starting point: `size` k-means centres among each state's observations."""
        means = np.array([clusters(part, size, seed)[0] for part in by_state])
        spreads = np.maximum([part.var(axis=0) for part in by_state], min_variance)
        return cls(np.ones(means.shape[:2]), means, np.repeat(spreads[:, None], size, axis=1), min_variance)

    def log_likelihood(self, observations: Array) -> Array:
        return log_sum_exp(self._log_joint(observations), axis=1)

    def refit(self, observations: Array, occupancy: Array) -> "GaussianMixtures":
        log_joint = self._log_joint(observations)
        shares = np.exp(log_joint - log_joint.max(axis=1, keepdims=True))
        shares *= (occupancy / shares.sum(axis=1))[:, None]
        counts = shares.sum(axis=2) + TINY_COUNT
        means = shares @ observations / counts[..., None]
        variances = np.maximum(shares @ observations**2 / counts[..., None] - means**2, self.min_variance)
        return replace(self, counts=counts, means=means, variances=variances)

    def tables(self) -> dict[str, Array]:
        return {"counts": self.counts, "means": self.means, "variances": self.variances}

    def _log_joint(self, observations: Array) -> Array:
        """log p(observation, Gaussian | state), (S, M, N), with the square expanded into matrix products."""
        precisions = 1 / self.variances
        constants = (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(axis=2)
        log_joint: Array = (self.means * precisions) @ observations.T - precisions / 2 @ observations.T**2
        log_joint += (np.log(normalised(self.counts)) - constants / 2)[..., None]
        return log_joint
