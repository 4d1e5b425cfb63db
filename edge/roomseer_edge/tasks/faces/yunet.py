"""Shiqi Yu's YuNet: a quarter of BlazeFace's cost for each face, and at home with small and turned ones."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from roomseer_edge.bundle.networks import YUNET
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.crops import Crop
from roomseer_edge.vision.detections import Detections, centres_xy, distinct, log_odds, sigmoid, squares_xywh
from roomseer_edge.vision.grids import STRIDES, grid_cells

_THRESHOLD, _MIN_SCORE = 0.6, 0.35
"""Of the network's own scores: what its publisher takes for a face, and the least that is worth keeping."""
_EVIDENCE_PER_LOG_ODDS = 3.5
"""Puts its scores on the cascade's scale, where a clear face is near 1."""
_SMALLEST_FACE = 14
"""In a crop's pixels: the size from which a search relies on the network."""
_MIN_SEARCH_SIZE = 64
_GLANCE_SIZE, _GLANCE_CROP_PER_FACE = 64, 3.0
_AROUND_SIZE, _AROUND_CROP_PER_FACE = 128, 5.0
_CENTRE_DROP = 0.07
"""Its boxes take in the forehead. Ours start at the eyebrows, so their centre is lower by this share."""


class YuNet:
    """Runs YuNet on crops of a picture. Scores run from 0 to 1, with the threshold at 0.5."""

    def __init__(self, bundle: Bundle) -> None:
        self._graph = bundle.graph(YUNET)

    def search(self, image_bgr: Array, region_xywh: Array, min_face_px: float) -> Detections:
        """The faces in a region. One view serves for every size."""
        step_px = min(min_face_px / _SMALLEST_FACE, region_xywh[2:].max() / _MIN_SEARCH_SIZE)
        width, height = (math.ceil(side / step_px / STRIDES[-1]) * STRIDES[-1] for side in region_xywh[2:])
        return self._detect(image_bgr, [Crop(centres_xy(region_xywh), (width, height), step_px)])

    def glance(self, image_bgr: Array, boxes_xywh: Array) -> Detections:
        """The faces within a stride or so of any of these boxes, in one run of the network."""
        sides_px = (_GLANCE_CROP_PER_FACE * boxes_xywh[:, 2]).tolist()
        crops = [
            Crop.rough_square(*each, _GLANCE_SIZE)
            for each in zip(centres_xy(boxes_xywh), sides_px, strict=True)
        ]
        return self._detect(image_bgr, crops) if crops else Detections.empty()

    def look_around(self, image_bgr: Array, box_xywh: Array) -> Detections:
        """The faces near a box where a glance found none. It sees further, and in more detail."""
        crop = Crop.rough_square(centres_xy(box_xywh), _AROUND_CROP_PER_FACE * box_xywh[2], _AROUND_SIZE)
        return self._detect(image_bgr, [crop])

    def _detect(self, image_bgr: Array, crops: Sequence[Crop]) -> Detections:
        """The crops are upright, and of one size."""
        pixels = np.array(
            [crop.cut(image_bgr, cv2.BORDER_CONSTANT).transpose(2, 0, 1) for crop in crops], np.float32
        )
        outputs = self._graph(input=pixels)
        classes, objects, boxes = (np.concatenate(outputs[at : at + 3], axis=1) for at in (0, 3, 6))
        scores = np.sqrt(classes * objects)[..., 0]
        in_crop, in_cell = kept = np.nonzero(scores >= _MIN_SCORE)
        if not len(in_cell):
            return Detections.empty()
        cells, boxes, scores = (
            grid_cells(*pixels.shape[2:])[in_cell],
            boxes[kept],
            scores[kept].clip(max=0.999),
        )
        sides = np.exp((boxes[:, 2] + boxes[:, 3]) / 2) * cells[:, 2]
        offsets = (cells[:, :2] + boxes[:, :2]) * cells[:, 2:] - np.divide(crops[0].size_wh, 2)
        offsets[:, 1] += _CENTRE_DROP * sides
        places = np.array([[*crop.centre_xy, crop.step_px] for crop in crops])[in_crop]
        boxes_xywh = squares_xywh(places[:, :2] + offsets * places[:, 2:], sides * places[:, 2])
        evidence = _EVIDENCE_PER_LOG_ODDS * (np.log(scores / (1 - scores)) - log_odds(_THRESHOLD))
        return distinct(Detections.upright(boxes_xywh, sigmoid(evidence)))
