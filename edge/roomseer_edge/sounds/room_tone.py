"""What a recording would sound like just before its start and after its end."""

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.sounds.frames import FRAME_SAMPLES


def room_tone(samples: Array, length: int) -> Array:
    """Noise with the spectrum of the quietest frames. Zeros instead would make every start a bang."""
    samples = np.pad(samples, (0, max(FRAME_SAMPLES - len(samples), 0)))
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    quietest = frames[np.argsort(frames.var(axis=1))[: 1 + len(frames) // 10]]
    offset = quietest.mean()
    taper = np.hanning(FRAME_SAMPLES)
    power = (np.abs(np.fft.rfft((quietest - offset) * taper)) ** 2).mean(axis=0) / (taper @ taper)
    gains = np.sqrt(np.interp(np.fft.rfftfreq(length), np.fft.rfftfreq(FRAME_SAMPLES), power))
    noise = np.random.default_rng(0).standard_normal(length)
    return np.asarray(offset + np.fft.irfft(np.fft.rfft(noise) * gains, length), np.float32)
