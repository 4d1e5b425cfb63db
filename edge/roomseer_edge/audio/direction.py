"""Where a sound comes from, by its delay between two microphones (GCC-PHAT)."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from roomseer_edge.audio.descriptors import MAX_BATCH_TICKS, TICK_SAMPLES
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.readings import Located

SPEED_OF_SOUND_M_PER_S = 343.0
MAX_DELAY_S = 0.001
MEMORY_S = 0.4
MIN_COHERENCE = 0.25
"""Below this, no single direction stands out from the room's noise and echoes."""

_TICK_S = TICK_SAMPLES / SAMPLE_RATE_HZ
_FRAME, _HOP, _UPSAMPLING = 256, 128, 8
_TAPER = np.hanning(_FRAME).astype(np.float32)
_MAX_LAG = round(MAX_DELAY_S * SAMPLE_RATE_HZ * _UPSAMPLING)
_LAGS = np.arange(-_MAX_LAG, _MAX_LAG + 1)


class DirectionFinder:
    """Finds, for each tick of a stream, the delay of its sound between two channels."""

    def __init__(self) -> None:
        self._waiting: Array = np.empty((2, 0), np.float32)
        self._cross_spectrum: Array = np.zeros(_FRAME // 2 + 1, complex)

    def push(self, sound: Sound) -> list[Located]:
        if sound.pair is None:
            return []
        waiting = np.concatenate([self._waiting, sound.pair], axis=1)
        located = []
        while ticks := min(waiting.shape[1] // TICK_SAMPLES, MAX_BATCH_TICKS):
            start_s = sound.end_s - waiting.shape[1] / SAMPLE_RATE_HZ
            batch, waiting = waiting[:, : ticks * TICK_SAMPLES], waiting[:, ticks * TICK_SAMPLES :]
            delays_s = self._delays_s(batch.reshape(2, ticks, TICK_SAMPLES))
            located += [
                Located(start_s + tick * _TICK_S, delay_s) for tick, delay_s in enumerate(delays_s, 1)
            ]
        self._waiting = waiting
        return located

    def _delays_s(self, pairs: Array) -> list[float | None]:
        """`pairs` is (2, ticks, TICK_SAMPLES)."""
        first, second = np.fft.rfft(sliding_window_view(pairs, _FRAME, axis=2)[:, :, ::_HOP] * _TAPER)
        cross = first * second.conj()
        # The direct sound comes before its echoes, so only what is growing louder counts.
        strength = np.abs(cross)
        spectra = (cross[:, 1:] * (strength[:, 1:] > 2 * strength[:, :-1])).sum(axis=1, dtype=complex)
        for spectrum in spectra:
            spectrum += math.exp(-_TICK_S / MEMORY_S) * self._cross_spectrum
            self._cross_spectrum = spectrum
        phases = spectra / (np.abs(spectra) + 1e-20)
        coherence = _UPSAMPLING * np.fft.irfft(phases, _FRAME * _UPSAMPLING)[:, _LAGS]
        delays_s = _LAGS[coherence.argmax(axis=1)] / _UPSAMPLING / SAMPLE_RATE_HZ
        return [
            float(delay_s) if peak >= MIN_COHERENCE else None
            for delay_s, peak in zip(delays_s, coherence.max(axis=1), strict=True)
        ]


def azimuth_deg(delay_s: float, spacing_m: float) -> float:
    """From -90 on the first microphone's side, through 0 straight ahead, to 90."""
    return math.degrees(math.asin(min(max(delay_s * SPEED_OF_SOUND_M_PER_S / spacing_m, -1), 1)))
