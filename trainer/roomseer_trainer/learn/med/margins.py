"""What a row's score costs, once its margin has been integrated out. A slope's size is the multiplier."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import exprel, hyp1f1

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.med.conjugates import Conjugate, Cost

CLASS_RATE = 10.0
TUBE_RATE = 2.0
"""In units of one over the tube's half-width."""


@dataclass(frozen=True)
class ClassMargins:
    """The classification loss: what each row's score costs, given the side that it should lie on.

    Under the prior p(margin) = c exp(-c (1 - margin)), a row adds l + log(1 - l / c) to the dual.

    With u = 1 - sign * score, its multiplier l is c - 1 / u and its cost c u - 1 - log(c u), where c u > 1.
    As the rate c grows, this becomes c times an SVM's hinge.
    """

    signs: Array
    """1 or -1; in between, the mean of a label that is not known."""
    weights: Array | float = 1.0
    rate: float = CLASS_RATE

    def __call__(self, scores: Array) -> Cost:
        shortfalls = np.maximum(self.rate * (1 - self.signs * scores), 1)
        costs = self.weights * (shortfalls - 1 - np.log(shortfalls))
        slopes = -self.weights * self.signs * self.rate * (1 - 1 / shortfalls)
        curvatures = self.weights * (shortfalls > 1) * (self.signs * self.rate / shortfalls) ** 2
        return float(costs.sum()), slopes, curvatures


@dataclass(frozen=True)
class TubeMargins:
    """The regression loss: what each row's score costs, given its answer.

    The error that a row may have is uniform within the tube, and beyond it falls off as exp(-c error).
    """

    answers: Array
    tube: float

    @property
    def rate(self) -> float:
        return TUBE_RATE / self.tube

    def __call__(self, scores: Array) -> Cost:
        return _tube_cost()(scores - self.answers, self.tube)


Margins = ClassMargins | TubeMargins


@cache
def _tube_cost() -> Conjugate:
    """For a tube of 1: Z(a) = (exp(a) - 1) / a + exp(a) / (c - a)."""
    gaps = np.geomspace(TUBE_RATE, 1e-9, 2000)
    tilts = TUBE_RATE - gaps
    tails = np.exp(tilts) / gaps
    partitions = exprel(tilts) + tails
    moments = hyp1f1(2, 3, tilts) / 2 + tails * (1 + 1 / gaps)
    return Conjugate(tilts, np.log(partitions / partitions[0]), moments / partitions)
