"""Whether something hides most of the view.

What lies on a lens is out of focus, so it leaves one large, solid patch without edges. So may a bare wall,
or a room whose lights are off. Those still resemble the room as it was, and a cover does not.
"""

import math
from typing import Literal

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array

DARK_LEVELS = 40
EDGE_LEVELS = 0.8
MIN_BLANK_SHARE = 0.58
"""A cover's own edge is not blank, so this is one over about two thirds of the view."""
MIN_SOLIDITY = 0.85
"""Of the patch's convex hull. A wall is broken up by whatever stands before it."""
HYSTERESIS = 0.9
MEMORY_S = 60.0
"""Long beside the moment that it takes to put a cover on."""
SAME_LEVELS, SAME_SHARE, SAME_CORRELATION = 4.0, 1 / 3, 0.7
TRACE_CORRELATION = 0.2
"""Of edges that are too faint to see one by one."""
CONTRAST = 1.5
"""A ratio of brightness that counts as a difference."""
MIN_LIT_SHARE = 0.02
"""Less may be the slit of a door, which leaves a room pitch black."""
_NARROWEST_PATCH = np.ones((9, 9), np.uint8)

View = Literal["clear", "covered", "mostly dark"]


class Cover:
    """Judges the view about once a second, and remembers how the room looks while that is clear."""

    def __init__(self) -> None:
        self.view: View = "clear"
        self._room: Array | None = None
        self._checked_s = -math.inf

    def update(self, small: Array, watched: Array, time_s: float) -> None:
        """`small` is the frame from `shrink`, and `watched` is true where that is not masked."""
        size_wh = max(small.shape[1] // 2, 1), max(small.shape[0] // 2, 1)
        picture = cv2.resize(small, size_wh)
        watched = cv2.resize(watched.view(np.uint8), size_wh, interpolation=cv2.INTER_NEAREST) > 0
        if self._room is not None and self._room.shape != picture.shape:
            self._room = None
        elapsed_s, self._checked_s = min(time_s - self._checked_s, MEMORY_S / 10), time_s
        self.view = self._judge(picture, watched)
        if self.view == "clear" and self._room is None:
            self._room = picture
        elif self.view == "clear" and self._room is not None:
            cv2.accumulateWeighted(picture, self._room, elapsed_s / MEMORY_S)

    def _judge(self, picture: Array, watched: Array) -> View:
        leniency = 1 if self.view == "clear" else HYSTERESIS
        # Masks may leave little but a wall. Until the room is known, they count against a cover.
        least = leniency * MIN_BLANK_SHARE * (watched.size if self._room is None else watched.sum())
        blank = cv2.blur(np.abs(_edges(picture)), (3, 3)) < EDGE_LEVELS
        if np.count_nonzero(blank & watched) <= least:
            return "clear"
        patch, hull = (mask & watched for mask in _largest_patch(blank | ~watched))
        if patch.sum() <= max(least, leniency * MIN_SOLIDITY * hull.sum()):
            return "clear"
        is_room = self._room is not None and _resembles(picture, self._room, patch)
        if (patch_levels := picture[patch].mean()) >= DARK_LEVELS:
            return "clear" if is_room else "covered"
        beside = watched & (cv2.dilate(hull.view(np.uint8), _NARROWEST_PATCH) == 0)
        if self._room is not None and not is_room and _is_still_lit(picture, self._room, beside):
            return "covered"
        rest = picture[watched & ~patch]
        return "mostly dark" if rest.size and rest.mean() >= CONTRAST * patch_levels else "clear"


def _resembles(picture: Array, room: Array, where: Array) -> bool:
    """With somebody gone from before it, in another light, or in hardly any."""
    is_same = np.abs(picture[where] - room[where]).max(axis=1) < SAME_LEVELS
    return bool(
        is_same.mean() >= SAME_SHARE
        or _correlation(_grey(picture)[where], _grey(room)[where]) > SAME_CORRELATION
        or _correlation(_edges(picture)[where], _edges(room)[where]) > TRACE_CORRELATION
    )


def _is_still_lit(picture: Array, room: Array, where: Array) -> bool:
    """Whether this part shows that the lights are on. A window would stay bright without them."""
    if where.mean() < MIN_LIT_SHARE:
        return False
    now, before = _grey(picture)[where], _grey(room)[where]
    is_dimmed, is_window = CONTRAST * now.mean() < before.mean(), before.mean() > CONTRAST * room.mean()
    return not (is_dimmed or is_window) and _correlation(now, before) > SAME_CORRELATION


def _largest_patch(blank: Array) -> tuple[Array, Array]:
    """And its convex hull."""
    wide = cv2.morphologyEx(blank.view(np.uint8), cv2.MORPH_OPEN, _NARROWEST_PATCH)
    outlines, _ = cv2.findContours(wide, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    patch, hull = np.zeros_like(wide), np.zeros_like(wide)
    if outlines:
        outline = max(outlines, key=cv2.contourArea)
        cv2.fillPoly(patch, [outline], (1,))
        cv2.fillPoly(hull, [cv2.convexHull(outline)], (1,))
    return (patch > 0) & (wide > 0), hull > 0


def _grey(picture: Array) -> Array:
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)


def _edges(picture: Array) -> Array:
    grey = _grey(picture)
    return cv2.subtract(grey, cv2.blur(grey, (3, 3)))


def _correlation(a: Array, b: Array) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))
