"""The deformable head of equation 10.4, V = s R (V0 + BD P) + T, fitted to the face mesh.

The head's own axes point to the person's left, down, and into the head. Its unit of length is the eye span:
the distance between the outer corners of the eyes.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from roomseer_edge.core.arrays import Array

HIDING_YAW_RAD = math.radians(25)
"""Turned further than this, the mesh only guesses at the far side of the face."""
_FIT_ROUNDS = 5

_RIGHT, _MIDDLE, _LEFT = -1, 0, 1
_UP, _DOWN, _TO_LEFT, _TO_RIGHT = (0, -1, 0), (0, 1, 0), (1, 0, 0), (-1, 0, 0)

# V0, an average face at rest: mesh numbers -> position. Of a pair, the second is the person's left one.
_FACE_AT_REST = {
    (10,): (0.0, -0.606, -0.166),  # forehead
    (168,): (0.0, -0.063, -0.243),  # bridge of the nose
    (4,): (0.0, 0.327, -0.515),  # tip of the nose
    (0,): (0.0, 0.642, -0.341),  # upper lip
    (13,): (0.0, 0.714, -0.284),
    (14,): (0.0, 0.737, -0.282),  # lower lip
    (17,): (0.0, 0.842, -0.299),
    (54, 284): (0.658, -0.374, 0.180),  # hairline
    (127, 356): (0.766, 0.085, 0.553),  # temples
    (33, 263): (0.5, 0.0, 0.0),  # corners of the eyes
    (133, 362): (0.195, 0.013, -0.060),
    (159, 386): (0.365, -0.061, -0.092),  # upper lids
    (105, 334): (0.452, -0.265, -0.146),  # brows
    (107, 336): (0.158, -0.247, -0.248),
    (50, 280): (0.532, 0.364, -0.088),  # cheeks
    (61, 291): (0.270, 0.738, -0.138),  # corners of the mouth
}


class MotionUnit(NamedTuple):
    """One way in which a face can move, such as a raised brow."""

    name: str
    side: int
    points: tuple[int, ...]
    direction: tuple[int, int, int]


MOTION_UNITS = (  # table 10.3
    MotionUnit("upper_lip_up", _MIDDLE, (0, 13), _UP),
    MotionUnit("lower_lip_down", _MIDDLE, (14, 17), _DOWN),
    MotionUnit("left_mouth_corner_out", _LEFT, (291,), _TO_LEFT),
    MotionUnit("left_mouth_corner_up", _LEFT, (291,), _UP),
    MotionUnit("right_mouth_corner_out", _RIGHT, (61,), _TO_RIGHT),
    MotionUnit("right_mouth_corner_up", _RIGHT, (61,), _UP),
    MotionUnit("right_brow_up", _RIGHT, (105, 107), _UP),
    MotionUnit("left_brow_up", _LEFT, (334, 336), _UP),
    MotionUnit("right_cheek_up", _RIGHT, (50,), _UP),
    MotionUnit("left_cheek_up", _LEFT, (280,), _UP),
    MotionUnit("right_eye_shut", _RIGHT, (159,), _DOWN),
    MotionUnit("left_eye_shut", _LEFT, (386,), _DOWN),
)

MODEL_POINTS = [point for points in _FACE_AT_REST for point in points]
"""The mesh numbers of the rows of V0."""
REST_XYZ = np.array(
    [
        (side * x, y, z)
        for points, (x, y, z) in _FACE_AT_REST.items()
        for side in (_RIGHT, _LEFT)[: len(points)]
    ]
)
DEFORMATIONS = np.stack(
    [np.outer(np.isin(MODEL_POINTS, unit.points), unit.direction) for unit in MOTION_UNITS], axis=-1
).astype(float)
"""BD, (points, 3, units)."""
_UNITS_FROM_OFFSETS = np.linalg.pinv(DEFORMATIONS.reshape(-1, len(MOTION_UNITS)))
_SIDES = np.array([unit.side for unit in MOTION_UNITS])


@dataclass(frozen=True)
class Pose:
    """Where a head is, and how it is turned.

    picture = eye_span_px * rotation @ head + origin_xyz
    """

    eye_span_px: float
    rotation: Array
    origin_xyz: Array

    def to_picture(self, head_xyz: Array) -> Array:
        return np.asarray(self.eye_span_px * head_xyz @ self.rotation.T + self.origin_xyz)

    def to_head(self, picture_xyz: Array) -> Array:
        return np.asarray((picture_xyz - self.origin_xyz) @ self.rotation / self.eye_span_px)

    @property
    def yaw_rad(self) -> float:
        """Positive when the person's left side turns away from the camera."""
        return math.atan2(self.rotation[2, 0], self.rotation[2, 2])

    @property
    def pitch_rad(self) -> float:
        """Positive when the chin moves away from the camera."""
        return math.atan2(self.rotation[2, 1], math.hypot(self.rotation[2, 0], self.rotation[2, 2]))


def fit_head(mesh_xyz: Array) -> tuple[Pose, Array]:
    """The pose and the motion units P, in eye spans, of a (468, 3) mesh. A hidden unit is NaN.

    Least squares, alternating between the two, since each has a closed form given the other.
    """
    seen_xyz = mesh_xyz[MODEL_POINTS]
    units = np.zeros(len(MOTION_UNITS))
    for _ in range(_FIT_ROUNDS):
        pose = _align(REST_XYZ + DEFORMATIONS @ units, seen_xyz)
        units = _UNITS_FROM_OFFSETS @ (pose.to_head(seen_xyz) - REST_XYZ).ravel()
    return pose, np.where(_SIDES * pose.yaw_rad > HIDING_YAW_RAD, np.nan, units)


def _align(head_xyz: Array, picture_xyz: Array) -> Pose:
    """The similarity transform that best maps one set of points on the other (Umeyama, 1991)."""
    head_centre, picture_centre = head_xyz.mean(axis=0), picture_xyz.mean(axis=0)
    centred = head_xyz - head_centre
    left, strengths, right = np.linalg.svd((picture_xyz - picture_centre).T @ centred)
    no_mirror = np.array([1, 1, np.sign(np.linalg.det(left @ right))])
    rotation = (left * no_mirror) @ right
    scale = strengths @ no_mirror / np.square(centred).sum()
    return Pose(float(scale), rotation, picture_centre - scale * rotation @ head_centre)
