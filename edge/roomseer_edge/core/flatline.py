"""Tells a dead microphone by samples that never vary."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound

MUTED_S = 60.0
"""A noise gate in an empty room gives a flat line too, so a short one means nothing."""
_MIN_SWING = 0.9 * 2**-15
"""Just under one step of a 16-bit sample. Resampling and decoding ripple a constant by less."""


class Flatline:
    """Measures for how long every channel has stayed at one value, whatever that is."""

    def __init__(self) -> None:
        self.duration_s = 0.0
        self._levels: Array = np.empty(0)

    def add(self, sound: Sound) -> None:
        channels = sound.samples[None] if sound.pair is None else sound.pair
        if not channels.size:
            return
        if len(channels) == len(self._levels) and np.abs(channels - self._levels).max() < _MIN_SWING:
            self.duration_s += channels.shape[1] / SAMPLE_RATE_HZ
        else:
            self.duration_s, self._levels = 0.0, channels[:, -1:].copy()
