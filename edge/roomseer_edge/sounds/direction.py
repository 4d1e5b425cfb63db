"""Where a sound comes from, by its delay between two microphones (GCC-PHAT)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from roomseer_edge.arrays import Array
from roomseer_edge.sounds.descriptors import TICK_SAMPLES
from roomseer_edge.sources.chunks import SAMPLE_RATE_HZ, Sound

SPEED_OF_SOUND_M_PER_S = 343.0
MAX_DELAY_S = 0.001
MEMORY_S = 0.4
MIN_COHERENCE = 0.25
"""Below this, no single direction stands out from the room's noise and echoes."""

_FRAME, _HOP, _UPSAMPLING = 256, 128, 8
_TAPER = np.hanning(_FRAME).astype(np.float32)
_MAX_LAG = round(MAX_DELAY_S * SAMPLE_RATE_HZ * _UPSAMPLING)
_LAGS = np.arange(-_MAX_LAG, _MAX_LAG + 1)


@dataclass(frozen=True)
class Located:
    time_s: float
    delay_s: float | None
    """Positive when the second channel hears the sound first."""


class DirectionFinder:
    def __init__(self) -> None:
        self._waiting: Array = np.empty((2, 0), np.float32)
        self._cross_spectrum: Array = np.zeros(_FRAME // 2 + 1, complex)

    def push(self, sound: Sound) -> list[Located]:
        if sound.pair is None:
            return []
        self._waiting = np.concatenate([self._waiting, sound.pair], axis=1)
        located = []
        while self._waiting.shape[1] >= TICK_SAMPLES:
            tick, self._waiting = self._waiting[:, :TICK_SAMPLES], self._waiting[:, TICK_SAMPLES:]
            located.append(
                Located(sound.end_s - self._waiting.shape[1] / SAMPLE_RATE_HZ, self._delay_s(tick))
            )
        return located

    def _delay_s(self, pair: Array) -> float | None:
        first, second = np.fft.rfft(sliding_window_view(pair, _FRAME, axis=1)[:, ::_HOP] * _TAPER)
        cross = first * second.conj()
        # The direct sound comes before its echoes, so only what is growing louder counts.
        onsets = np.abs(cross[1:]) > 2 * np.abs(cross[:-1])
        self._cross_spectrum *= math.exp(-TICK_SAMPLES / SAMPLE_RATE_HZ / MEMORY_S)
        self._cross_spectrum += (cross[1:] * onsets).sum(axis=0)
        phases = self._cross_spectrum / (np.abs(self._cross_spectrum) + 1e-20)
        coherence = _UPSAMPLING * np.fft.irfft(phases, _FRAME * _UPSAMPLING)[_LAGS]
        best = coherence.argmax()
        return float(_LAGS[best] / _UPSAMPLING / SAMPLE_RATE_HZ) if coherence[best] >= MIN_COHERENCE else None


def azimuth_deg(delay_s: float, spacing_m: float) -> float:
    """From -90 on the first microphone's side, through 0 straight ahead, to 90."""
    return math.degrees(math.asin(min(max(delay_s * SPEED_OF_SOUND_M_PER_S / spacing_m, -1), 1)))
