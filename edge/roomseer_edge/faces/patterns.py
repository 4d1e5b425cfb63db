"""The cascade's features: planes that hold, at each pixel, an 8-bit code for the pattern around it.

Every bit is a comparison, so codes ignore the lighting, and patterns that are alike differ in few bits.
"""

from collections.abc import Iterable

import cv2
import numpy as np

from roomseer_edge.arrays import Array

FEATURES = "local-patterns-1"
WINDOW = 24
"""The side of the window that the cascade judges."""

_RING_BLOCKS_WH = ((1, 1), (2, 2), (3, 3), (4, 2))
_SLOPE_BLOCKS = (1, 2)
_RING_YX = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))
_SURROUND = (13, 13)
_UNIT_CONTRAST = 32
"""What the mean deviation from the surround becomes in a normalised picture."""
_STEEP = 24
_TONE_STEPS = (92, 116, 140, 164)
_ROUGHNESS_STEPS = (6, 11, 18, 28)
_TONE_BITS = (2 ** np.digitize(np.arange(256), _TONE_STEPS) - 1).astype(np.uint8)
_ROUGHNESS_BITS = (2 ** np.digitize(np.arange(256), _ROUGHNESS_STEPS) - 1).astype(np.uint8) << 4

_REACHES_WH = (*_RING_BLOCKS_WH, *((block, block) for block in _SLOPE_BLOCKS), (1, 1))
PLANES = len(_REACHES_WH)
SITES_PYX = np.array(
    [
        (plane, y, x)
        for plane, (width, height) in enumerate(_REACHES_WH)
        for y in range(height + 1, WINDOW - height)
        for x in range(width + 1, WINDOW - width)
    ]
)
"""The plane, row and column of each code that a window offers."""


def pattern_planes(grey: Array) -> Array:
    """(PLANES, height, width) uint8, from (height, width) uint8."""
    planes = np.zeros((PLANES, *grey.shape), np.uint8)
    normalised = normalise_lighting(grey)
    for plane, block_wh in zip(planes, _RING_BLOCKS_WH, strict=False):
        _write_rings(plane, grey, block_wh)
    for plane, block in zip(planes[len(_RING_BLOCKS_WH) :], _SLOPE_BLOCKS, strict=False):
        _write_slopes(plane, normalised, block)
    planes[-1] = _tone_and_roughness(normalised)
    return planes


def normalise_lighting(grey: Array) -> Array:
    """Each pixel against the mean and the contrast of its surround, as uint8 about 128."""
    detail = cv2.subtract(grey, cv2.blur(grey, _SURROUND), dtype=cv2.CV_16S)
    contrast = cv2.blur(np.abs(detail) * 8, _SURROUND) + 12  # the floor keeps noise from becoming texture
    return cv2.convertScaleAbs(
        np.maximum(cv2.divide(detail, contrast, scale=8 * _UNIT_CONTRAST), -128), beta=128
    )


def window_codes(planes: Array, corners_yx: Array) -> Array:
    """(sites, windows): all the codes of the windows with these top left corners."""
    sites = np.ravel_multi_index(tuple(SITES_PYX.T), planes.shape)
    corners = corners_yx @ [planes.shape[2], 1]
    return planes.take(sites[:, None] + corners)


def _write_rings(plane: Array, grey: Array, block_wh: tuple[int, int]) -> None:
    """Which of eight blocks are brighter than the block in their midst."""
    means = cv2.blur(grey, block_wh)
    centre = _shifted(means, block_wh)
    _pack(_shifted(plane, block_wh), (_shifted(means, block_wh, *step) > centre for step in _RING_YX))


def _write_slopes(plane: Array, normalised: Array, block: int) -> None:
    """In which of eight directions the picture brightens steeply."""
    reach = (block, block)
    means = cv2.blur(normalised, reach)
    raised = np.minimum(means, 255 - _STEEP) + _STEEP
    bits = (_shifted(means, reach, y, x) > _shifted(raised, reach, -y, -x) for y, x in _RING_YX)
    _pack(_shifted(plane, reach), bits)


def _tone_and_roughness(normalised: Array) -> Array:
    means = cv2.blur(normalised, (3, 3))
    roughness = cv2.blur(cv2.absdiff(normalised, means), (3, 3))
    return cv2.bitwise_or(cv2.LUT(means, _TONE_BITS), cv2.LUT(roughness, _ROUGHNESS_BITS))


def _shifted(image: Array, reach_wh: tuple[int, int], y: int = 0, x: int = 0) -> Array:
    """A view of the pixels at least one reach from the edge, moved by (y, x) reaches."""
    (height, width), (across, down) = image.shape, reach_wh
    return image[down * (1 + y) : height - down * (1 - y), across * (1 + x) : width - across * (1 - x)]


def _pack(target: Array, bits: Iterable[Array]) -> None:
    codes = np.zeros(target.shape, np.uint8)
    for bit in bits:
        codes += codes
        codes += bit.view(np.uint8)
    target[:] = codes
