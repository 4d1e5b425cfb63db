"""Parts of the picture, from (0, 0) at its top left to (1, 1) at its bottom right."""

from collections.abc import Iterable
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import BeforeValidator

from roomseer_edge.core.arrays import Array

Polygon = tuple[tuple[float, float], ...]
_REMEDY = "Write [left, top, right, bottom] or [[x, y], [x, y], [x, y], ...], with every number from 0 to 1"


def _polygon(written: Any) -> Polygon:
    try:
        numbers = np.array(written, float)
    except (ValueError, TypeError):
        raise ValueError(f"is not a region. {_REMEDY}") from None
    if not ((numbers >= 0) & (numbers <= 1)).all():
        raise ValueError(f"lies outside the picture. {_REMEDY}")
    if numbers.shape == (4,):
        left, top, right, bottom = numbers
        if right <= left or bottom <= top:
            raise ValueError(f"does not end to the right of and below its start. {_REMEDY}")
        numbers = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    if numbers.ndim != 2 or numbers.shape[1] != 2 or len(numbers) < 3:
        raise ValueError(f"is not a region. {_REMEDY}")
    if _crosses_itself(numbers):
        raise ValueError("has sides that cross. List the corners in order round the region")
    if not cv2.contourArea(numbers.astype(np.float32)):
        raise ValueError(f"has no area. {_REMEDY}")
    return tuple((x, y) for x, y in numbers.tolist())


def _crosses_itself(corners_xy: Array) -> bool:
    """Corners listed in reading order make a bow tie, which would leave half of a privacy mask open."""
    sides_xy = np.roll(corners_xy, -1, axis=0) - corners_xy
    offsets_xy = corners_xy[None] - corners_xy[:, None]
    turns = sides_xy[:, None, 0] * offsets_xy[..., 1] - sides_xy[:, None, 1] * offsets_xy[..., 0]
    straddles = turns * np.roll(turns, -1, axis=1) < -1e-12
    return bool((straddles & straddles.T).any())


Region = Annotated[Polygon, BeforeValidator(_polygon)]


def contains(polygon: Polygon, point_xy: Iterable[float]) -> bool:
    x, y = np.clip(list(point_xy), 0, 1).tolist()
    return cv2.pointPolygonTest(np.array(polygon, np.float32), (x, y), measureDist=False) >= 0


def covered_pixels(polygons: Iterable[Polygon], shape_hw: tuple[int, ...]) -> Array:
    """True for every pixel that a polygon touches, and so for a few that it nearly does."""
    mask = np.zeros(shape_hw[:2], np.uint8)
    for polygon in polygons:  # one at a time, since OpenCV leaves the overlap of two unfilled
        cv2.fillPoly(mask, [np.floor(np.array(polygon) * mask.shape[::-1]).astype(np.int32)], [1])
    return cv2.dilate(mask, np.ones((3, 3), np.uint8)) > 0
