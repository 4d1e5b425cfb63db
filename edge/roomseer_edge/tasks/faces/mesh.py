"""Google's face mesh: 468 landmarks on a face."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.bundle.networks import FACE_MESH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.crops import Crop
from roomseer_edge.vision.detections import centres_xy, overlaps, sigmoid

INPUT_SIZE = 192
MIN_PRESENCE = 0.5
OUTER_EYE_CORNERS = [33, 263]
"""The picture's left one first."""
_HOPELESS_PRESENCE = 0.02
"""A first pass that believes less gives no landmarks that could place a better crop."""
_CROP_PER_FACE = 1.5
_SAME_FACE_OVERLAP = 0.3


@dataclass(frozen=True)
class Landmarks:
    """The mesh's points on one face."""

    points_xyz: Array
    """(468, 3) in the picture's pixels. Depth is on the same scale, and grows away from the camera."""
    presence: float
    """The network's belief, from 0 to 1, that it was looking at a face."""

    @property
    def roll_rad(self) -> float:
        left, right = self.points_xyz[OUTER_EYE_CORNERS]
        return math.atan2(right[1] - left[1], right[0] - left[0])

    @property
    def box_xywh(self) -> Array:
        points_xy = self.points_xyz[:, :2]
        return np.concatenate([points_xy.min(axis=0), np.ptp(points_xy, axis=0)])

    def moved_by(self, step_xy: Array) -> "Landmarks":
        return Landmarks(self.points_xyz + np.append(step_xy, 0), self.presence)


class FaceMesh:
    """Places the landmarks on a face whose box is known."""

    def __init__(self, bundle: Bundle) -> None:
        self._graph = bundle.graph(FACE_MESH)
        self.passes = 0
        """How often the network has run."""

    def locate(
        self, image_bgr: Array, box_xywh: Array, previous: Landmarks | None = None
    ) -> Landmarks | None:
        """The landmarks of the face in a box, or None if the network sees none there.

        The network is accurate only on a crop that is centred and upright, which takes landmarks to place:
        those of the `previous` frame while they still lie on the box, or else those of a first pass.
        """
        box_xywh = np.asarray(box_xywh, float)
        if previous and overlaps(previous.box_xywh[None], box_xywh[None]).item() >= _SAME_FACE_OVERLAP:
            followed = self._run(image_bgr, previous.box_xywh, previous.roll_rad)
            if followed.presence >= MIN_PRESENCE:
                return followed
        rough = self._run(image_bgr, box_xywh, 0.0)
        if rough.presence < _HOPELESS_PRESENCE:
            return None
        refined = self._run(image_bgr, rough.box_xywh, rough.roll_rad)
        return refined if refined.presence >= MIN_PRESENCE else None

    def _run(self, image_bgr: Array, box_xywh: Array, roll_rad: float) -> Landmarks:
        self.passes += 1
        crop = Crop.square(centres_xy(box_xywh), _CROP_PER_FACE * box_xywh[2:].max(), INPUT_SIZE, roll_rad)
        coordinates, logit = self._graph(image=cv2.cvtColor(crop.cut(image_bgr), cv2.COLOR_BGR2RGB)[None])
        points = coordinates.reshape(-1, 3)
        points_xyz = np.column_stack([crop.to_picture(points[:, :2]), points[:, 2] * crop.step_px])
        return Landmarks(points_xyz, sigmoid(logit).item())
