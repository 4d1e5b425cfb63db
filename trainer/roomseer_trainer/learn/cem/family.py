"""What a mixture's components are: a Gaussian over some columns, times a multinomial over the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.mixtures import Quadratic

MAX_COLUMNS_FOR_FULL_COVARIANCE = 12
_MIN_VARIANCE = 1e-4
"""Of standardised columns."""


@dataclass(frozen=True)
class Family:
    """The exponential family of a mixture's components: its statistics, and which columns are Gaussian."""

    basis: Quadratic
    is_gaussian: Array

    @classmethod
    def of(cls, inputs: Array, counts: Sequence[int] | Array = (), full: bool | None = None) -> "Family":
        """The columns in `counts` are multinomial: counts of words, or categories as ones and zeros.

        Covariances are `full` or diagonal; by default, full for a few columns.
        """
        is_gaussian = ~np.isin(np.arange(inputs.shape[1]), counts)
        terms = 1 + np.flatnonzero(is_gaussian)
        if full is None:
            full = len(terms) <= MAX_COLUMNS_FOR_FULL_COVARIANCE
        pairs = terms[np.array(np.triu_indices(len(terms)))] if full else np.array([terms, terms])
        centre = np.where(is_gaussian, inputs.mean(axis=0, dtype=float), 0.0)
        scale = np.where(is_gaussian & (np.ptp(inputs, axis=0) > 0), inputs.std(axis=0, dtype=float), 1.0)
        return cls(Quadratic(centre, scale, pairs), is_gaussian)

    def likeliest(self, statistics: Array, shares: Array) -> Array:
        """EM's M step: natural parameters (statistics, components), from shares (samples, components)."""
        return np.column_stack([self._component(sums, len(shares)) for sums in shares.T @ statistics])

    def _component(self, sums: Array, sample_count: int) -> Array:
        """Each starts with one imagined sample of unit variance, and one count of everything."""
        gaussian, (left, right) = self.is_gaussian, self.basis.pairs - 1
        width, block = len(gaussian), np.ix_(gaussian, gaussian)
        size, totals, products = sums[0] + 1, sums[1 : width + 1], sums[width + 1 :]
        mean, (covariance, precision) = totals / size * gaussian, np.zeros((2, width, width))
        covariance[left, right] = covariance[right, left] = products / size - mean[left] * mean[right]
        covariance += np.eye(width) * (1 / size + _MIN_VARIANCE)
        precision[block] = np.linalg.inv(covariance[block])
        slopes, counts = precision @ mean, totals[~gaussian] + 1
        constant = np.log(size / sample_count) - (mean @ slopes + np.linalg.slogdet(covariance[block])[1]) / 2
        slopes[~gaussian] = np.log(counts / counts.sum())
        return np.concatenate([[constant], slopes, -precision[left, right] / np.where(left == right, 2, 1)])
