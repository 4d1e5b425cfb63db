"""Faces in a picture: the cascade and BlazeFace both propose, and a close look by BlazeFace weighs in."""

import math
from dataclasses import replace

import cv2
import numpy as np

from roomseer_edge.bundle.networks import BLAZEFACE
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.blazeface import BlazeFace
from roomseer_edge.tasks.faces.cascade import MIN_FACE_PX, Cascade
from roomseer_edge.vision.detections import (
    Detections,
    best_of_clusters,
    centres_xy,
    distinct,
    log_odds,
    overlaps,
    sigmoid,
    squares_xywh,
)

MAX_SCANNED_PIXELS = 6e6
"""In a larger picture the smallest face grows, so that time and memory stay bounded."""

# Evidence is on the cascade's scale, where a face starts at 0. BlazeFace's log-odds add to it, with weights
# from logistic regressions on held-out faces and scenes. Either one alone can carry a face.
_UNSEEN_BY_CASCADE = -5.0
_UNSEEN_BY_NETWORK = -1.7
_LOOK_WEIGHT, _LOOK_BIAS = 3.0, 3.3
_AMPLE_EVIDENCE = 1.5
"""With this much from BlazeFace alone, a known face is not worth the cascade's time."""

_THOROUGH_PROPOSAL_SCORE, _QUICK_PROPOSAL_SCORE = 0.35, 0.5
"""Of BlazeFace. Each proposal costs a close look."""
_SAME_LOOK_OVERLAP = 0.35
_NEAR_SIZES = (0.75, 1.35)
_NEAR_CROP_PER_FACE = 2.2
_NO_BOXES = np.empty((0, 4))


def face_detector(bundle: Bundle) -> "FaceDetector":
    """The best detector that a bundle allows."""
    return AidedDetector(bundle) if bundle.has_graph(BLAZEFACE) else FaceDetector(bundle)


class FaceDetector:
    """Finds faces with the cascade alone. Scores run from 0 to 1, with the threshold at 0.5."""

    def __init__(self, bundle: Bundle) -> None:
        self._cascade = Cascade.from_bundle(bundle)

    def detect(
        self, image_bgr: Array, min_score: float = 0.5, min_face_px: float = MIN_FACE_PX
    ) -> Detections:
        """The faces in a whole picture, best first, by the search with which a device sweeps a frame."""
        height, width = image_bgr.shape[:2]
        min_face_px = max(min_face_px, MIN_FACE_PX * math.sqrt(width * height / MAX_SCANNED_PIXELS))
        faces = self.search(image_bgr, np.array([0, 0, width, height]), min_face_px, True, _NO_BOXES)
        return faces[faces.scores >= min_score]

    def search(
        self, image_bgr: Array, region_xywh: Array, min_face_px: float, thorough: bool, known_xywh: Array
    ) -> Detections:
        """The candidates in a region that are not known yet, weak ones too."""
        return _scored(unknown(self._scan(image_bgr, region_xywh, min_face_px), known_xywh))

    def follow(self, image_bgr: Array, box_xywh: Array, thorough: bool) -> Detections:
        """The best candidate at about this place and size, if there is one. Far cheaper than a search."""
        return _scored(self._scan_near(image_bgr, box_xywh))

    def _scan_near(self, image_bgr: Array, box_xywh: Array) -> Detections:
        region_xywh = squares_xywh(centres_xy(box_xywh), _NEAR_CROP_PER_FACE * box_xywh[2])
        smallest_px, largest_px = np.multiply(_NEAR_SIZES, box_xywh[2])
        return self._scan(image_bgr, region_xywh, max(smallest_px, MIN_FACE_PX), largest_px).best_first()[:1]

    def _scan(
        self, image_bgr: Array, region_xywh: Array, min_face_px: float, max_face_px: float = math.inf
    ) -> Detections:
        left, top = np.maximum(region_xywh[:2], 0).astype(int)
        right, bottom = np.ceil(np.maximum(region_xywh[:2] + region_xywh[2:], 0)).astype(int)
        pixels = image_bgr[top:bottom, left:right]
        if not pixels.size:
            return Detections.empty()
        faces = self._cascade.candidates(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), min_face_px, max_face_px)
        return replace(faces, boxes_xywh=faces.boxes_xywh + np.array([left, top, 0, 0]))


class AidedDetector(FaceDetector):
    """Finds faces with BlazeFace and the cascade. Unless `thorough`, BlazeFace spares the cascade."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self._network = BlazeFace(bundle)

    def search(
        self, image_bgr: Array, region_xywh: Array, min_face_px: float, thorough: bool, known_xywh: Array
    ) -> Detections:
        faces = unknown(self._propose(image_bgr, region_xywh, min_face_px, thorough), known_xywh)
        looks = [self._network.look_closely(image_bgr, box_xywh) for box_xywh in faces.boxes_xywh]
        return _scored(Detections.join(_weigh(faces[[at]], seen) for at, seen in enumerate(looks)))

    def follow(self, image_bgr: Array, box_xywh: Array, thorough: bool) -> Detections:
        seen = self._network.glance(image_bgr, box_xywh)
        unaided = _weigh(_unseen_by_cascade(seen), seen)
        if (unaided.scores > _AMPLE_EVIDENCE).any() or not (thorough or len(seen)):
            return _scored(unaided)
        return _scored(Detections.join([unaided, _weigh(self._scan_near(image_bgr, box_xywh), seen)]))[:1]

    def _propose(
        self, image_bgr: Array, region_xywh: Array, min_face_px: float, thorough: bool
    ) -> Detections:
        """Both detectors' candidates, each with the cascade's evidence."""
        min_score = _THOROUGH_PROPOSAL_SCORE if thorough else _QUICK_PROPOSAL_SCORE
        candidates = _unseen_by_cascade(self._network.search(image_bgr, region_xywh, min_face_px, min_score))
        if thorough:
            scanned = self._scan(image_bgr, region_xywh, min_face_px)
            candidates = Detections.join([scanned[scanned.scores > _UNSEEN_BY_CASCADE], candidates])
        # Only boxes that are alike share a look: a false one of another size must not hide a face.
        return best_of_clusters(candidates, _SAME_LOOK_OVERLAP)


def unknown(faces: Detections, known_xywh: Array) -> Detections:
    return faces[overlaps(faces.boxes_xywh, known_xywh).max(axis=1, initial=0) < _SAME_LOOK_OVERLAP]


def _unseen_by_cascade(faces: Detections) -> Detections:
    return replace(faces, scores=np.full(len(faces), _UNSEEN_BY_CASCADE))


def _belief(seen: Detections) -> float:
    return log_odds(seen.scores[0]) if len(seen) else _UNSEEN_BY_NETWORK


def _weigh(candidate: Detections, seen: Detections) -> Detections:
    """At most one candidate with the cascade's evidence, and what BlazeFace saw there."""
    if not len(candidate):
        return candidate
    evidence = candidate.scores + _LOOK_WEIGHT * _belief(seen) + _LOOK_BIAS
    # A doubtful cascade often fits its box to part of a turned face.
    network_places_it = len(seen) and (_belief(seen) > 0 or candidate.scores[0] < 0)
    return replace(seen if network_places_it else candidate, scores=evidence)


def _scored(faces: Detections) -> Detections:
    faces = distinct(faces)
    return replace(faces, scores=sigmoid(faces.scores))
