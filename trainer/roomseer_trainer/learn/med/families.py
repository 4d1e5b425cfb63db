"""Exponential families under conjugate priors, given rows with weights that may be negative.

`posterior` takes weights (rows, classes). It returns log Z, the log of the prior's mean of the weighted
likelihood, give or take a constant; and a head for the expected log-likelihoods, which are log Z's gradient.
Where too much has been taken away for a posterior to exist, it returns None.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import digamma, gammaln

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.dense import Linear
from roomseer_export.graphs.kernels import Ellipsoids

MEAN_STRENGTH = 1.0
"""In rows: how firmly the prior holds each class's mean at 0."""


class Family(Protocol):
    """A kind of class model, with its conjugate prior."""

    def posterior(self, inputs: Array, weights: Array) -> tuple[float, Ellipsoids | Linear] | None: ...


@dataclass(frozen=True)
class Gaussians:
    """A Gaussian with full covariance for each class.

    The priors are normal-inverse-Wishart, worth `strength` rows more than the fewest that fix a covariance.
    """

    covariance: Array
    strength: float

    def posterior(self, inputs: Array, weights: Array) -> tuple[float, Ellipsoids] | None:
        width, totals = inputs.shape[1], weights.sum(axis=0)
        counts, freedoms = MEAN_STRENGTH + totals, width + self.strength + totals
        if counts.min() <= 0 or freedoms.min() <= width - 1:
            return None
        centres = weights.T @ inputs / counts[:, None]
        scatters = np.stack([(inputs.T * own) @ inputs for own in weights.T])
        scatters += (width + self.strength) * self.covariance
        scatters -= counts[:, None, None] * centres[:, :, None] * centres[:, None]
        try:
            roots = np.linalg.cholesky(scatters)
        except np.linalg.LinAlgError:
            return None
        log_determinants = 2 * np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
        halves = (freedoms[:, None] - np.arange(width)) / 2
        log_partitions = gammaln(halves).sum(axis=1) - freedoms * log_determinants / 2
        log_partitions -= width / 2 * (np.log(counts) + totals * np.log(np.pi))
        biases = (digamma(halves).sum(axis=1) - log_determinants - width * (1 / counts + np.log(np.pi))) / 2
        whiteners = np.sqrt(freedoms)[:, None, None] * np.linalg.inv(roots).transpose(0, 2, 1)
        return float(log_partitions.sum()), Ellipsoids(centres, whiteners, biases)


@dataclass(frozen=True)
class Multinomials:
    """Multinomials over counts, for each class.

    The priors are Dirichlet, and add `strength` to every count. The inputs of a block share one multinomial.
    """

    blocks: Array
    """(inputs,) Numbered from 0."""
    strength: float

    def posterior(self, inputs: Array, weights: Array) -> tuple[float, Linear] | None:
        counts = self.strength + inputs.T @ weights
        # A lone outcome is certain, whatever its count.
        counts[np.bincount(self.blocks)[self.blocks] == 1] = 1
        if counts.min() <= 0:
            return None
        totals = np.column_stack([np.bincount(self.blocks, own) for own in counts.T])
        head = Linear(digamma(counts) - digamma(totals)[self.blocks], np.zeros(weights.shape[1]))
        return float(gammaln(counts).sum() - gammaln(totals).sum()), head
