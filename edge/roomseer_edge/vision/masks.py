"""Privacy masks blank pixels. Ignore masks leave them, but nothing there counts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from roomseer_edge.config.device import Config
from roomseer_edge.config.regions import Polygon, contains, covered_pixels
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame

_BLUR_REACH = np.ones((5, 5), np.uint8)


@dataclass(frozen=True)
class Masks:
    """The regions of the picture that are blanked, and those that are ignored."""

    privacy: tuple[Polygon, ...] = ()
    ignore: tuple[Polygon, ...] = ()

    @classmethod
    def of(cls, config: Config) -> "Masks":
        return cls(tuple(config.privacy_masks.values()), tuple(config.ignore_masks.values()))

    def blanked(self, frame: Frame) -> Frame:
        if not self.privacy:
            return frame
        overview = None if frame.overview is None else self.blanked_image(frame.overview)
        return replace(frame, image=self.blanked_image(frame.image), overview=overview)

    def blanked_image(self, image: Array) -> Array:
        return cv2.copyTo(image, _uncovered(self.privacy, image.shape), np.zeros(image.shape, image.dtype))

    def watched(self, shape_hw: tuple[int, ...]) -> Array:
        """True where a small, blurred picture shows nothing of either kind of mask."""
        return _watched(self.privacy + self.ignore, shape_hw[:2])

    def hides(self, point_xy: Iterable[float]) -> bool:
        return any(contains(polygon, point_xy) for polygon in self.privacy + self.ignore)


NO_MASKS = Masks()


@lru_cache(maxsize=4)
def _uncovered(polygons: tuple[Polygon, ...], shape_hw: tuple[int, ...]) -> Array:
    return (~covered_pixels(polygons, shape_hw)).view(np.uint8)


@lru_cache(maxsize=4)
def _watched(polygons: tuple[Polygon, ...], shape_hw: tuple[int, ...]) -> Array:
    return cv2.erode(_uncovered(polygons, shape_hw), _BLUR_REACH) > 0
