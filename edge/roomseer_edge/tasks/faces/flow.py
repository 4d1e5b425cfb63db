"""Following a head by optical flow, whichever way it faces (Kalal, Mikolajczyk and Matas's median flow)."""

from functools import cached_property

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array, median
from roomseer_edge.vision.crops import Crop
from roomseer_edge.vision.detections import centres_xy

_SIZE = 96
_CROP_PER_FACE = 4.0
_POINTS_XY = ((_SIZE - 1) / 2 + 6 * (np.indices((4, 4)).reshape(2, -1).T - 1.5)).astype(np.float32)
"""A grid over the face."""
_FLOW_WINDOW = (9, 9)
_FLOW_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
_MAX_ROUND_TRIP = 2.0
"""A point that is followed there and back must end this near its start, in the crop's pixels."""
_MAX_MISMATCH = 24.0
_MIN_FOLLOWED_SHARE = 0.25
_SURE_MISMATCH, _SURE_SHARE = 8.0, 0.75
"""When most points look as they did, the way back is not worth its time."""


class HeadView:
    """A head and its surroundings in one frame."""

    def __init__(self, image_bgr: Array, box_xywh: Array) -> None:
        self._image_bgr, self._box_xywh = image_bgr, box_xywh
        self._side_px = _CROP_PER_FACE * box_xywh[2]

    @cached_property
    def _pixels(self) -> Array:
        """Cut only when needed, since most heads are found again by their faces."""
        return self._look(self._image_bgr, centres_xy(self._box_xywh))

    def find(self, image_bgr: Array, guess_xy: Array) -> Array | None:
        """The head's centre in a later frame, or None if too little of it is found again."""
        pixels = self._look(image_bgr, guess_xy)
        there_xy, mismatch = follow_points(self._pixels, pixels, _POINTS_XY)
        followed = mismatch < _SURE_MISMATCH
        if followed.mean() < _SURE_SHARE:
            back_xy, _ = follow_points(pixels, self._pixels, there_xy)
            round_trips = np.linalg.norm(back_xy - _POINTS_XY, axis=1)
            followed = (round_trips < _MAX_ROUND_TRIP) & (mismatch < _MAX_MISMATCH)
        if followed.mean() < _MIN_FOLLOWED_SHARE:
            return None
        shift_xy = median((there_xy - _POINTS_XY)[followed].T)
        return np.asarray(guess_xy + shift_xy * self._side_px / _SIZE)

    def _look(self, image_bgr: Array, centre_xy: Array) -> Array:
        return Crop.square(centre_xy, self._side_px, _SIZE).cut_grey(image_bgr)


def follow_points(before: Array, after: Array, points_xy: Array) -> tuple[Array, Array]:
    """Where the points went, and by how many grey levels they differ there."""
    moved_xy, found, mismatch = cv2.calcOpticalFlowPyrLK(
        before, after, points_xy, points_xy.copy(), winSize=_FLOW_WINDOW, maxLevel=2, criteria=_FLOW_STOP
    )
    return moved_xy, np.where(found, mismatch, np.inf).ravel()
