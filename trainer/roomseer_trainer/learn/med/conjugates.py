"""The KL divergence that it takes to move a prior's mean, where that has no closed form."""

import numpy as np
from scipy.interpolate import CubicHermiteSpline, PPoly

from roomseer_edge.core.arrays import Array

Cost = tuple[float, Array, Array]
"""A sum of costs, with each one's slope and curvature."""


class Conjugate:
    """The convex conjugate of a prior's log-partition function, as a spline.

    KL(mean) = max over a >= 0 of a mean - log Z(a), for a prior that exp(a x) tilts.

    The slope of that is the best a, so some tilts with their log Z and means give a spline through it.
    """

    def __init__(self, tilts: Array, log_partitions: Array, means: Array) -> None:
        spline = CubicHermiteSpline(means, tilts * means - log_partitions, tilts)
        # Its value, slope and curvature are one polynomial's three outputs, so one search finds their piece.
        pieces = [np.pad(spline.derivative(order).c, [(order, 0), (0, 0)]) for order in range(3)]
        self._derivatives = PPoly(np.stack(pieces, axis=-1), means)
        self._free = means[0]

    def __call__(self, values: Array, unit: float) -> Cost:
        """At |values| / unit. Up to the prior's own mean, nothing is paid."""
        sizes = np.abs(values) / unit
        costs, slopes, curvatures = self._derivatives(np.maximum(sizes, self._free)).T
        curvatures = (sizes >= self._free) * np.maximum(curvatures, 0)
        return float(costs.sum()), np.sign(values) * slopes / unit, curvatures / unit**2
