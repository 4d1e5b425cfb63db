"""Faces in a picture: the cascade and BlazeFace both propose, and a close look by BlazeFace weighs in."""

import math
from dataclasses import replace

import cv2
import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.bundle.manifest import BLAZEFACE
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.faces.blazeface import BlazeFace
from roomseer_edge.faces.boxes import (
    Faces,
    centres_xy,
    clusters,
    distinct,
    log_odds,
    overlaps,
    sigmoid,
    squares_xywh,
)
from roomseer_edge.faces.cascade import MIN_FACE_PX, Cascade

MAX_SCANNED_PIXELS = 6e6
"""In a larger picture the smallest face grows, so that time and memory stay bounded."""

# Evidence is on the cascade's scale, where a face starts at 0. BlazeFace's log-odds add to it, with weights
# from a logistic regression on held-out faces and scenes. Either one alone can carry a face.
_UNSEEN_BY_CASCADE = -5.0
_UNSEEN_BY_NETWORK = -1.7
_NETWORK_WEIGHT = 3.0
_BIAS = 3.3

_SAME_LOOK_OVERLAP = 0.35
_NEAR_SIZES = (0.75, 1.35)
_NEAR_CROP_PER_FACE = 2.2
_AMPLE_EVIDENCE = 1.5
"""With this much from BlazeFace alone, a known face is not worth the cascade's time."""
_NO_BOXES = np.empty((0, 4))


class FaceDetector:
    """Uses BlazeFace if the bundle holds it. Scores run from 0 to 1, with the threshold at 0.5."""

    def __init__(self, bundle: Bundle) -> None:
        self._cascade = Cascade.from_bundle(bundle)
        self._network = BlazeFace(bundle) if bundle.has_graph(BLAZEFACE) else None

    def detect(self, image_bgr: Array) -> Faces:
        """The faces in a whole picture, best first."""
        height, width = image_bgr.shape[:2]
        min_face_px = MIN_FACE_PX * max(1.0, math.sqrt(height * width / MAX_SCANNED_PIXELS))
        faces = self.search(image_bgr, np.array([0, 0, width, height]), min_face_px)
        return faces[faces.scores >= 0.5]

    def search(
        self,
        image_bgr: Array,
        region_xywh: Array,
        min_face_px: float,
        thorough: bool = True,
        known_xywh: Array = _NO_BOXES,
    ) -> Faces:
        """The candidates in a region, weak ones too. Unless `thorough`, BlazeFace spares the cascade.

        It takes no close look at the faces that are already `known_xywh`.
        """
        if self._network is None:
            return _scored(self._scan(image_bgr, region_xywh, min_face_px))
        candidates = _unseen_by_cascade(self._network.search(image_bgr, region_xywh, min_face_px))
        if thorough:
            scanned = self._scan(image_bgr, region_xywh, min_face_px)
            candidates = Faces.join([scanned[scanned.scores > _UNSEEN_BY_CASCADE], candidates])
        candidates = candidates[
            (overlaps(candidates.boxes_xywh, known_xywh) < _SAME_LOOK_OVERLAP).all(axis=1)
        ]
        # Only boxes that are alike share a look: a false one of another size must not hide a face.
        leaders = [cluster[:1] for cluster in clusters(candidates, _SAME_LOOK_OVERLAP)]
        looks = (self._network.look_closely(image_bgr, leader.boxes_xywh[0]) for leader in leaders)
        return _scored(Faces.join(map(_weigh, leaders, looks)))

    def follow(self, image_bgr: Array, box_xywh: Array) -> Faces:
        """The best candidate at about this place and size, if there is one. Far cheaper than a search."""
        if self._network is None:
            return _scored(self._scan_near(image_bgr, box_xywh))
        seen = self._network.look_closely(image_bgr, box_xywh)
        unaided = _weigh(_unseen_by_cascade(seen), seen)
        if (unaided.scores > _AMPLE_EVIDENCE).any():
            return _scored(unaided)
        return _scored(Faces.join([unaided, _weigh(self._scan_near(image_bgr, box_xywh), seen)]))[:1]

    def _scan_near(self, image_bgr: Array, box_xywh: Array) -> Faces:
        region_xywh = squares_xywh(centres_xy(box_xywh), _NEAR_CROP_PER_FACE * box_xywh[2])
        smallest_px, largest_px = np.multiply(_NEAR_SIZES, box_xywh[2])
        return self._scan(image_bgr, region_xywh, max(smallest_px, MIN_FACE_PX), largest_px).best_first()[:1]

    def _scan(
        self, image_bgr: Array, region_xywh: Array, min_face_px: float, max_face_px: float = math.inf
    ) -> Faces:
        left, top = np.maximum(region_xywh[:2], 0).astype(int)
        right, bottom = np.ceil(np.maximum(region_xywh[:2] + region_xywh[2:], 0)).astype(int)
        pixels = image_bgr[top:bottom, left:right]
        if not pixels.size:
            return Faces.empty()
        faces = self._cascade.candidates(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), min_face_px, max_face_px)
        return replace(faces, boxes_xywh=faces.boxes_xywh + np.array([left, top, 0, 0]))


def _unseen_by_cascade(faces: Faces) -> Faces:
    return replace(faces, scores=np.full(len(faces), _UNSEEN_BY_CASCADE))


def _weigh(candidate: Faces, seen: Faces) -> Faces:
    """At most one candidate with the cascade's evidence, and what BlazeFace saw there."""
    if not len(candidate):
        return candidate
    belief = log_odds(seen.scores[0]) if len(seen) else _UNSEEN_BY_NETWORK
    evidence = candidate.scores + _NETWORK_WEIGHT * belief + _BIAS
    # A doubtful cascade often fits its box to part of a turned face.
    network_places_it = len(seen) and (belief > 0 or candidate.scores[0] < 0)
    return replace(seen if network_places_it else candidate, scores=evidence)


def _scored(faces: Faces) -> Faces:
    faces = distinct(faces)
    return replace(faces, scores=sigmoid(faces.scores))
