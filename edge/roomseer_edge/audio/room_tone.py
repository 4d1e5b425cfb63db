"""What a recording would sound like just before its start and after its end."""

import random
from functools import cache

import numpy as np

from roomseer_edge.audio.frames import FRAME_SAMPLES
from roomseer_edge.core.arrays import Array


def room_tone(samples: Array, length: int) -> Array:
    """Noise with the spectrum of the quietest frames. Zeros instead would make every start a bang."""
    samples = np.pad(samples, (0, max(FRAME_SAMPLES - len(samples), 0)))
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    quietest = frames[np.argsort(frames.var(axis=1))[: 1 + len(frames) // 10]]
    offset = quietest.mean()
    taper = np.hanning(FRAME_SAMPLES)
    power = (np.abs(np.fft.rfft((quietest - offset) * taper)) ** 2).mean(axis=0) / (taper @ taper)
    gains = np.sqrt(np.interp(np.fft.rfftfreq(length), np.fft.rfftfreq(FRAME_SAMPLES), power))
    return np.asarray(offset + np.fft.irfft(_white_spectrum(length) * gains, length), np.float32)


@cache
def _white_spectrum(length: int) -> Array:
    """Importing numpy.random for this alone would cost a device 2 MB."""
    generator = random.Random(0)
    return np.fft.rfft([generator.gauss(0, 1) for _ in range(length)])
