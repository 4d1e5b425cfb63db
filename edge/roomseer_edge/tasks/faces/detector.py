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
    centres_xy,
    clusters,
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
_ONE_LOOK_WEIGHT, _ONE_LOOK_BIAS = 3.0, 3.3
_TWO_LOOKS_WEIGHT, _TWO_LOOKS_BIAS = 1.9, 2.8
_AMPLE_EVIDENCE = 1.5
"""With this much from BlazeFace alone, a known face is not worth the cascade's time."""

_THUMBNAIL_SIDES_PX, _THUMBNAIL_EVIDENCE = (48, 160), (5.0, 0.0)
"""A thumbnail has about e^5 times fewer places for a false alarm than a photo, so each needs less proof."""
_THUMBNAIL_FILL = 0.85

_THOROUGH_PROPOSAL_SCORE, _QUICK_PROPOSAL_SCORE = 0.35, 0.5
"""Of BlazeFace. Each proposal costs a close look."""
_SAME_LOOK_OVERLAP = 0.35
_NEAR_SIZES = (0.75, 1.35)
_NEAR_CROP_PER_FACE = 2.2


class FaceDetector:
    """Uses BlazeFace if the bundle holds it. Scores run from 0 to 1, with the threshold at 0.5."""

    def __init__(self, bundle: Bundle) -> None:
        self._cascade = Cascade.from_bundle(bundle)
        self._network = BlazeFace(bundle) if bundle.has_graph(BLAZEFACE) else None

    def detect(self, image_bgr: Array, min_score: float = 0.5) -> Detections:
        """The faces in a whole picture, best first."""
        size_wh = np.array(image_bgr.shape[1::-1])
        min_face_px = MIN_FACE_PX * max(1.0, math.sqrt(size_wh.prod() / MAX_SCANNED_PIXELS))
        faces = self._propose(image_bgr, np.concatenate([[0, 0], size_wh]), min_face_px, thorough=True)
        allowance = np.interp(size_wh.max(), _THUMBNAIL_SIDES_PX, _THUMBNAIL_EVIDENCE)
        if self._network:
            faces = Detections.join([faces, _filling(size_wh)]) if allowance else faces
            faces = Detections.join(
                _look_twice(self._network, image_bgr, faces[[at]]) for at in range(len(faces))
            )
        faces = _scored(replace(faces, scores=faces.scores + allowance))
        return faces[faces.scores >= min_score]

    def search(
        self, image_bgr: Array, region_xywh: Array, min_face_px: float, thorough: bool, known_xywh: Array
    ) -> Detections:
        """The new candidates in a region, weak ones too. Unless `thorough`, BlazeFace spares the cascade."""
        faces = self._propose(image_bgr, region_xywh, min_face_px, thorough)
        faces = faces[overlaps(faces.boxes_xywh, known_xywh).max(axis=1, initial=0) < _SAME_LOOK_OVERLAP]
        if self._network:
            looks = [self._network.look_closely(image_bgr, box_xywh) for box_xywh in faces.boxes_xywh]
            faces = Detections.join(_weigh(faces[[at]], seen) for at, seen in enumerate(looks))
        return _scored(faces)

    def follow(self, image_bgr: Array, box_xywh: Array, thorough: bool) -> Detections:
        """The best candidate at about this place and size, if there is one. Far cheaper than a search.

        Unless `thorough`, the cascade is spared where BlazeFace sees nothing at all.
        """
        if self._network is None:
            return _scored(self._scan_near(image_bgr, box_xywh))
        seen = self._network.glance(image_bgr, box_xywh)
        unaided = _weigh(_unseen_by_cascade(seen), seen)
        if (unaided.scores > _AMPLE_EVIDENCE).any() or not (thorough or len(seen)):
            return _scored(unaided)
        return _scored(Detections.join([unaided, _weigh(self._scan_near(image_bgr, box_xywh), seen)]))[:1]

    def _propose(
        self, image_bgr: Array, region_xywh: Array, min_face_px: float, thorough: bool
    ) -> Detections:
        """Both detectors' candidates, each with the cascade's evidence."""
        if self._network is None:
            return self._scan(image_bgr, region_xywh, min_face_px)
        min_score = _THOROUGH_PROPOSAL_SCORE if thorough else _QUICK_PROPOSAL_SCORE
        candidates = _unseen_by_cascade(self._network.search(image_bgr, region_xywh, min_face_px, min_score))
        if thorough:
            scanned = self._scan(image_bgr, region_xywh, min_face_px)
            candidates = Detections.join([scanned[scanned.scores > _UNSEEN_BY_CASCADE], candidates])
        # Only boxes that are alike share a look: a false one of another size must not hide a face.
        return Detections.join(cluster[:1] for cluster in clusters(candidates, _SAME_LOOK_OVERLAP))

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


def _unseen_by_cascade(faces: Detections) -> Detections:
    return replace(faces, scores=np.full(len(faces), _UNSEEN_BY_CASCADE))


def _filling(size_wh: Array) -> Detections:
    """A thumbnail may be cropped so tightly round a turned face that neither detector proposes it."""
    box_xywh = squares_xywh(size_wh / 2, _THUMBNAIL_FILL * max(size_wh.min(), MIN_FACE_PX))
    return Detections.upright(box_xywh[None], np.array([_UNSEEN_BY_CASCADE]))


def _belief(seen: Detections) -> float:
    return log_odds(seen.scores[0]) if len(seen) else _UNSEEN_BY_NETWORK


def _weigh(candidate: Detections, seen: Detections) -> Detections:
    """At most one candidate with the cascade's evidence, and what BlazeFace saw there."""
    if not len(candidate):
        return candidate
    evidence = candidate.scores + _ONE_LOOK_WEIGHT * _belief(seen) + _ONE_LOOK_BIAS
    # A doubtful cascade often fits its box to part of a turned face.
    network_places_it = len(seen) and (_belief(seen) > 0 or candidate.scores[0] < 0)
    return replace(seen if network_places_it else candidate, scores=evidence)


def _look_twice(network: BlazeFace, image_bgr: Array, candidate: Detections) -> Detections:
    """A still picture has no next frame to correct one look, so its mirror image stands in."""
    seen = network.look_closely(image_bgr, candidate.boxes_xywh[0])
    placed = _weigh(candidate, seen)
    mirrored = network.look_in_mirror(image_bgr, placed.boxes_xywh[0]) if len(seen) else seen
    beliefs = _belief(seen) + _belief(mirrored)
    return replace(placed, scores=candidate.scores + _TWO_LOOKS_WEIGHT * beliefs + _TWO_LOOKS_BIAS)


def _scored(faces: Detections) -> Detections:
    faces = distinct(faces)
    return replace(faces, scores=sigmoid(faces.scores))
