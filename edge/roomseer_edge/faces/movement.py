"""Telling a living face from a poster, by whether its pixels move. Boxes jitter too much to tell."""

import cv2
import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.faces.boxes import centres_xy
from roomseer_edge.faces.crops import Crop
from roomseer_edge.faces.patterns import normalise_lighting

_SIZE = 64
_REACH = 1.3
_FLOW_WINDOW = (13, 13)
_MIN_SHIFT_OF_FACE = 0.02
_MIN_SHIFT_PX = 0.8
_MAX_MISMATCH = 14.0
"""A point that looks this different where it was followed to is hidden, and says nothing."""
_MOVED_SHARE = 0.35
_PERSISTENCE_S = 0.15


class MovementWatch:
    """Compares a face with how it first looked, so that slow movement adds up and noise does not."""

    def __init__(self, image_bgr: Array, box_xywh: Array) -> None:
        self.has_moved = False
        self._first_box_xywh = box_xywh
        self._crop = Crop.square(centres_xy(box_xywh), _REACH * box_xywh[2], _SIZE)
        self._first_look = self._look(image_bgr)
        self._points = cv2.goodFeaturesToTrack(self._first_look, 40, 0.05, 4)
        self._displaced_since_s: float | None = None

    def observe(self, time_s: float, image_bgr: Array, box_xywh: Array) -> None:
        """Call it only with frames in which the face was seen."""
        if self.has_moved:
            return
        if not (self._has_left(box_xywh) or self._has_shifted(image_bgr)):
            self._displaced_since_s = None
        elif self._displaced_since_s is None:
            self._displaced_since_s = time_s
        else:
            self.has_moved = time_s - self._displaced_since_s >= _PERSISTENCE_S

    def _has_left(self, box_xywh: Array) -> bool:
        distance_px = np.linalg.norm(centres_xy(box_xywh) - self._crop.centre_xy)
        return bool(distance_px > 0.5 * max(self._first_box_xywh[2], box_xywh[2]))

    def _has_shifted(self, image_bgr: Array) -> bool:
        if self._points is None:
            return False
        points, found, mismatch = cv2.calcOpticalFlowPyrLK(
            self._first_look,
            self._look(image_bgr),
            self._points,
            self._points.copy(),
            winSize=_FLOW_WINDOW,
            maxLevel=2,
        )
        shifts_px = np.linalg.norm((points - self._points).reshape(-1, 2), axis=1) * self._crop.step_px
        far = shifts_px > max(_MIN_SHIFT_PX, _MIN_SHIFT_OF_FACE * self._first_box_xywh[2])
        followed = (found.ravel() == 1) & (mismatch.ravel() < _MAX_MISMATCH)
        return bool(np.mean(far & followed) >= _MOVED_SHARE)

    def _look(self, image_bgr: Array) -> Array:
        grey = cv2.cvtColor(self._crop.cut(image_bgr), cv2.COLOR_BGR2GRAY)
        return normalise_lighting(cv2.GaussianBlur(grey, (0, 0), 1.0))
