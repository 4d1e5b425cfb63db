"""Telling a person who keeps still from a coat or a poster, which keep stiller."""

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array, median
from roomseer_edge.vision.detections import Detections, overlaps, stacked_xywh, within

_SIZE_WH, _SHADING_WH = (32, 48), (7, 7)
_STIRRING_PIXELS = 15
"""About a hand."""
_MIN_CHANGE, _NOISE_MULTIPLE = 0.08, 6.0
_SAME_PLACE_OVERLAP = 0.6
_MAX_FIXTURES = 32


class Snapshot:
    """The fine detail in a box at one time. Against it slow movement adds up, and noise and light do not."""

    def __init__(self, image_bgr: Array, box_xywh: Array) -> None:
        self.box_xywh = box_xywh
        self._detail = self._detail_in(image_bgr)

    def differs_in(self, image_bgr: Array) -> bool:
        change = cv2.absdiff(self._detail, self._detail_in(image_bgr)).ravel()
        return bool(np.sum(change > _MIN_CHANGE + _NOISE_MULTIPLE * median(change)) >= _STIRRING_PIXELS)

    def _detail_in(self, image_bgr: Array) -> Array:
        grey = cv2.cvtColor(within(image_bgr, self.box_xywh), cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, _SIZE_WH, interpolation=cv2.INTER_AREA).astype(np.float32)
        logarithm = np.log(grey + 0.4 * cv2.mean(grey)[0] + 1)
        return np.asarray(logarithm - cv2.blur(logarithm, _SHADING_WH))


class Fixtures:
    """Things that a detector takes for people. One stops counting as that as soon as its pixels change."""

    def __init__(self) -> None:
        self._snapshots: list[Snapshot] = []

    def add(self, snapshot: Snapshot) -> None:
        elsewhere = [
            each
            for each in self._snapshots
            if not share_a_place(each.box_xywh[None], snapshot.box_xywh).item()
        ]
        self._snapshots = [*elsewhere, snapshot][-_MAX_FIXTURES:]

    def explain(self, image_bgr: Array, found: Detections) -> Array:
        """For each detection, whether it is one of these."""
        places_xywh = stacked_xywh(snapshot.box_xywh for snapshot in self._snapshots)
        candidates = (np.flatnonzero(share_a_place(places_xywh, box_xywh)) for box_xywh in found.boxes_xywh)
        return np.array(
            [any(not self._snapshots[at].differs_in(image_bgr) for at in each) for each in candidates], bool
        )


def share_a_place(boxes_xywh: Array, box_xywh: Array) -> Array:
    return np.asarray(overlaps(boxes_xywh, box_xywh[None])[:, 0] >= _SAME_PLACE_OVERLAP)
