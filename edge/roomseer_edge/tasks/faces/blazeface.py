"""Google's full-range BlazeFace: sure of turned and tilted heads, and weak on small or blurred ones."""

import math

import cv2
import numpy as np

from roomseer_edge.bundle.networks import BLAZEFACE
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.crops import Crop
from roomseer_edge.vision.detections import (
    Detections,
    blend,
    centres_xy,
    clusters,
    distinct,
    log_odds,
    overlaps,
    sigmoid,
    squares_xywh,
)

NATIVE_SIZE = 192
_SIZE_MULTIPLE = 32
"""The network is fully convolutional: it takes any crop whose sides are multiples of this."""
_MIN_SIZE, _MAX_SIZE = 96, 256
"""The larger bounds the memory that one crop takes."""
_ANCHOR_STRIDE = 4
_SAME_FACE_OVERLAP = 0.3

_SMALLEST_FACE, _LARGEST_FACE = 15, 96
"""In a crop's pixels: the sizes that a search relies on the network to find."""
_LEVEL_RATIO = 3.0

_CLOSE_SIZE, _CLOSE_CROP_PER_FACE = 128, 3.0
_GLANCE_SIZE, _GLANCE_CROP_PER_FACE = 96, 2.5
_MIN_CLOSE_SCORE = 0.15
_MIN_CLOSE_OVERLAP = 0.2


class BlazeFace:
    """Runs BlazeFace on crops of a picture: to search a region, or to judge one box."""

    def __init__(self, bundle: Bundle) -> None:
        self._graph = bundle.graph(BLAZEFACE)

    def detect(self, image_bgr: Array, crop: Crop, min_score: float = 0.5) -> Detections:
        """The faces in a crop, in the picture's coordinates."""
        pixels = cv2.cvtColor(crop.cut(image_bgr, cv2.BORDER_CONSTANT), cv2.COLOR_BGR2RGB)
        regressions, logits = self._graph(image=pixels[None])
        cells = np.flatnonzero(logits >= log_odds(min_score))
        if not len(cells):
            return Detections.empty()
        anchors = _decode(crop, cells, regressions[0, cells], sigmoid(logits.ravel()[cells]))
        groups = clusters(anchors, _SAME_FACE_OVERLAP)
        return Detections.join(blend(group, group.scores, group.scores[0]) for group in groups)

    def search(
        self, image_bgr: Array, region_xywh: Array, min_face_px: float, min_score: float
    ) -> Detections:
        """Likely faces in a region, from ever coarser views until one would show a face that filled it."""
        found = []
        step_px = min(min_face_px / _SMALLEST_FACE, region_xywh[2:].max() / (_MIN_SIZE / 2))
        while True:
            found += [self.detect(image_bgr, tile, min_score) for tile in _tiles(region_xywh, step_px)]
            if region_xywh[2:].min() / step_px <= _LARGEST_FACE:
                return distinct(Detections.join(found))
            step_px *= _LEVEL_RATIO

    def look_closely(self, image_bgr: Array, box_xywh: Array) -> Detections:
        """The face in a box, if any, judged at the size and with the surroundings that suit the network."""
        return self._look(image_bgr, box_xywh, _CLOSE_SIZE, _CLOSE_CROP_PER_FACE)

    def glance(self, image_bgr: Array, box_xywh: Array) -> Detections:
        """Half the work of a close look, which is enough for a face that has had one."""
        return self._look(image_bgr, box_xywh, _GLANCE_SIZE, _GLANCE_CROP_PER_FACE)

    def _look(self, image_bgr: Array, box_xywh: Array, size: int, crop_per_face: float) -> Detections:
        crop = Crop.square(centres_xy(box_xywh), crop_per_face * box_xywh[2], size)
        faces = self.detect(image_bgr, crop, _MIN_CLOSE_SCORE)
        return faces[overlaps(faces.boxes_xywh, box_xywh[None])[:, 0] > _MIN_CLOSE_OVERLAP][:1]


def _tiles(region_xywh: Array, step_px: float) -> list[Crop]:
    """Crops that cover a region, and overlap enough for any face to lie whole in one."""
    extent_wh = region_xywh[2:] / step_px
    counts = np.maximum(np.ceil((extent_wh - _MIN_SIZE) / (_MAX_SIZE - _MIN_SIZE)), 1).astype(int)
    pitch_wh = (extent_wh - _MIN_SIZE) / counts
    width, height = (
        math.ceil(max(pitch, 0) / _SIZE_MULTIPLE) * _SIZE_MULTIPLE + _MIN_SIZE for pitch in pitch_wh
    )
    offsets = ((np.array(index) - (counts - 1) / 2) * pitch_wh * step_px for index in np.ndindex(*counts))
    return [Crop(centres_xy(region_xywh) + offset, (width, height), step_px) for offset in offsets]


def _decode(crop: Crop, cells: Array, regressions: Array, scores: Array) -> Detections:
    """A cell's regression holds a box's centre and size, then six key points of which the eyes come first."""
    rows, columns = np.divmod(cells, crop.size_wh[0] // _ANCHOR_STRIDE)
    centres = (np.column_stack([columns, rows]) + 0.5) * _ANCHOR_STRIDE + regressions[:, :2]
    sides = np.maximum(regressions[:, 2:4].max(axis=1), 1.0) * crop.step_px
    eye_to_eye = regressions[:, 6:8] - regressions[:, 4:6]
    rolls_rad = np.arctan2(eye_to_eye[:, 1], eye_to_eye[:, 0]) + crop.roll_rad
    return Detections(squares_xywh(crop.to_picture(centres), sides), scores, rolls_rad)
