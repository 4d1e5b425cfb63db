"""The powers that make each input most nearly Gaussian."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.warps import warped

POWERS = 1 + 0.4 * np.arange(-8, 9)


def likeliest_powers(inputs: Array) -> Array:
    stretches = (np.sign(inputs) * np.log1p(np.abs(inputs))).mean(axis=0)
    fits = [(power - 1) * stretches - np.log(warped(inputs, power).std(axis=0) + 1e-12) for power in POWERS]
    return np.asarray(POWERS[np.argmax(fits, axis=0)])
