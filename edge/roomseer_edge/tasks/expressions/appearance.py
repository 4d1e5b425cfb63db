"""Gradient histograms of a face, which see the teeth and the creases that landmarks miss."""

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.expressions.head import Pose
from roomseer_edge.vision.crops import Crop

PATCH_PX = 48
CELLS = 8
DIRECTIONS = 12
HISTOGRAM_LENGTH = CELLS * CELLS * DIRECTIONS

_PATCH_CENTRE_XYZ = np.array([0.0, 0.35, -0.2])
_PATCH_EYE_SPANS = 1.6

# (cells, pixels) Each pixel is shared between the two nearest cells, so a small shift makes a small change.
_POOLING = np.maximum(1 - np.abs((np.arange(PATCH_PX) + 0.5) * CELLS / PATCH_PX - 0.5 - np.c_[:CELLS]), 0)
_POOLING = (_POOLING / _POOLING.sum(axis=1, keepdims=True)).astype(np.float32)


def frontal_patch(image_bgr: Array, pose: Pose) -> Array:
    """The plane of the face from brows to chin, as if seen from the front: (PATCH_PX, PATCH_PX) grey."""
    centre_xy = pose.to_picture(_PATCH_CENTRE_XYZ)[:2]
    size = 3 * PATCH_PX // 2  # room for any roll
    crop = Crop.square(centre_xy, 1.5 * _PATCH_EYE_SPANS * pose.eye_span_px, size)
    grey = cv2.cvtColor(crop.cut(image_bgr), cv2.COLOR_BGR2GRAY).astype(np.float32)
    axes = pose.rotation[:2, :2]
    matrix = np.column_stack([axes, (size - 1) / 2 - axes.sum(axis=1) * (PATCH_PX - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, matrix, (PATCH_PX, PATCH_PX), None, flags, cv2.BORDER_REPLICATE)


def gradient_histograms(patch: Array) -> Array:
    """For each cell and direction, the root of its share of the gradients nearby: (HISTOGRAM_LENGTH,)."""
    down, right = np.gradient(patch)
    strength = np.hypot(right, down).ravel()
    below, share_above = np.divmod(np.arctan2(down, right).ravel() * DIRECTIONS / (2 * np.pi), 1)
    votes = np.zeros((patch.size, DIRECTIONS), np.float32)
    for offset, share in enumerate([1 - share_above, share_above]):
        votes[np.arange(patch.size), (below.astype(int) + offset) % DIRECTIONS] = strength * share
    cells = _POOLING @ (_POOLING @ votes.reshape(PATCH_PX, -1)).reshape(CELLS, PATCH_PX, DIRECTIONS)
    contrast = cv2.blur(cells.sum(axis=2), (3, 3)) + 1  # one grey level, so that noise is not amplified
    return np.asarray(np.sqrt(cells / contrast[..., None]).ravel())
