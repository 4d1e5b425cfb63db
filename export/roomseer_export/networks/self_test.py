"""The input on which a converted network's answer is recorded, for a device to check."""

from collections.abc import Sequence

import numpy as np

from roomseer_edge.core.arrays import Array


def ramp(shape: Sequence[int]) -> Array:
    """The bytes 0 to 255, over and over. They exercise every weight, and zip to almost nothing."""
    return np.arange(np.prod(shape)).astype(np.uint8).reshape(shape)
