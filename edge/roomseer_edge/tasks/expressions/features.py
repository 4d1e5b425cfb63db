"""What the classifier is told about a face: its motion units, its shape and its appearance."""

import math

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.expressions.appearance import HISTOGRAM_LENGTH, frontal_patch, gradient_histograms
from roomseer_edge.tasks.expressions.head import MOTION_UNITS, fit_head
from roomseer_edge.tasks.faces.mesh import Landmarks

FEATURES = "units-shape-gradients-1"

MIN_EYE_SPAN_PX = 16
MAX_YAW_RAD = math.radians(40)
MAX_PITCH_RAD = math.radians(40)

_SHAPE_POINTS = np.arange(0, 468, 3)  # neighbours move together, so a third of the mesh says as much as all
UNIT_COUNT = len(MOTION_UNITS)
FEATURE_COUNT = UNIT_COUNT + 3 * len(_SHAPE_POINTS) + HISTOGRAM_LENGTH
OUTLINE = UNIT_COUNT + np.flatnonzero(np.arange(3 * len(_SHAPE_POINTS)) % 3 != 2)
"""The features that give the mesh as seen from the front, without its depth."""


def describe_face(image_bgr: Array, landmarks: Landmarks) -> Array | None:
    """(FEATURE_COUNT,) float32, or None for a face too small or too turned to read.

    The motion units come first, and only they can be NaN. Then follow the mesh in the head's own axes,
    and the gradient histograms.
    """
    pose, units = fit_head(landmarks.points_xyz)
    too_turned = abs(pose.yaw_rad) > MAX_YAW_RAD or abs(pose.pitch_rad) > MAX_PITCH_RAD
    if too_turned or pose.eye_span_px < MIN_EYE_SPAN_PX:
        return None
    shape = pose.to_head(landmarks.points_xyz[_SHAPE_POINTS])
    histograms = gradient_histograms(frontal_patch(image_bgr, pose))
    return np.concatenate([units, shape.ravel(), histograms], dtype=np.float32)
