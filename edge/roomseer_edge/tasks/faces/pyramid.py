"""A picture at every size that the cascade scans, packed into sheets of about equal area.

Large sizes are cut into strips, so that the memory in use is small and stays in the cache. Small sizes share
a sheet, so that they share the fixed cost of a scan. Neither changes what any window sees.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.patterns import CONTEXT, WINDOW, pattern_planes
from roomseer_edge.vision.detections import squares_xywh

LEVEL_RATIO = 1.19
STRIDE = 2
SHEET_PIXELS = 150_000
_MIN_STRIP_ROWS = 64
_OVERHANG = 4
"""How far a window may cross the picture's edge, so that a tight crop still holds a face."""
_SPAN = WINDOW + 2 * CONTEXT
_NEIGHBOURS_YX = np.mgrid[-1:2, -1:2].reshape(2, -1).T


@dataclass(frozen=True)
class Strip:
    """Some rows of windows at one size of the picture."""

    grey: Array
    """The windows, and their context."""
    first_row: int
    rows: int
    """The next strip's first row of windows is here too, but is not counted."""
    step_xy: Array
    """The picture's pixels for each of the strip's."""


class Sheet:
    """Strips, one below the other. A window is named by its top left corner, as a flat index."""

    def __init__(self, strips: Sequence[Strip]) -> None:
        sizes_yx = np.array([strip.grey.shape for strip in strips])
        heights, widths = sizes_yx.T
        self.grey = np.zeros((heights.sum(), widths.max()), np.uint8)
        tops = heights.cumsum() - heights
        for top, strip in zip(tops, strips, strict=True):
            self.grey[top : top + len(strip.grey), : strip.grey.shape[1]] = strip.grey
        self.planes = pattern_planes(self.grey)
        self._firsts_yx = np.outer(tops, [1, 0]) + CONTEXT
        self._ends_yx = self._firsts_yx + sizes_yx - _SPAN + 1
        self._lasts_yx = self._firsts_yx + [(strip.rows - 1, strip.grey.shape[1] - _SPAN) for strip in strips]
        self._origins_yx = self._firsts_yx + _OVERHANG - [(strip.first_row, 0) for strip in strips]
        self._steps_xy = np.array([strip.step_xy for strip in strips])

    def grid(self) -> Array:
        """Every `STRIDE`th window, across and down."""
        width, parts = self.grey.shape[1], []
        for (top, left), (bottom, right) in np.stack([self._firsts_yx, self._ends_yx], axis=1).tolist():
            rows = np.arange(top, bottom, STRIDE, dtype=np.int32)
            parts.append(np.add.outer(rows * width, np.arange(left, right, STRIDE, dtype=np.int32)))
        return np.concatenate(parts, axis=None)

    def around(self, corners: Array) -> Array:
        """These windows and their neighbours, each once."""
        corners_yx = self.yx(corners)[:, None]
        strips = self._strips_of(corners_yx)
        around_yx = np.clip(corners_yx + _NEIGHBOURS_YX, self._firsts_yx[strips], self._lasts_yx[strips])
        return np.array(sorted(set((around_yx @ [self.grey.shape[1], 1]).ravel().tolist())), np.int32)

    def yx(self, corners: Array) -> Array:
        return np.column_stack(np.divmod(corners, self.grey.shape[1]))

    def boxes_xywh(self, corners: Array) -> Array:
        """In the picture's coordinates."""
        corners_yx = self.yx(corners)
        strips = self._strips_of(corners_yx)
        centres_xy = (corners_yx - self._origins_yx[strips])[:, ::-1] + WINDOW / 2
        steps_xy = self._steps_xy[strips]
        return squares_xywh(centres_xy * steps_xy, WINDOW * steps_xy.mean(axis=1))

    def _strips_of(self, corners_yx: Array) -> Array:
        return np.asarray(np.searchsorted(self._firsts_yx[:, 0], corners_yx[..., 0], side="right") - 1)


def pyramid(grey: Array, min_face_px: float, max_face_px: float = math.inf) -> Iterator[Sheet]:
    strips: list[Strip] = []
    for strip in _strips(grey, min_face_px, max_face_px):
        height = sum(len(each.grey) for each in (*strips, strip))
        if strips and height * strips[0].grey.shape[1] > SHEET_PIXELS:
            yield Sheet(strips)
            strips = []
        strips.append(strip)
    if strips:
        yield Sheet(strips)


def _strips(grey: Array, min_face_px: float, max_face_px: float) -> Iterator[Strip]:
    for level, step_xy in _levels(grey, min_face_px, max_face_px):
        rows = len(level) - _SPAN + 1
        count = math.ceil(rows / max(SHEET_PIXELS // level.shape[1] - _SPAN, _MIN_STRIP_ROWS))
        pitch = STRIDE * math.ceil(rows / count / STRIDE)
        for first in range(0, rows, pitch):
            yield Strip(level[first : first + pitch + _SPAN], first, min(pitch, rows - first), step_xy)


def _levels(grey: Array, min_face_px: float, max_face_px: float) -> Iterator[tuple[Array, Array]]:
    """Each size of the picture with its overhang and context, and the picture's pixels for each of its."""
    full_wh = np.array(grey.shape[::-1])
    face_px = min_face_px
    while face_px <= min(max_face_px, full_wh.min() * WINDOW / (WINDOW - 2 * _OVERHANG)):
        width, height = np.rint(full_wh * WINDOW / face_px).astype(int).tolist()
        # Halving averages every pixel, and keeps the next step from aliasing.
        while grey.shape[1] >= 2 * width:
            grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
        level = _framed(cv2.resize(grey, (width, height)), _OVERHANG, cv2.BORDER_REPLICATE)
        yield _framed(level, CONTEXT, cv2.BORDER_REFLECT_101), full_wh / (width, height)
        face_px *= LEVEL_RATIO


def _framed(grey: Array, width: int, border: int) -> Array:
    return cv2.copyMakeBorder(grey, width, width, width, width, border)
