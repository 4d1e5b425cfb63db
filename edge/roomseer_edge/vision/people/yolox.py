"""Megvii's YOLOX-Nano, of whose 80 classes two are read: people and television screens."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.bundle.networks import YOLOX
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.detections import Detections, best_of_clusters, within
from roomseer_edge.vision.grids import STRIDES, grid_cells

MIN_SCORE = 0.1
MIN_HEIGHT_PX = 20
"""In the picture. Magnified from fewer, a bottle is as good a person as any."""
_PERSON_COLUMN, _TELEVISION_COLUMN = 5, 67
_PADDING_BGR = (114, 114, 114)
_SAME_THING_OVERLAP = 0.45


@dataclass(frozen=True)
class Sightings:
    """What the network saw in a region, and how many pixels it read for that."""

    people: Detections
    televisions: Detections
    pixels: int


class Yolox:
    """Runs YOLOX on a region of a picture."""

    def __init__(self, bundle: Bundle) -> None:
        self._graph = bundle.graph(YOLOX)

    def detect(self, image_bgr: Array, region_xywh: Array, side_px: int) -> Sightings:
        """The region lies inside the picture, and its longer side is scaled to `side_px`."""
        pixels = _scaled(within(image_bgr, region_xywh), side_px)
        size_wh = pixels.shape[1::-1]
        right, below = (-length % STRIDES[-1] for length in size_wh)
        pixels = cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=_PADDING_BGR)
        rows = self._graph(images=np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32))[0][0]
        cells = grid_cells(*pixels.shape[:2])

        def decoded(column: int) -> Detections:
            scores = rows[:, 4] * rows[:, column]
            kept = np.flatnonzero(scores >= MIN_SCORE)
            strides = cells[kept, 2:]
            centres, sizes = (rows[kept, :2] + cells[kept, :2]) * strides, np.exp(rows[kept, 2:4]) * strides
            scale = region_xywh[2:] / size_wh
            boxes_xywh = np.hstack([region_xywh[:2] + (centres - sizes / 2) * scale, sizes * scale])
            found = Detections.upright(boxes_xywh, scores[kept])[
                boxes_xywh[:, 3] * len(image_bgr) >= MIN_HEIGHT_PX
            ]
            return best_of_clusters(found, _SAME_THING_OVERLAP)

        return Sightings(
            decoded(_PERSON_COLUMN), decoded(_TELEVISION_COLUMN), pixels.shape[0] * pixels.shape[1]
        )


def _scaled(image: Array, side_px: int) -> Array:
    """Halving averages every pixel, and is several times faster than averaging at an arbitrary scale."""
    while max(image.shape[:2]) >= 2 * side_px:
        image = cv2.resize(image, [math.ceil(length / 2) for length in image.shape[1::-1]])
    return cv2.resize(
        image, [max(length * side_px // max(image.shape[:2]), 1) for length in image.shape[1::-1]]
    )
