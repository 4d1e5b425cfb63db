"""Telling a living face from a poster, by whether its pixels move. Boxes jitter too much to tell."""

import math

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.flow import follow_points
from roomseer_edge.tasks.faces.patterns import normalise_lighting
from roomseer_edge.vision.crops import Crop
from roomseer_edge.vision.detections import centres_xy

_SIZE = 64
_REACH = 1.3
_MIN_SHIFT_OF_FACE = 0.02
_MIN_SHIFT_PX = 0.8
_MAX_MISMATCH = 14.0
"""A point that looks this different where it was followed to is hidden, and says nothing."""
_MOVED_SHARE = 0.35
_PERSISTENCE_S = 0.15
_RENEW_AFTER_S = 1.0
"""A face that is seen but unlike its reference for this long has turned, or is lit anew."""
_LONGEST_GAP_S, _PROVE_WITHIN_S = 0.35, 5.0
"""A face that returns after a gap may be a poster that the head was hiding, and must move again."""


class _Reference:
    """How a face looked at one time, with the points of it that can be followed."""

    def __init__(self, image_bgr: Array, box_xywh: Array) -> None:
        self._min_shift_px = max(_MIN_SHIFT_PX, _MIN_SHIFT_OF_FACE * box_xywh[2])
        self._crop = Crop.square(centres_xy(box_xywh), _REACH * box_xywh[2], _SIZE)
        self._pixels = self._look(image_bgr)
        self._points = cv2.goodFeaturesToTrack(self._pixels, maxCorners=40, qualityLevel=0.05, minDistance=4)

    def compare(self, image_bgr: Array) -> tuple[float, float]:
        """The share of the points that are found again, and the share that are found elsewhere."""
        if self._points is None:
            return 0.0, 0.0
        points, mismatch = follow_points(self._pixels, self._look(image_bgr), self._points)
        shifts_px = np.linalg.norm((points - self._points).reshape(-1, 2), axis=1) * self._crop.step_px
        followed = mismatch < _MAX_MISMATCH
        return float(followed.mean()), float(np.mean(followed & (shifts_px > self._min_shift_px)))

    def _look(self, image_bgr: Array) -> Array:
        return normalise_lighting(cv2.GaussianBlur(self._crop.cut_grey(image_bgr), (0, 0), 1.0))


class MovementWatch:
    """Compares a face with how it first looked, so that slow movement adds up and noise does not."""

    def __init__(self, time_s: float, image_bgr: Array, box_xywh: Array) -> None:
        self.has_moved = False
        self._start(time_s, image_bgr, box_xywh)

    def _start(self, time_s: float, image_bgr: Array, box_xywh: Array) -> None:
        self.first_box_xywh = box_xywh
        self._reference = _Reference(image_bgr, box_xywh)
        self._started_s = self._matched_s = self._observed_s = time_s
        self._displaced_since_s = math.inf
        self._is_proven = False

    def observe(self, time_s: float, image_bgr: Array, box_xywh: Array, was_seen: bool) -> None:
        """Call it only with frames in which the face is seen. `was_seen` is about the frame before."""
        if self.has_moved and not was_seen and time_s - self._observed_s > _LONGEST_GAP_S:
            self._start(time_s, image_bgr, box_xywh)
        self._observed_s = time_s
        if not self._is_proven:
            self._compare(time_s, image_bgr, box_xywh)
        self.has_moved = self._is_proven or (self.has_moved and time_s - self._started_s < _PROVE_WITHIN_S)

    def _compare(self, time_s: float, image_bgr: Array, box_xywh: Array) -> None:
        followed, shifted = self._reference.compare(image_bgr)
        is_displaced = shifted >= _MOVED_SHARE or self._has_left(box_xywh)
        self._displaced_since_s = min(self._displaced_since_s, time_s) if is_displaced else math.inf
        self._is_proven = time_s - self._displaced_since_s >= _PERSISTENCE_S
        if followed >= 0.5:
            self._matched_s = time_s
        elif time_s - self._matched_s >= _RENEW_AFTER_S:
            self._reference, self._matched_s = _Reference(image_bgr, box_xywh), time_s

    def _has_left(self, box_xywh: Array) -> bool:
        distance_px = np.linalg.norm(centres_xy(box_xywh) - centres_xy(self.first_box_xywh))
        return bool(distance_px > 0.5 * max(self.first_box_xywh[2], box_xywh[2]))
