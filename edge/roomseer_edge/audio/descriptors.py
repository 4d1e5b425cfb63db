"""A fixed-length description of the last second of sound, ten times a second, whatever the gain."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from roomseer_edge.audio.frames import HOP_SAMPLES, LEAD_SAMPLES, MEL_BANDS, FrameFeatures, frame_features
from roomseer_edge.core.arrays import Array, median

FEATURES = "sound-descriptors-1"
WIDTH = 264
"""How many numbers describe a window."""
WINDOW_FRAMES = 50
TICK_FRAMES = 5
TICK_SAMPLES = TICK_FRAMES * HOP_SAMPLES
WINDOW_SAMPLES = LEAD_SAMPLES + WINDOW_FRAMES * HOP_SAMPLES
RANGE_DB = 55.0
"""Anything this far below the window's loudest frame counts as nothing."""
MAX_BATCH_TICKS = 100

_CEPSTRA = 16
_DCT = (np.cos(np.pi * np.outer(np.arange(MEL_BANDS) + 0.5, np.arange(1, _CEPSTRA + 1)) / MEL_BANDS)).astype(
    np.float32
)
_FRAMES_FROM_PEAK = np.array([-6, -3, -1, 0, 1, 2, 4, 7, 11, 17])
_RHYTHM_EDGES = [1, 2, 3, 5, 7, 10, 14, 19]
_RANKS = [2, 12, 25, 37, 45, 49]


@dataclass(frozen=True)
class Descriptors:
    """For each of some ticks, a description of the second of sound that ends there."""

    vectors: Array
    """(ticks, n) float32. The first `WIDTH` are this module's."""
    peak_dbfs: Array
    """(ticks,): the level of each window's loudest frame."""
    level_dbfs: Array
    """(ticks,): the level at each window's very end."""
    swell_db: Array
    """(ticks,): how far the loudest frame stands over the median one."""


def windows(per_frame: Array) -> Array:
    """(frames, n) -> (ticks, WINDOW_FRAMES, n)"""
    return sliding_window_view(per_frame, WINDOW_FRAMES, axis=0)[::TICK_FRAMES].swapaxes(1, 2)


def describe(frames: FrameFeatures) -> Descriptors:
    mel_power = windows(frames.mel_power)
    frame_power, floor = mel_power.sum(axis=2), np.float32(10 ** (-RANGE_DB / 10))
    peak_power, latest_power = frame_power.max(axis=1), frame_power[:, -3:].mean(axis=1)
    relative = mel_power / peak_power[:, None, None] + floor / np.float32(MEL_BANDS)
    # Exactly the same at every loudest frame: a model would magnify the rounding in a sum of `relative`.
    power = frame_power / peak_power[:, None] + floor
    # Statistics lean on the loud frames, so that they describe the sound and not the room behind it.
    weights = np.sqrt(power) / np.sqrt(power).sum(axis=1, keepdims=True)
    bands = np.log(relative.reshape(len(power), WINDOW_FRAMES, 4, -1).sum(axis=3))
    envelopes = np.concatenate([np.log(power)[..., None], bands], axis=2)
    cepstra = np.log(relative) @ _DCT
    timbre = windows(frames.timbre)
    parts = [
        np.log(relative.mean(axis=1)) @ _DCT,
        *_moments(cepstra, weights),
        _moments(np.abs(np.diff(cepstra, axis=1)), weights[:, 1:])[0],
        *_moments(timbre, weights),
        *_intonation(timbre[..., 0], timbre[..., 1], weights),
        np.sort(envelopes, axis=1)[:, _RANKS],
        np.sort(np.diff(envelopes, axis=1), axis=1)[:, [0, 4, 12, -13, -5, -2, -1]],
        *_shape_round_peak(envelopes),
        _rhythm(envelopes),
    ]
    vectors = np.hstack([part.reshape(len(power), -1) for part in parts])
    return Descriptors(
        vectors.astype(np.float32),
        10 * np.log10(peak_power),
        10 * np.log10(latest_power),
        -10 * np.log10(median(power)),
    )


def _moments(values: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and standard deviation over each window."""
    weights = (weights / weights.sum(axis=1, keepdims=True))[:, None]
    mean = weights @ values
    return mean, np.sqrt(weights @ (values - mean) ** 2)


def _intonation(pitch_octaves: Array, voicing: Array, weights: Array) -> tuple[Array, ...]:
    """The pitch of the voiced frames, and whether it holds (tones), glides (voices) or jumps (noise)."""
    steps = np.abs(np.diff(pitch_octaves, axis=1))
    manner = np.stack([steps < 0.005, (steps >= 0.005) & (steps < 0.12)], axis=2)
    voiced = weights * np.clip(voicing, 0.05, 1) ** 3
    return *_moments(pitch_octaves[..., None], voiced), _moments(manner, weights[:, 1:])[0]


def _shape_round_peak(envelopes: Array) -> tuple[Array, Array]:
    """The attack and decay of each band round the loudest frame, and where in the window that frame is."""
    peak = envelopes[..., 0].argmax(axis=1)[:, None]
    frames = np.clip(peak + _FRAMES_FROM_PEAK, 0, WINDOW_FRAMES - 1)
    return np.take_along_axis(envelopes, frames[..., None], axis=1), peak / WINDOW_FRAMES


def _rhythm(envelopes: Array) -> Array:
    """The spectrum of each band's loudness, from 1 to 25 Hz: syllables, keystrokes, a bell's trill."""
    modulation = np.abs(np.fft.rfft(envelopes, axis=1)) ** 2
    return np.asarray(np.log(1 + np.add.reduceat(modulation, _RHYTHM_EDGES, axis=1)))


class DescriptorStream:
    """`describe` for a stream: each frame is computed once, and memory stays flat however long the block."""

    def __init__(self) -> None:
        self._samples: Array = np.empty(0, np.float32)
        self._frames: FrameFeatures | None = None

    def push(self, samples: Array) -> Iterator[Descriptors]:
        self._samples = np.concatenate([self._samples, samples])
        while (ticks := min((len(self._samples) - LEAD_SAMPLES) // TICK_SAMPLES, MAX_BATCH_TICKS)) > 0:
            frames = frame_features(self._samples[: LEAD_SAMPLES + ticks * TICK_SAMPLES])
            self._samples = self._samples[ticks * TICK_SAMPLES :]
            if self._frames is not None:
                frames = self._frames.followed_by(frames)
            self._frames = frames.last(WINDOW_FRAMES - TICK_FRAMES)
            if len(frames.mel_power) >= WINDOW_FRAMES:
                yield describe(frames)
