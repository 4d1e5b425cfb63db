"""Converts sound of any sample rate and channel layout to what the pipeline takes."""

from collections.abc import Iterator

import av
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound

_MEMORY_S = 2.0
_OPPOSED_RATIO = 4.0


class Resampler:
    """Converts blocks of sound to planar float32, in one or two channels, at `SAMPLE_RATE_HZ`."""

    def __init__(self) -> None:
        self._resampler: av.AudioResampler | None = None
        self._form: object = None

    def push(self, block: av.AudioFrame) -> Iterator[av.AudioFrame]:
        form = (block.format.name, block.layout.name, block.sample_rate)
        if self._resampler is None or form != self._form:  # joined recordings change form midway
            layout = "mono" if block.layout.nb_channels == 1 else "stereo"
            self._resampler, self._form = av.AudioResampler("fltp", layout, SAMPLE_RATE_HZ), form
        yield from self._resampler.resample(block)

    def finish(self) -> Iterator[av.AudioFrame]:
        if self._resampler is not None:
            yield from self._resampler.resample(None)


class Downmix:
    """Mixes two channels to one.

    It takes their mean, or half their difference if one is wired backwards and they would cancel.
    """

    def __init__(self) -> None:
        self._energies = np.zeros(2)

    def sound(self, time_s: float, channels: Array) -> Sound:
        """`channels` is (1 or 2, samples)."""
        if len(channels) == 1:
            return Sound(time_s, channels[0])
        mixes = np.array([channels[0] + channels[1], channels[0] - channels[1]]) / 2
        self._energies *= np.exp(-channels.shape[1] / SAMPLE_RATE_HZ / _MEMORY_S)
        self._energies += (mixes**2).sum(axis=1)
        return Sound(time_s, mixes[int(self._energies[1] > _OPPOSED_RATIO * self._energies[0])], channels)
