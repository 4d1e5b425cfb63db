"""Where a picture has changed, at a small part of the cost of analysing it."""

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array, median
from roomseer_edge.vision.background import MOTION_THRESHOLD, NOISE_MULTIPLE, dark_offset_levels
from roomseer_edge.vision.lens import analysis_size_wh

_SPECK = np.ones((2, 2), np.uint8)
_NOISE_SAMPLES = np.s_[::5, ::5]
_MAX_NOISE = 0.06
"""A wide change is light, or somebody close, and must not pass for noise."""
_GRAIN_MULTIPLE = 5.5
"""About five standard deviations, or some speck of a dim room would stir in every frame."""


def thumbnail(image_bgr: Array) -> Array:
    """Brightness at the analysis size, from a sample of the pixels, so that a large picture costs no more."""
    grey = cv2.cvtColor(cv2.resize(image_bgr, analysis_size_wh(image_bgr)), cv2.COLOR_BGR2GRAY)
    return cv2.boxFilter(grey, cv2.CV_32F, (3, 3))


def stirred(before: Array, after: Array, watched: Array) -> Array:
    """True where two thumbnails differ by more than their noise, for their brightness, and no mask lies."""
    if not (sampled := watched[_NOISE_SAMPLES]).any():
        return watched
    step_levels = after - before
    change = np.abs(step_levels) / (before + np.float32(dark_offset_levels(cv2.mean(before)[0])))
    noise = min(float(median(change[_NOISE_SAMPLES][sampled])), _MAX_NOISE)
    change[np.abs(step_levels) < _GRAIN_MULTIPLE * _grain_levels(step_levels, sampled)] = 0
    return np.asarray(cv2.erode(change, _SPECK) > max(MOTION_THRESHOLD, NOISE_MULTIPLE * noise)) & watched


def _grain_levels(step_levels: Array, sampled: Array) -> float:
    """How much neighbouring samples disagree. A sensor's grain makes them, and a change of light hardly."""
    samples = step_levels[_NOISE_SAMPLES][sampled]
    return float(median(np.abs(samples - np.roll(samples, 1))))
