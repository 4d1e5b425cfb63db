"""What the upper layers read from the small picture: shares, shapes, colour, edges and texture."""

import math

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.background import Changes

HABITUATION_S = 20.0
_SKIN_YCRCB = (np.array([30, 137, 77], np.uint8), np.array([255, 173, 127], np.uint8))
_GREY_LEVELS = 16


def picture_shares(changes: Changes, faces_xywh: Array) -> Array:
    """Of motion, foreground, skin and faces. Skin must differ from the room, as wood has its colour."""
    skin = cv2.inRange(cv2.cvtColor(changes.picture, cv2.COLOR_BGR2YCrCb), *_SKIN_YCRCB) > 0
    masks = changes.motion, changes.foreground, skin & changes.changed
    return np.array(
        [*(np.count_nonzero(mask) / mask.size for mask in masks), faces_xywh[:, 2] @ faces_xywh[:, 3]]
    )


def spread(mask: Array) -> tuple[float, float, float, float]:
    """A mask's size, height in the frame, width and tallness, each as a share of the frame."""
    moments = cv2.moments(mask.view(np.uint8))
    if not (area := moments["m00"]):
        return 0.0, 0.5, 0.0, 0.0
    height, width = mask.shape
    across, down = (math.sqrt(max(moments[name], 0) / area) for name in ("mu20", "mu02"))
    return math.sqrt(area / mask.size), moments["m01"] / area / height, across / width, down / height


class Look:
    """How colour, edges and texture differ from their recent average, which means the same in any room."""

    def __init__(self) -> None:
        self._usual: Array | None = None

    def update(self, picture_bgr: Array, elapsed_s: float) -> Array:
        hue, saturation, value = cv2.split(cv2.cvtColor(picture_bgr[::2, ::2], cv2.COLOR_BGR2HSV))
        colour = [
            _histogram(hue // 30, saturation / 255, 6),
            _histogram(value // 64, np.ones(value.shape), 4),
        ]
        look = np.sqrt(np.concatenate([*colour, _edge_directions(value), _texture(value)]))
        usual = look if self._usual is None else self._usual
        self._usual = usual + (look - usual) * min(elapsed_s / HABITUATION_S, 1)
        return np.asarray(10 * (look - usual), np.float32)


def _histogram(bins: Array, weights: Array, count: int) -> Array:
    return np.bincount(bins.ravel(), weights.ravel(), count) / bins.size


def _edge_directions(grey: Array) -> Array:
    strength, angle_rad = cv2.cartToPolar(
        cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    )
    return _histogram(np.rint(angle_rad * 4 / np.pi).astype(int) % 4, strength / 255, 4)


def _texture(grey: Array) -> Array:
    """The contrast and homogeneity of the grey-level co-occurrence matrices, across and down."""
    levels = (grey // (256 // _GREY_LEVELS)).astype(np.float32)
    squares = [np.diff(levels, axis=axis, append=np.take(levels, [-1], axis)) ** 2 for axis in (0, 1)]
    return np.array([(square.mean() / _GREY_LEVELS, (1 / (1 + square)).mean()) for square in squares]).ravel()
