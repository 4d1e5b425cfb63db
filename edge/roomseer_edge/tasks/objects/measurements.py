"""What is measured at a pixel: its colour, and the gradient's magnitude and the Laplacian of a Gaussian.

All are taken from the logarithm of the light, so that only the brightness changes with the exposure, and none
changes when the picture turns. Together they name one bin of a joint histogram.
"""

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array

FEATURES = "receptive-fields-1"
WINDOW_PX = 64

_BLACK_LEVEL = 16
"""Added before the logarithm, which would otherwise magnify the noise of dark pixels."""
_SIGMA_PX = 0.8


def _either_side(*edges: float) -> Array:
    return np.array([*(-edge for edge in reversed(edges)), *edges], np.float32)


_CHROMA_EDGES = _either_side(0.05, 0.15, 0.3, 0.5, 0.75, 1.05, 1.4, 1.8)
_BRIGHTNESS_EDGES = np.array([4.2, 4.6, 5.0, 5.3], np.float32)
_MAGNITUDE_EDGES = np.array([0.02, 0.05, 0.12], np.float32)
_LAPLACIAN_EDGES = _either_side(0.015, 0.06)

COLOUR_BINS = (len(_CHROMA_EDGES) + 1) ** 2 * (len(_BRIGHTNESS_EDGES) + 1)
SHAPE_BINS = (len(_MAGNITUDE_EDGES) + 1) * (len(_LAPLACIAN_EDGES) + 1)
BINS = COLOUR_BINS * SHAPE_BINS


def _salience() -> Array:
    from_grey = np.abs(np.arange(len(_CHROMA_EDGES) + 1) - len(_CHROMA_EDGES) // 2)
    by_chroma = np.interp(np.maximum.outer(from_grey, from_grey), [0, 1, 2, 3], [0.15, 0.35, 0.7, 1.0])
    by_shape = np.repeat([0.4, 0.7, 1.0, 1.0], len(_LAPLACIAN_EDGES) + 1)
    return np.outer(by_chroma.repeat(len(_BRIGHTNESS_EDGES) + 1), by_shape).ravel().astype(np.float32)


SALIENCE = _salience()
"""(BINS,) How much a bin says about an object. Rooms are full of what is grey and smooth."""


def window(image_bgr: Array, centre_xy: Array, side_px: float) -> Array:
    """A square of the picture at `WINDOW_PX`. What lies beyond the picture's edge is black."""
    step = side_px / (2 * WINDOW_PX)
    left, top = centre_xy - side_px / 2 + (step - 1) / 2
    to_picture = np.array([[step, 0, left], [0, step, top]])
    # Twice the size and then averaged: it costs the same whatever the square's size.
    double = cv2.warpAffine(
        image_bgr, to_picture, (2 * WINDOW_PX,) * 2, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    return cv2.resize(double, (WINDOW_PX,) * 2, interpolation=cv2.INTER_AREA)


def colour_bins(image_bgr: Array) -> Array:
    """(height, width) Each pixel's bin by colour alone, which is its full bin // `SHAPE_BINS`."""
    blue, green, red = cv2.split(np.log(image_bgr.astype(np.float32) + _BLACK_LEVEL))
    return _binned(
        np.zeros(red.shape, np.int32),
        (red - green, _CHROMA_EDGES),
        ((red + green) / 2 - blue, _CHROMA_EDGES),
        ((red + green + blue) / 3, _BRIGHTNESS_EDGES),
    )


def measure(window_bgr: Array) -> Array:
    """(height, width) Each pixel's bin."""
    pixels = window_bgr.astype(np.float32)
    log_grey = np.log(cv2.transform(pixels, np.full((1, 3), 1 / 3)) + _BLACK_LEVEL)
    smooth = cv2.GaussianBlur(log_grey, (0, 0), _SIGMA_PX)
    magnitude = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)) / 8
    return _binned(
        colour_bins(cv2.GaussianBlur(pixels, (0, 0), _SIGMA_PX)),
        (magnitude, _MAGNITUDE_EDGES),
        (cv2.Laplacian(smooth, -1), _LAPLACIAN_EDGES),
    )


def histogram(bins: Array) -> Array:
    """(BINS,)"""
    return np.bincount(bins.ravel(), minlength=BINS).astype(np.float32)


def _binned(bins: Array, *values_and_edges: tuple[Array, Array]) -> Array:
    for values, edges in values_and_edges:
        # With so few edges, comparing with each is several times faster than a binary search.
        bins = bins * (len(edges) + 1) + (values > edges[:, None, None]).sum(axis=0, dtype=np.uint8)
    return bins
