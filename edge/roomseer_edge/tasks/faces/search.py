"""When and where to look for new faces. A search costs far more than following the known ones."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array

QUICK_EVERY_S, THOROUGH_EVERY_S = 0.19, 1.59
"""The heads of the moving patches that no known face explains."""
WIDE_EVERY_S = 5.0
"""Moving patches as a whole, for a face that is low in its patch or in front of somebody else."""
SWEEP_EVERY_S = 60.0
"""The whole frame, for a face that has been there since the start and so is part of the background."""
FIRST_SWEEPS_EVERY_S = 0.95
"""Of a new view, whose camera may still be focusing. The wait doubles, and ends with a known face."""
LOST_FACE_S = 60.0
"""For this long, movement where a face was lost is searched though it is no foreground."""

_MAX_RECENT_SEARCHES, _RECENT_S = 2.0, 3.0
"""A screen, or somebody's back, is searched about once a second after the first few times."""
_FLICKER_S = 2.0
"""Changes of view that are this close are one, or a flickering light would keep the sweeps frequent."""
_MIN_HEAD_CELLS = 4
_WHOLE_HEAD = np.ones((_MIN_HEAD_CELLS + 1,) * 2, np.uint8)
_SUDDEN_AFTER_S = 1.0
"""A body's edges move all the time. A whole head of movement after this long without is somebody else."""
_MARGIN_CELLS = 3
_GAPS = np.ones((2 * _MARGIN_CELLS + 1,) * 2, np.uint8)
# From a face's top left corner, in face widths. Beside the head, over a shoulder, may be somebody else.
_FACE_XYXY, _HEAD_XYXY, _TRUNK_XYXY = np.array([[0, 0, 1, 1], [-0.6, -1, 1.6, 1], [-1.5, 1, 2.5, 12]])


@dataclass(frozen=True)
class Search:
    """A region to search for new faces, and whether the cascade scans it too."""

    region_xywh: Array
    thorough: bool


class SearchSchedule:
    """Decides when and where to search for new faces.

    For frames of one size. The masks that it is given are small pictures of the frame.
    """

    def __init__(self, frame_shape: tuple[int, ...], mask_shape: tuple[int, ...]) -> None:
        self.shapes = frame_shape, mask_shape
        self._whole_xywh = np.array([0, 0, frame_shape[1], frame_shape[0]])
        self._cell_px = frame_shape[1] / mask_shape[1]
        self._quick_s = self._thorough_s = self._wide_s = self._sweep_s = -math.inf
        self._view_began_s = 0.0
        self._view_changed_s = self._known_s = -math.inf
        self._moved_s, self._sudden_s, self._lost_s = np.full((3, *mask_shape), -math.inf)
        """When each cell last moved, last moved suddenly, and last lost a face."""
        self._searches = np.zeros(mask_shape)
        """How often each had lately been searched, as of `_quick_s`."""

    def note_new_view(self, time_s: float) -> None:
        """The masks may have missed somebody, so a sweep must follow."""
        if time_s - self._view_changed_s > _FLICKER_S:
            self._view_began_s = time_s
        self._view_changed_s = time_s

    def note_lost(self, time_s: float, face_xywh: Array) -> None:
        self._lost_s[_cells(face_xywh / self._cell_px, _FACE_XYXY)] = time_s

    def due(self, time_s: float, foreground: Array, motion: Array, known_xywh: Array) -> list[Search]:
        """`known_xywh` are the faces that are being followed."""
        self._note_motion(time_s, motion)
        self._known_s = time_s if len(known_xywh) else self._known_s
        if time_s - self._sweep_s >= self._sweep_every_s:
            self._sweep_s = self._wide_s = self._thorough_s = self._quick_s = time_s
            return [Search(self._whole_xywh, thorough=True)]
        likely = foreground | (self._lost_s > time_s - LOST_FACE_S)
        if time_s - self._wide_s >= WIDE_EVERY_S:
            patches_xywh = _patches_xywh(likely & (self._moved_s > self._wide_s))
            self._wide_s, thorough = time_s, True
            self._quick_s = time_s if patches_xywh else self._quick_s
        elif time_s - self._quick_s >= QUICK_EVERY_S:
            thorough = time_s - self._thorough_s >= THOROUGH_EVERY_S
            since_s = self._thorough_s if thorough else self._quick_s
            moved = _without_bodies(self._moved_s > since_s, known_xywh / self._cell_px)
            patches_xywh = self._take_heads(time_s, likely & (moved | (self._sudden_s > since_s)))
        else:
            return []
        self._thorough_s = time_s if thorough and patches_xywh else self._thorough_s
        return [Search(patch_xywh * self._cell_px, thorough) for patch_xywh in patches_xywh]

    @property
    def _sweep_every_s(self) -> float:
        is_still = self._moved_s.max() <= self._sweep_s
        if self._view_changed_s <= self._sweep_s and (is_still or self._known_s > self._view_changed_s):
            return SWEEP_EVERY_S
        return min(max(self._sweep_s - self._view_began_s, FIRST_SWEEPS_EVERY_S), SWEEP_EVERY_S)

    def _note_motion(self, time_s: float, motion: Array) -> None:
        sudden = motion & (self._moved_s < time_s - _SUDDEN_AFTER_S)
        self._sudden_s[cv2.morphologyEx(sudden.view(np.uint8), cv2.MORPH_OPEN, _WHOLE_HEAD) > 0] = time_s
        self._moved_s[motion] = time_s

    def _take_heads(self, time_s: float, unexplained: Array) -> list[Array]:
        if np.count_nonzero(unexplained) < _MIN_HEAD_CELLS**2:
            return []
        searches = self._searches * math.exp((self._quick_s - time_s) / _RECENT_S)
        heads_xywh = []
        for x, y, width, height in _patches_xywh(unexplained):
            height = min(width, height)  # the head of somebody upright lies in the top square of their patch
            head = np.s_[y : y + height, x : x + width]
            counts = searches[head][unexplained[head]]
            if np.count_nonzero(counts < _MAX_RECENT_SEARCHES) >= max(_MIN_HEAD_CELLS**2, len(counts) / 4):
                searches[head] += 1
                heads_xywh.append(np.array([x, y, width, height]))
        if heads_xywh:
            self._searches, self._quick_s = searches, time_s
        return heads_xywh


def _without_bodies(mask: Array, faces_xywh: Array) -> Array:
    rest = mask.copy()
    for face_xywh in faces_xywh:
        rest[_cells(face_xywh, _HEAD_XYXY)] = rest[_cells(face_xywh, _TRUNK_XYXY)] = False
    return rest


def _cells(face_xywh: Array, extent_faces_xyxy: Array) -> tuple[slice, slice]:
    x, y, side, _ = face_xywh
    left, top, right, bottom = np.maximum(np.rint([x, y, x, y] + side * extent_faces_xyxy), 0).astype(int)
    return np.s_[top:bottom, left:right]


def _patches_xywh(mask: Array) -> list[Array]:
    """With their margins. Pieces whose margins meet are one patch."""
    outlines, _ = cv2.findContours(
        cv2.dilate(mask.view(np.uint8), _GAPS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return [np.array(cv2.boundingRect(outline)) for outline in outlines]
