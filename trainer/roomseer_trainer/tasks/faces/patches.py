"""Aligned patches, and the endless jittered windows that are drawn from them."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from roomseer_edge.bundle.networks import BLAZEFACE, FACE_MESH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.blazeface import NATIVE_SIZE, BlazeFace
from roomseer_edge.tasks.faces.cascade import TASK, Cascade
from roomseer_edge.tasks.faces.mesh import FaceMesh, Landmarks
from roomseer_edge.tasks.faces.patterns import WINDOW, pattern_planes, window_codes
from roomseer_edge.tasks.faces.pyramid import LEVEL_RATIO, STRIDE
from roomseer_edge.vision.crops import Crop
from roomseer_edge.vision.detections import centres_xy
from roomseer_trainer.tasks.faces.scenes import degrade

TIGHT_CROP_PX = 32
"""A picture smaller than this is one window as it stands."""
MAX_YAW_RAD = math.radians(40)
_PATCH, _FACE_IN_PATCH = 64, 32
_CONTEXT = 8
"""Around a window: the lighting is normalised against it."""
_TILE = WINDOW + 2 * _CONTEXT
_SHEET_TILES = 100
_ROLL_JITTER_RAD = math.radians(6)
_EYES, _LIPS = [[33, 133], [362, 263]], [61, 291, 0, 17]


class Aligner:
    """A cutter of upright, standard-size face patches from portraits, by the best detector in a bundle."""

    def __init__(self, bundle: Bundle) -> None:
        has_networks = bundle.has_graph(BLAZEFACE) and bundle.has_graph(FACE_MESH)
        self._networks = (BlazeFace(bundle), FaceMesh(bundle)) if has_networks else None
        self._cascade = Cascade.from_bundle(bundle) if TASK in bundle.manifest.tasks else None

    def patch(self, image_bgr: Array) -> Array:
        """Where no face can be found, the picture is taken at its word."""
        grey = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY)
        if min(grey.shape) < TIGHT_CROP_PX:
            return whole_patch(grey)
        if landmarks := self._landmarks(image_bgr):
            return _patch_by_landmarks(grey, landmarks)
        if self._cascade:
            faces = self._cascade.candidates(grey, max(WINDOW, min(grey.shape) / 8)).best_first()
            if len(faces) and faces.scores[0] > 0:
                return _crop(centres_xy(faces.boxes_xywh[0]), faces.boxes_xywh[0, 2]).cut(grey)
        return whole_patch(grey)

    def frontal_patch(self, image_bgr: Array) -> Array | None:
        """None unless the networks find a face that is turned towards the camera."""
        landmarks = self._landmarks(image_bgr)
        if landmarks is None:
            return None
        across = np.diff(landmarks.points_xyz[_EYES].mean(axis=1), axis=0)[0]
        if abs(across[2]) > math.sin(MAX_YAW_RAD) * np.linalg.norm(across):
            return None
        return _patch_by_landmarks(cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY), landmarks)

    def _landmarks(self, image_bgr: Array) -> Landmarks | None:
        if self._networks is None:
            return None
        blazeface, mesh = self._networks
        size_wh = np.array(image_bgr.shape[1::-1])
        size = NATIVE_SIZE if size_wh.max() > NATIVE_SIZE / 2 else NATIVE_SIZE // 2
        faces = blazeface.detect(image_bgr, Crop.square(size_wh / 2, 2.0 * size_wh.max(), size))
        return mesh.locate(image_bgr, faces.boxes_xywh[0]) if len(faces) else None


def whole_patch(grey: Array) -> Array:
    return _crop(np.divide(grey.shape[::-1], 2), min(grey.shape)).cut(grey)


def mean_window(patches: Array) -> Array:
    """The average patch at the cascade's scale, with its context."""
    crop = Crop.square(np.full(2, _PATCH / 2), _TILE * _FACE_IN_PATCH / WINDOW, _TILE)
    return crop.cut(patches.mean(axis=0).astype(np.uint8))


def jittered_sheets(patches: Sequence[Array], rng: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Strips of the patches, and their windows' corners: as far off as the scan and a tilt put them."""
    for start in range(0, len(patches), _SHEET_TILES):
        tiles = [_jitter(patch, rng) for patch in patches[start : start + _SHEET_TILES]]
        yield degrade(np.vstack(tiles), rng), np.outer(np.arange(len(tiles)), [_TILE, 0]) + _CONTEXT


def jittered_codes(patches: Array, count: int, rng: np.random.Generator) -> Array:
    """(sites, about `count`), from patches drawn at random."""
    draws = (list(rng.choice(patches, _SHEET_TILES)) for _ in range(math.ceil(count / _SHEET_TILES)))
    sheets = (sheet for drawn in draws for sheet in jittered_sheets(drawn, rng))
    return np.hstack([window_codes(pattern_planes(grey), corners_yx) for grey, corners_yx in sheets])


def _jitter(patch: Array, rng: np.random.Generator) -> Array:
    shift_x, shift_y, zoom, stretch, mirror = rng.uniform(-1, 1, 5)
    step = _FACE_IN_PATCH / WINDOW * LEVEL_RATIO ** (zoom / 2)
    roll_rad = rng.normal(0, _ROLL_JITTER_RAD)
    cos, sin = step * math.cos(roll_rad), step * math.sin(roll_rad)
    axes = np.array([[cos, -sin], [sin, cos]]) * [math.copysign(1 + 0.06 * stretch, mirror), 1]
    centre = (_PATCH - 1) / 2 + step * STRIDE / 2 * np.array([shift_x, shift_y])
    matrix = np.column_stack([axes, centre - axes.sum(axis=1) * (_TILE - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(patch, matrix, (_TILE, _TILE), None, flags, cv2.BORDER_REPLICATE)


def _patch_by_landmarks(grey: Array, landmarks: Landmarks) -> Array:
    """The proportions put the window where BlazeFace puts its box."""
    eyes, mouth = landmarks.points_xyz[_EYES].mean(axis=1), landmarks.points_xyz[_LIPS].mean(axis=0)
    down = (mouth - eyes.mean(axis=0))[:2]
    side_px = 1.12 * float(np.linalg.norm(eyes[1] - eyes[0]) + np.linalg.norm(down))
    crop = _crop(eyes.mean(axis=0)[:2] + 0.42 * down, side_px, landmarks.roll_rad)
    return crop.cut(grey, cv2.BORDER_REFLECT)  # streaks past a tight crop's edge would be learnt as a clue


def _crop(centre_xy: Array, side_px: float, roll_rad: float = 0.0) -> Crop:
    return Crop.square(centre_xy, side_px * _PATCH / _FACE_IN_PATCH, _PATCH, roll_rad)
