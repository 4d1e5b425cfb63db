"""Where in a frame an object might be: the square in which its colours most outweigh the frame's own."""

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.objects.measurements import COLOUR_BINS, colour_bins
from roomseer_edge.vision.masks import NO_MASKS, Masks

_SHORT_SIDE_PX = 72
_MAX_LONG_SIDE_PX = 256
_SIDES_PX = (9, 11, 13, 16, 19, 23, 28, 34, 41, 50, 60, 72)
"""From an eighth of the frame's short side to the whole of it."""
_COST_OF_A_PIXEL = 0.3
"""Without it, the largest square would always win."""
_MARGINS = (1.05, 1.3)

Square = tuple[Array, float]
"""Its centre (x, y) and its side, in the frame's pixels."""


class Search:
    """One frame, sampled on a coarse grid. This is histogram back-projection (Swain and Ballard)."""

    def __init__(self, image_bgr: Array, masks: Masks = NO_MASKS) -> None:
        size_wh = np.array(image_bgr.shape[1::-1])
        self._step_px = float(max(size_wh.min() / _SHORT_SIDE_PX, size_wh.max() / _MAX_LONG_SIDE_PX))
        grid_wh = np.ceil(size_wh / self._step_px).astype(int)
        double = cv2.resize(image_bgr, (2 * grid_wh).tolist())
        self._bins = colour_bins(cv2.resize(double, grid_wh.tolist(), interpolation=cv2.INTER_AREA))
        self._colours = (np.bincount(self._bins.ravel(), minlength=COLOUR_BINS) + 1) / self._bins.size
        self._watched = masks.watched(self._bins.shape)

    def squares(self, colours: Array) -> list[Square]:
        """The places worth a close look for an object of these colours, best first."""
        by_colour = (colours / (colours + 2 * self._colours)).astype(np.float32)
        belongs = by_colour.take(self._bins) * self._watched
        if (densest := _densest_square(belongs)) is None:
            return []
        left, top, side = densest
        # The densest square cuts off the ends of a long object; the patch of its colours does not.
        is_own = cv2.blur(belongs, (3, 3)) > _COST_OF_A_PIXEL
        _, patches, boxes, _ = cv2.connectedComponentsWithStats(is_own.astype(np.uint8))
        shares = np.bincount(patches[top : top + side, left : left + side].ravel())[1:]
        squares = [(np.array([left, top]) + side / 2, side * margin) for margin in _MARGINS]
        if shares.size:
            corner_xy, size_wh = boxes[1 + shares.argmax(), :4].reshape(2, 2)
            squares.insert(0, (corner_xy + size_wh / 2, max(float(size_wh.max()), side)))
        return [(centre_xy * self._step_px, length * self._step_px) for centre_xy, length in squares]

    def own_shares(self, centre_xy: Array, side_px: float) -> Array:
        """(COLOUR_BINS,) How much of each colour in a square is more than its surroundings would give it."""
        inner, outer = (self._square(centre_xy, side) for side in (side_px, 2 * side_px))
        inside = np.bincount(inner.ravel(), minlength=COLOUR_BINS)
        around = np.bincount(outer.ravel(), minlength=COLOUR_BINS) - inside
        expected = around * inner.size / max(outer.size - inner.size, 1)
        return np.asarray(np.clip(1 - expected / np.maximum(inside, 1), 0, 1), np.float32)

    def _square(self, centre_xy: Array, side_px: float) -> Array:
        corners_xy = np.add.outer([-side_px / 2, side_px / 2], centre_xy) / self._step_px
        (left, top), (right, bottom) = corners_xy.round().clip(0).astype(int)
        return self._bins[top:bottom, left:right]


def _densest_square(belongs: Array) -> tuple[int, int, int] | None:
    """Its left, top and side."""
    sums = cv2.integral(belongs, sdepth=cv2.CV_32F)
    best_gain, best = 0.0, None
    for side in (side for side in _SIDES_PX if side < min(sums.shape)):
        rows = sums[side:] - sums[:-side]
        _, most, _, (left, top) = cv2.minMaxLoc(rows[:, side:] - rows[:, :-side])
        if (gain := most - _COST_OF_A_PIXEL * side**2) > best_gain:
            best_gain, best = gain, (left, top, side)
    return best
