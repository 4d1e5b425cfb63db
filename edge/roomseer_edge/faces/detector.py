"""Faces in a picture: the cascade and BlazeFace both propose, and a close look by BlazeFace weighs in."""

import math
from dataclasses import replace

import cv2
import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.bundle.manifest import BLAZEFACE
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.faces.blazeface import BlazeFace
from roomseer_edge.faces.boxes import Faces, centres_xy, distinct, sigmoid, squares_xywh
from roomseer_edge.faces.cascade import Cascade

MIN_FACE_PX = 18.0
MAX_SCANNED_PIXELS = 6e6
"""In a larger picture the smallest face grows, so that time and memory stay bounded."""

# Evidence is on the cascade's scale: a face from 0 up, with false alarms e times rarer for each unit.
_NETWORK_THRESHOLD = 1.3
_NETWORK_SPREAD = 0.25
_AGREEMENT_BONUS = 3.0
_HOPELESS = -6.0
_NEAR_SIZES = (0.75, 1.35)
_NEAR_REACH = 2.2


class FaceDetector:
    """Uses BlazeFace if the bundle holds it. Scores run from 0 to 1, with the threshold at 0.5."""

    def __init__(self, bundle: Bundle) -> None:
        self._cascade = Cascade.from_bundle(bundle)
        self._network = BlazeFace(bundle) if bundle.has_graph(BLAZEFACE) else None

    @property
    def has_network(self) -> bool:
        return self._network is not None

    def detect(self, image_bgr: Array) -> Faces:
        """The faces in a whole picture, best first."""
        height, width = image_bgr.shape[:2]
        min_face_px = MIN_FACE_PX * max(1.0, math.sqrt(height * width / MAX_SCANNED_PIXELS))
        faces = self.search(image_bgr, np.array([0, 0, width, height]), min_face_px)
        return faces[faces.scores >= 0.5]

    def search(
        self, image_bgr: Array, region_xywh: Array, min_face_px: float, thorough: bool = True
    ) -> Faces:
        """The candidates in a region, weak ones too. Unless `thorough`, BlazeFace alone proposes them."""
        if self._network is None:
            return _scored(self._scan(image_bgr, region_xywh, min_face_px))
        proposals = self._network.search(image_bgr, region_xywh, min_face_px)
        candidates = replace(proposals, scores=np.full(len(proposals), _HOPELESS))
        if thorough:
            scanned = self._scan(image_bgr, region_xywh, min_face_px)
            candidates = distinct(Faces.join([scanned[scanned.scores > _HOPELESS], candidates]))
        closer = (self._network.look_closely(image_bgr, box) for box in candidates.boxes_xywh)
        return _scored(Faces.join(_weigh(candidates[[index]], seen) for index, seen in enumerate(closer)))

    def follow(self, image_bgr: Array, box_xywh: Array) -> Faces:
        """The best candidate at about this place and size, if there is one. Far cheaper than a search."""
        seen = self._network.look_closely(image_bgr, box_xywh) if self._network else Faces.empty()
        if len(seen) and _network_evidence(seen) > 0:
            return _scored(replace(seen, scores=_network_evidence(seen)))
        region_xywh = squares_xywh(centres_xy(box_xywh), _NEAR_REACH * box_xywh[2])
        smallest_px, largest_px = np.multiply(_NEAR_SIZES, box_xywh[2])
        scanned = self._scan(image_bgr, region_xywh, max(smallest_px, MIN_FACE_PX), largest_px).best_first()[
            :1
        ]
        if not len(scanned):
            scanned = replace(seen, scores=np.full(len(seen), _HOPELESS))
        return _scored(_weigh(scanned, seen) if self._network else scanned)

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


def _network_evidence(seen: Faces) -> Array:
    beliefs = np.clip(seen.scores, 1e-4, 1 - 1e-4)
    return np.asarray((np.log(beliefs / (1 - beliefs)) - _NETWORK_THRESHOLD) / _NETWORK_SPREAD)


def _weigh(candidate: Faces, seen: Faces) -> Faces:
    """A candidate with the cascade's evidence, and what BlazeFace saw there. Their mistakes seldom coincide."""
    if not len(seen):
        return candidate
    own, network = candidate.scores, _network_evidence(seen)
    evidence = np.maximum.reduce([own, network, (own + network) / 2 + _AGREEMENT_BONUS])
    return replace(seen if network > own else candidate, scores=evidence)


def _scored(faces: Faces) -> Faces:
    faces = distinct(faces)
    return replace(faces, scores=sigmoid(faces.scores))
