"""Cutting a turned and scaled rectangle out of a picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array


@dataclass(frozen=True)
class Crop:
    """A turned and scaled rectangle of a picture."""

    centre_xy: Array
    size_wh: tuple[int, int]
    """Of the result."""
    step_px: float
    """The picture's pixels for each pixel of the result."""
    roll_rad: float = 0.0
    """A face tilted clockwise by this much comes out upright."""
    max_fineness: int = 4
    """Samples along each side of a pixel of the result. Fewer are faster and grainier."""

    @classmethod
    def square(cls, centre_xy: Array, side_px: float, size: int, roll_rad: float = 0.0) -> "Crop":
        return cls(centre_xy, (size, size), side_px / size, roll_rad)

    @classmethod
    def rough_square(cls, centre_xy: Array, side_px: float, size: int) -> "Crop":
        """For what is cut many times a second."""
        return cls(centre_xy, (size, size), side_px / size, max_fineness=2)

    def to_picture(self, points_xy: Array) -> Array:
        return np.asarray((points_xy - np.divide(self.size_wh, 2)) @ self._axes().T + self.centre_xy)

    def cut(self, image: Array, border: int = cv2.BORDER_REPLICATE) -> Array:
        if image.shape[2:] != (3,):
            return self._warp(image, None, border)
        # OpenCV warps four channels in under half the time of three.
        return cv2.cvtColor(self._warp(image, cv2.COLOR_BGR2BGRA, border), cv2.COLOR_BGRA2BGR)

    def cut_grey(self, image_bgr: Array) -> Array:
        return self._warp(image_bgr, cv2.COLOR_BGR2GRAY, cv2.BORDER_REPLICATE)

    def _warp(self, image: Array, conversion: int | None, border: int) -> Array:
        """Only the pixels that are read are converted."""
        # Bilinear sampling aliases when it shrinks much, so sample finely and then average.
        fineness = max(1, min(round(self.step_px), self.max_fineness))
        width, height = self.size_wh
        cos, sin = (self.step_px / fineness * turn(self.roll_rad) for turn in (math.cos, math.sin))
        across, down = (1 - width * fineness) / 2, (1 - height * fineness) / 2  # to the first sample
        x, y = self.centre_xy.tolist()
        columns = _span(x, abs(cos * across) + abs(sin * down), image.shape[1])
        rows = _span(y, abs(sin * across) + abs(cos * down), image.shape[0])
        matrix = np.array(
            [
                [cos, -sin, x - 0.5 - columns.start + cos * across - sin * down],
                [sin, cos, y - 0.5 - rows.start + sin * across + cos * down],
            ]
        )
        pixels = (
            image[rows, columns] if conversion is None else cv2.cvtColor(image[rows, columns], conversion)
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(pixels, matrix, (width * fineness, height * fineness), None, flags, border)
        return cv2.resize(pixels, self.size_wh, interpolation=cv2.INTER_AREA) if fineness > 1 else pixels

    def _axes(self) -> Array:
        cos, sin = math.cos(self.roll_rad), math.sin(self.roll_rad)
        return np.multiply(self.step_px, [[cos, -sin], [sin, cos]])


def _span(centre_px: float, reach_px: float, length_px: int) -> slice:
    """The pixels that samples within reach can read, or else the nearest one."""
    start = min(max(math.floor(centre_px - reach_px) - 1, 0), length_px - 1)
    return slice(start, max(math.ceil(centre_px + reach_px) + 1, start + 1))
