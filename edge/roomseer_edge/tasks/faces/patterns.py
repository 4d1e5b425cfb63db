"""The cascade's features: planes that hold, at each pixel, an 8-bit code for the pattern around it.

Every bit is a comparison, so codes ignore the lighting, and patterns that are alike differ in few bits.
"""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from roomseer_edge.core.arrays import Array

FEATURES = "local-patterns-2"
WINDOW = 24
"""The side of the window that the cascade judges."""
CONTEXT = 13
"""A window's codes depend on no pixel that is further from it than this."""

_RING_YX = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
_TURN_BLOCKS = (1, 2, 4)
_SHADE_BLOCK = 3
_EDGE_STEPS = (12, 22, 36, 56)
_SURROUND = (13, 13)
_UNIT_CONTRAST = 32
"""What the mean deviation from the surround becomes in a normalised picture."""

_REACHES = (1, *_TURN_BLOCKS, _SHADE_BLOCK, 2)
SITES_PYX = np.array(
    [
        (plane, y, x)
        for plane, reach in enumerate(_REACHES)
        for y, x in product(range(reach + 1, WINDOW - reach), repeat=2)
    ]
)
"""The plane, row and column of each code that a window offers."""


def pattern_planes(grey: Array) -> Array:
    """(planes, height, width) uint8, from grey pixels. Codes that reach past the edge mean nothing."""
    normalised = normalise_lighting(grey)
    planes = np.empty((len(_REACHES), *grey.shape), np.uint8)  # stacking would hold each plane twice
    planes[0] = _census(grey)
    for plane, block in enumerate(_TURN_BLOCKS, 1):
        planes[plane] = _turns(grey, block)
    planes[-2] = _shade(normalised)
    planes[-1] = _edges(normalised)
    return planes


def normalise_lighting(grey: Array) -> Array:
    """Each pixel against the mean and the contrast of its surround, as uint8 about 128."""
    detail = cv2.subtract(grey, cv2.blur(grey, _SURROUND), dtype=cv2.CV_16S)
    contrast = cv2.blur(np.abs(detail) * 8, _SURROUND) + 12  # the floor keeps noise from becoming texture
    ratio = cv2.divide(detail, contrast, scale=8 * _UNIT_CONTRAST)
    return np.clip(ratio + 128, 0, 255).astype(np.uint8)


def window_codes(planes: Array, corners_yx: Array) -> Array:
    """(sites, windows): all the codes of the windows with these top left corners."""
    (tops, lefts), (plane, y, x) = corners_yx.T, SITES_PYX.T
    windows = sliding_window_view(planes, (WINDOW, WINDOW), axis=(1, 2))[:, tops, lefts]
    return np.asarray(windows[plane, :, y, x])


def _census(grey: Array) -> Array:
    """Which of a pixel's neighbours are brighter than it: the local binary pattern."""
    return _pack(neighbour > grey for neighbour in _ring(grey, 1))


def _turns(grey: Array, block: int) -> Array:
    """Going round a ring of blocks, which are brighter than the one before."""
    ring = _ring(grey, block)
    return _pack(ring[index] > ring[index - 1] for index in range(len(ring)))


def _shade(normalised: Array) -> Array:
    """Which of a ring of blocks are brighter than their wide surround."""
    return _pack(block > 128 for block in _ring(normalised, _SHADE_BLOCK))


def _edges(normalised: Array) -> Array:
    """How strong the upright and the level edges are. This alone tells a smooth cheek from a texture."""
    _, above, _, right, _, below, _, left = _ring(normalised, 1)
    strengths = (cv2.blur(cv2.absdiff(*pair), (3, 3)) for pair in ((left, right), (above, below)))
    return _pack(strength > step for strength in strengths for step in _EDGE_STEPS)


def _ring(image: Array, block: int) -> list[Array]:
    """For each pixel, the means of the eight blocks round the block that it is in the middle of.

    Rows run on into each other, which keeps the views contiguous and comparing them several times faster.
    """
    means = image if block == 1 else cv2.blur(image, (block, block))
    across, down = block, block * image.shape[1]
    spare = np.zeros(across + down, np.uint8)
    flat = np.concatenate([spare, means.ravel(), spare])
    starts = (len(spare) + y * down + x * across for y, x in _RING_YX)
    return [flat[start : start + image.size].reshape(image.shape) for start in starts]


def _pack(bits: Iterator[Array]) -> Array:
    """Each bit is made only when its turn comes, so that two pictures are held rather than eight."""
    codes = next(bits).view(np.uint8)
    for bit in bits:
        codes += codes
        codes += bit.view(np.uint8)
    return codes
