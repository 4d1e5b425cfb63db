"""What the mean weights of a linear score cost, as the least KL divergence from their prior."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import expit, logit

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.med.conjugates import Conjugate, Cost

BIAS_VARIANCE = 100.0
"""Scores are of the order of 1, so this is as good as flat."""


@dataclass(frozen=True)
class WeightPrior:
    """The prior on a linear score's weights, which acts as their regulariser.

    Each weight is N(0, variance), times a switch that may be off. The last one is the bias.
    """

    variance: float
    on_probability: float = 1.0

    def __call__(self, weights: Array) -> Cost:
        terms, bias = weights[:-1], weights[-1]
        if self.on_probability == 1:
            slopes, curvatures = terms / self.variance, np.full(len(terms), 1 / self.variance)
            cost = float(terms @ slopes / 2)
        else:
            cost, slopes, curvatures = _switch_cost(self.on_probability)(terms, self.variance**0.5)
        cost += bias**2 / BIAS_VARIANCE / 2
        return cost, np.append(slopes, bias / BIAS_VARIANCE), np.append(curvatures, 1 / BIAS_VARIANCE)

    def switches(self, weights: Array) -> Array:
        """The posterior probability that each term is on."""
        pulls = self(weights)[1][:-1]
        return np.asarray(expit(logit(self.on_probability) + self.variance * pulls**2 / 2))


@cache
def _switch_cost(on_probability: float) -> Conjugate:
    """For a variance of 1: Z(a) = 1 - p + p exp(a^2 / 2). Far out, the cost is a parabola."""
    surely_on = np.sqrt(2 * (30 - np.log(on_probability)))
    tilts = np.linspace(0, surely_on, 2000)
    log_partitions = np.log1p(on_probability * np.expm1(tilts**2 / 2))
    far = 1000 * surely_on
    tilts = np.append(tilts, far)
    log_partitions = np.append(log_partitions, np.log(on_probability) + far**2 / 2)
    return Conjugate(tilts, log_partitions, tilts * expit(logit(on_probability) + tilts**2 / 2))
