"""Whether something hides most of the view.

What lies on a lens is out of focus, so it leaves one large, solid patch without edges. So may a bare wall,
or a room whose lights are off. Those still show a trace of the room, and a cover does not.
"""

import math
from collections import deque
from typing import Literal, NamedTuple

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array

DARK_LEVELS = 40
MAX_BLACK_LEVELS, MAX_BLACK_TINT = 80, 0.2
"""A high gain turns black into a grey: up to this bright, with channels that differ by up to this share."""
EDGE_LEVELS = 0.8
RIM_PX = 3
"""A cover's blurred rim hides the room too, though it is not blank."""
MIN_HIDDEN_SHARE = 0.6
MIN_SOLIDITY = 0.85
"""Of the patch's convex hull. A wall is broken up by whatever stands before it."""
HYSTERESIS = 0.9
MEMORY_S = 60.0
"""Long beside the moment that it takes to put a cover on."""
SAME_LEVELS, SAME_SHARE, SAME_CORRELATION = 4.0, 1 / 3, 0.7
TRACE_CORRELATION = 0.2
"""Of edges that are too faint to see one by one."""
TRACE_LEVELS, TRACE_PICTURES = 0.05, 30
"""The strength of such edges where they stay from one picture to the next, and how many are averaged."""
CONTRAST = 1.5
"""A ratio of brightness that counts as a difference."""
MIN_LIT_SHARE = 0.02
"""Less may be the slit of a door, which leaves a room pitch black."""
_RIM = np.ones((2 * RIM_PX + 1, 2 * RIM_PX + 1), np.uint8)
_NARROWEST_PATCH = np.ones((9, 9), np.uint8)

View = Literal["clear", "covered", "mostly dark"]


class _Patch(NamedTuple):
    """Masks of a part of the view that has no edges, and of what lies clear of its hull."""

    blank: Array
    beside: Array


class _Spill:
    """The faint edges that a doorway's or a window's light leaves in a dark room, and not in a cover."""

    def __init__(self) -> None:
        self._edges: Array | None = None
        self._products: deque[float] = deque(maxlen=TRACE_PICTURES)

    def add(self, picture: Array, patch: _Patch) -> None:
        previous, self._edges = self._edges, _edges(picture)
        inside = patch.blank & ~_with_rim(~patch.blank)
        if previous is not None and inside.any() and _is_lit_beside(picture, patch):
            # Noise differs from one picture to the next, and so cancels in the product.
            self._products.append((previous * self._edges)[inside].mean())
        else:
            self._products.clear()

    @property
    def is_missing(self) -> bool:
        """Whether there is a light, and no sign of it in the patch."""
        return bool(self._products and np.mean(self._products) < TRACE_LEVELS**2)


class Cover:
    """Judges the view about once a second, and remembers how the room looks while that is clear."""

    def __init__(self) -> None:
        self.view: View = "clear"
        self._room: Array | None = None
        self._spill = _Spill()
        self._size_wh = (0, 0)
        self._checked_s = -math.inf

    def update(self, small: Array, watched: Array, time_s: float) -> None:
        """`small` is the frame from `shrink`, and `watched` is true where that is not masked."""
        size_wh = max(small.shape[1] // 2, 1), max(small.shape[0] // 2, 1)
        picture = cv2.resize(small, size_wh)
        watched = cv2.resize(watched.view(np.uint8), size_wh, interpolation=cv2.INTER_NEAREST) > 0
        if size_wh != self._size_wh:
            self._size_wh, self._room, self._spill = size_wh, None, _Spill()
        elapsed_s, self._checked_s = min(time_s - self._checked_s, MEMORY_S / 10), time_s
        patch = self._hiding_patch(picture, watched)
        if patch and is_dark(picture[patch.blank].mean(axis=0)):
            self._spill.add(picture, patch)
            self.view = self._judge_dark(picture, patch, watched)
            # Not remembered even if clear: in twilight, a dark cover would be learned as part of the room.
            return
        self._spill = _Spill()
        self.view = "covered" if patch and not self._is_room(picture, patch) else "clear"
        if self.view == "clear":
            self._remember(picture, elapsed_s)

    def _remember(self, picture: Array, elapsed_s: float) -> None:
        if self._room is None:
            self._room = picture.copy()
        else:
            cv2.accumulateWeighted(picture, self._room, elapsed_s / MEMORY_S)

    def _hiding_patch(self, picture: Array, watched: Array) -> _Patch | None:
        """The largest patch without edges, if it is large and solid enough to be a cover."""
        leniency = 1 if self.view == "clear" else HYSTERESIS
        # Masks may leave little but a wall. Until the room is known, they count against a cover.
        least = leniency * MIN_HIDDEN_SHARE * (watched.size if self._room is None else watched.sum())
        is_blank = cv2.blur(np.abs(_edges(picture)), (3, 3)) < EDGE_LEVELS
        blank, hull = (mask & watched for mask in _largest_patch(is_blank | ~watched))
        if (_with_rim(blank) & watched).sum() <= least or blank.sum() <= leniency * MIN_SOLIDITY * hull.sum():
            return None
        return _Patch(blank, beside=watched & (cv2.dilate(hull.view(np.uint8), _NARROWEST_PATCH) == 0))

    def _is_room(self, picture: Array, patch: _Patch) -> bool:
        return self._room is not None and _resembles(picture, self._room, patch.blank)

    def _judge_dark(self, picture: Array, patch: _Patch, watched: Array) -> View:
        is_lit_as_before = self._room is not None and _is_still_lit(picture, self._room, patch.beside)
        if (is_lit_as_before or self._spill.is_missing) and not self._is_room(picture, patch):
            return "covered"
        rest = picture[watched & ~patch.blank]
        stands_out = rest.size and rest.mean() >= CONTRAST * picture[patch.blank].mean()
        return "mostly dark" if stands_out else "clear"


def is_dark(colour_bgr: Array) -> bool:
    """Whether an unlit room may have this mean colour."""
    levels = colour_bgr.mean()
    is_grey = np.ptp(colour_bgr) < MAX_BLACK_TINT * levels
    return bool(levels < (MAX_BLACK_LEVELS if is_grey else DARK_LEVELS))


def _resembles(picture: Array, room: Array, where: Array) -> bool:
    """With somebody gone from before it, in another light, or in hardly any."""
    is_same = np.abs(picture[where] - room[where]).max(axis=1) < SAME_LEVELS
    return bool(
        is_same.mean() >= SAME_SHARE
        or _correlation(_grey(picture)[where], _grey(room)[where]) > SAME_CORRELATION
        or _correlation(_edges(picture)[where], _edges(room)[where]) > TRACE_CORRELATION
    )


def _is_lit_beside(picture: Array, patch: _Patch) -> bool:
    if patch.beside.mean() < MIN_LIT_SHARE:
        return False
    return bool(picture[patch.beside].mean() - picture[patch.blank].mean() >= DARK_LEVELS)


def _is_still_lit(picture: Array, room: Array, where: Array) -> bool:
    """Whether this part shows that the lights are on. A window would stay bright without them."""
    if where.mean() < MIN_LIT_SHARE:
        return False
    now, before = _grey(picture)[where], _grey(room)[where]
    is_dimmed, is_window = CONTRAST * now.mean() < before.mean(), before.mean() > CONTRAST * room.mean()
    return not (is_dimmed or is_window) and _correlation(now, before) > SAME_CORRELATION


def _with_rim(mask: Array) -> Array:
    return cv2.dilate(mask.view(np.uint8), _RIM) > 0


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
