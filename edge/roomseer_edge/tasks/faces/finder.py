"""Finding faces in a stream, where the same ones come again frame after frame."""

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.budget import Budget
from roomseer_edge.tasks.faces.detector import face_detector, unknown
from roomseer_edge.tasks.faces.search import SWEEP_EVERY_S, Search
from roomseer_edge.tasks.faces.yunet import YuNet
from roomseer_edge.vision.detections import WHOLE_XYWH, Detections, distinct, scale_xywh
from roomseer_edge.vision.people.detectors import can_skip_frames

MIN_FACE_PX = 22.0
MIN_FACE_OF_FRAME = 1 / 40
"""Of the frame's longer side, so that the cost does not grow with the camera's resolution."""


def smallest_face_px(image: Array) -> float:
    """The width of the smallest face that a device looks for in a frame."""
    return float(max(MIN_FACE_PX, MIN_FACE_OF_FRAME * max(image.shape[:2])))


def face_finder(bundle: Bundle) -> "FaceFinder":
    """The cheapest that a bundle allows."""
    return QuickFinder(bundle) if can_skip_frames(bundle) else FaceFinder(bundle)


class FaceFinder:
    """Answers the tracker's questions with the detector for still pictures."""

    spans_gaps = False
    """Whether it is asked about frames that lie too far apart for the flow."""

    def __init__(self, bundle: Bundle) -> None:
        self._detector = face_detector(bundle)

    def glance(self, image_bgr: Array, boxes_xywh: Array) -> Detections:
        """The faces near the known ones, if finding them is cheaper than following their heads by flow."""
        return Detections.empty()

    def follow(self, image_bgr: Array, box_xywh: Array, was_seen: bool) -> Detections:
        """The candidates near where the flow has put a head, best first."""
        return self._detector.follow(image_bgr, box_xywh, was_seen)

    def search(self, image_bgr: Array, search: Search, known_xywh: Array) -> Detections:
        """The candidates that are not known yet, weak ones too."""
        region_xywh, min_face_px = search.region_xywh * scale_xywh(image_bgr), smallest_face_px(image_bgr)
        return self._detector.search(image_bgr, region_xywh, min_face_px, search.thorough, known_xywh)


class QuickFinder(FaceFinder):
    """Answers with YuNet. The slower detector joins in a sweep, and checks a face that has just been lost."""

    spans_gaps = True

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self._network = YuNet(bundle)
        self._slow_sweeps = Budget(1 / SWEEP_EVERY_S, saved_s=1.0)

    def glance(self, image_bgr: Array, boxes_xywh: Array) -> Detections:
        return self._network.glance(image_bgr, boxes_xywh)

    def follow(self, image_bgr: Array, box_xywh: Array, was_seen: bool) -> Detections:
        faces = self._network.look_around(image_bgr, box_xywh)
        return super().follow(image_bgr, box_xywh, was_seen) if was_seen and not len(faces) else faces

    def search(self, image_bgr: Array, search: Search, known_xywh: Array) -> Detections:
        region_xywh, min_face_px = search.region_xywh * scale_xywh(image_bgr), smallest_face_px(image_bgr)
        faces = unknown(self._network.search(image_bgr, region_xywh, min_face_px), known_xywh)
        if not (search.region_xywh is WHOLE_XYWH and self._slow_sweeps.allows(search.time_s)):
            return faces
        self._slow_sweeps.spend(search.time_s)
        known_xywh = np.concatenate([known_xywh, faces.boxes_xywh[faces.scores >= 0.5]])
        return distinct(Detections.join([faces, super().search(image_bgr, search, known_xywh)]))
