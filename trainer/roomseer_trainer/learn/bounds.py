"""What the book's chapters 2 and 3 say of a classifier's error, from entropies and from margins."""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr

from roomseer_edge.core.arrays import Array

CONFIDENCE = 0.95


def entropy_bits(probabilities: Array) -> float:
    return float(entr(probabilities).sum() / math.log(2))


def bayes_error_range(class_entropy_bits: float, class_count: int) -> tuple[float, float]:
    """From H(class | features): eq. 2.19, whose lower end is Fano's inequality for more than two classes."""
    chance = 1 - 1 / class_count
    return _error_with_entropy(class_entropy_bits, class_count), min(1 - 2**-class_entropy_bits, chance)


def least_bayes_error(likelihoods: Array) -> float:
    """Theorem 2.4, H(X | class) <= H(error) + log(N / 2), for two equally likely classes.

    `likelihoods` is p(value | class), (2, N). The theorem's other side allows any error once that entropy
    passes half a bit.
    """
    return _error_with_entropy(entropy_bits(likelihoods) / 2 - math.log2(likelihoods.shape[1] / 2), 2)


def projection_profile(margins: Array, dimensions: Array) -> Array:
    """Eq. 6.1: at most this share of the samples changes sides in a random projection to each dimension.

    Margins are distances from a hyperplane through the origin, of samples on the unit sphere.
    """
    squares = np.maximum(margins**2, 1e-300)
    rates = squares / (8 * (2 + np.abs(margins)) ** 2)
    return np.array(
        [np.minimum(3 * np.exp(-k * rates), 2 / (k * squares)).clip(max=1).mean() for k in dimensions]
    )


def margin_distribution_bound(margins: Array) -> tuple[float, int]:
    """Eq. 6.2: the expected error is below this with `CONFIDENCE`; and the dimension at which that is least.

    The margin of a misclassified sample is negative. A bound of 1 or more says nothing.
    """
    half, risk = len(margins) / 2, (1 - CONFIDENCE) / 4
    dimensions = np.unique(np.geomspace(1, max(half - 1, 1), 60).astype(int))
    growth = (dimensions + 1) * np.log(np.maximum(half * math.e / (dimensions + 1), 1))
    capacity = 2 * np.sqrt((growth - math.log(risk)) / (2 * half))
    gaps = 4 / risk * projection_profile(margins, dimensions) + capacity
    return float(np.mean(margins <= 0) + gaps.min() + math.log(half) / half), int(dimensions[gaps.argmin()])


def _error_with_entropy(bits: float, class_count: int) -> float:
    """The least error that leaves so much doubt: its mistakes are spread evenly over the other classes."""

    def excess(error: float) -> float:
        return entropy_bits(np.array([error, 1 - error])) + error * math.log2(class_count - 1) - bits

    chance = 1 - 1 / class_count
    if bits <= 0 or excess(chance) <= 0:
        return 0.0 if bits <= 0 else chance
    return float(brentq(excess, 0, chance))
