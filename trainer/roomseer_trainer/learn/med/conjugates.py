"""The KL divergence that it takes to move a prior's mean, where that has no closed form."""

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from roomseer_edge.core.arrays import Array

Cost = tuple[float, Array, Array]
"""A sum of costs, with each one's slope and curvature."""


class Conjugate:
    """The convex conjugate of a prior's log-partition function, as a spline.

    KL(mean) = max over a >= 0 of a mean - log Z(a), for a prior that exp(a x) tilts.

    The slope of that is the best a, so some tilts with their log Z and means give a spline through it.
    """

    def __init__(self, tilts: Array, log_partitions: Array, means: Array) -> None:
        self._spline = CubicHermiteSpline(means, tilts * means - log_partitions, tilts)
        self._free = means[0]

    def __call__(self, values: Array, unit: float) -> Cost:
        """At |values| / unit. Up to the prior's own mean, nothing is paid."""
        sizes = np.abs(values) / unit
        is_paid, sizes = sizes >= self._free, np.maximum(sizes, self._free)
        slopes = np.sign(values) * self._spline(sizes, 1) / unit
        curvatures = is_paid * np.maximum(self._spline(sizes, 2), 0) / unit**2
        return float(self._spline(sizes).sum()), slopes, curvatures
