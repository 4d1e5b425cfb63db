"""When and where to look for new faces. A search costs far more than following the known ones."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.arrays import Array

QUICK_EVERY_S = 0.19
THOROUGH_EVERY_S = 0.79
SWEEP_EVERY_S = 5.0
"""The whole frame, for a face that arrived unnoticed and keeps still."""
_MARGIN = 0.06
"""Around what moved, as a share of the frame's width: a head may keep still above moving hands."""


@dataclass(frozen=True)
class Search:
    region_xywh: Array
    thorough: bool


class SearchSchedule:
    def __init__(self) -> None:
        self._last_quick_s = self._last_thorough_s = self._last_sweep_s = -math.inf
        self._moved_xyxy: list[Array] = []
        """Where something has moved since the last thorough search."""

    def due(self, time_s: float, size_wh: Array, moving: Array | None) -> Search | None:
        """`moving` is a small mask of the frame; without one, anything may have moved."""
        whole = np.concatenate([[0, 0], size_wh])
        if moving is None or moving.any():
            self._moved_xyxy.append(whole if moving is None else _bounds_xyxy(moving, size_wh))
        if time_s - self._last_sweep_s >= SWEEP_EVERY_S:
            self._last_sweep_s = time_s
            self._moved_xyxy = [whole]
        elif not self._moved_xyxy or time_s - self._last_quick_s < QUICK_EVERY_S:
            return None
        start, end = np.min(self._moved_xyxy, axis=0)[:2], np.max(self._moved_xyxy, axis=0)[2:]
        thorough = time_s == self._last_sweep_s or time_s - self._last_thorough_s >= THOROUGH_EVERY_S
        self._last_quick_s = time_s
        if thorough:
            self._last_thorough_s = time_s
            self._moved_xyxy = []
        return Search(np.concatenate([start, end - start]), thorough)


def _bounds_xyxy(moving: Array, size_wh: Array) -> Array:
    left, top, width, height = cv2.boundingRect(moving.astype(np.uint8))
    corners = np.array([[left, top], [left + width, top + height]]) * size_wh / moving.shape[::-1]
    return np.ravel(np.clip(corners + _MARGIN * size_wh[0] * np.array([[-1], [1]]), 0, size_wh))
