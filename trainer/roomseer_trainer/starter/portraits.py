"""Studio portraits, made to look like faces that a room's camera sees."""

import cv2
import numpy as np
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial.transform import Rotation

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.mesh import Landmarks

MAX_TURN_DEG = np.array([20, 40, 15])
"""Pitch, yaw and roll."""
FACE_HEIGHTS_PX = (30, 160)
_CANVAS = 224
_FACE_SHARE = 0.55
_WARP_GRID = 56


def degraded(image_bgr: Array, landmarks: Landmarks, rng: np.random.Generator) -> tuple[Array, Array]:
    """The face turned, mirrored, badly lit, shrunk, blurred and compressed at random, and its box."""
    image = turned(image_bgr, landmarks, rng.triangular(-1, 0, 1, 3) * MAX_TURN_DEG)
    image = _relit(image[:, :: rng.choice([1, -1])], rng)
    side = round(np.exp(rng.uniform(*np.log(FACE_HEIGHTS_PX))) / _FACE_SHARE)
    image = _filmed(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), rng)
    corner = (1 - _FACE_SHARE) / 2 + rng.normal(0, 0.02, 2)
    return image, side * np.array([*corner, _FACE_SHARE, _FACE_SHARE])


def turned(image_bgr: Array, landmarks: Landmarks, angles_deg: Array) -> Array:
    """The face in the middle of a square, redrawn with its mesh rotated by pitch, yaw and roll."""
    box_xywh = landmarks.box_xywh
    scale = _FACE_SHARE * _CANVAS / box_xywh[2:].max()
    small = cv2.resize(image_bgr, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    centre_xyz = np.append(box_xywh[:2] + box_xywh[2:] / 2, landmarks.points_xyz[:, 2].mean())
    face_xyz = (landmarks.points_xyz - centre_xyz) * scale
    # A wide ring at the depth of the ears carries the hair and the background along.
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    ring_xyz = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(16)]) * 1.5 * _CANVAS
    points_xyz = np.concatenate([face_xyz, ring_xyz + np.array([0, 0, face_xyz[:, 2].max()])])

    moved_xy = Rotation.from_euler("xyz", angles_deg, degrees=True).apply(points_xyz)[:, :2]
    source_of = LinearNDInterpolator(moved_xy, points_xyz[:, :2] + centre_xyz[:2] * scale, fill_value=0)
    steps = ((np.arange(_WARP_GRID) + 0.5) / _WARP_GRID - 0.5) * _CANVAS
    sources = cv2.resize(source_of(*np.meshgrid(steps, steps)).astype(np.float32), (_CANVAS, _CANVAS))
    return cv2.remap(small, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def _relit(image_bgr: Array, rng: np.random.Generator) -> Array:
    """Uneven light of any strength and colour, and sometimes no colour at all."""
    patches = cv2.resize(rng.normal(0, 0.35, (4, 4)), (_CANVAS, _CANVAS), interpolation=cv2.INTER_CUBIC)
    light = np.exp(patches[..., None] + rng.normal(0, 0.08, 3) + rng.uniform(-0.8, 0.2)).astype(np.float32)
    image = (image_bgr / np.float32(255)) ** np.float32(rng.uniform(0.7, 1.5)) * light
    if rng.random() < 0.2:
        image[:] = image.mean(axis=2, keepdims=True)
    return np.asarray(255 * image)


def _filmed(image: Array, rng: np.random.Generator) -> Array:
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.1, 1.0))
    noisy = np.clip(image + rng.normal(0, rng.uniform(0, 4), image.shape), 0, 255).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 96))])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
