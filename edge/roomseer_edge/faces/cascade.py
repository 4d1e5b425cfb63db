"""Our own detector: a cascade of lookup tables over local patterns, for upright faces down to small sizes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.faces.boxes import Faces, blend, clusters, squares_xywh
from roomseer_edge.faces.patterns import FEATURES, WINDOW, pattern_planes
from roomseer_edge.faces.pixels import PIXEL_FEATURES, PixelStage

TASK = "faces"
GRAPH, PIXEL_GRAPH = "cascade", "pixels"
FEATURES_WITH_PIXELS = f"{FEATURES}+{PIXEL_FEATURES}"
MIN_FACE_PX = 18.0
LEVEL_RATIO = 1.19
STRIDE = 2
_OVERHANG = 4
"""How far a window may cross the picture's edge, so that a tight crop still holds a face."""
_SAME_FACE_OVERLAP = 0.4
_NEIGHBOURS_YX = np.mgrid[-1:2, -1:2].reshape(2, -1).T


@dataclass(frozen=True)
class Level:
    """One size of the picture, with the overhang around it."""

    grey: Array
    planes: Array
    step_xy: Array
    """The picture's pixels for each of the level's."""

    @property
    def last_corner_yx(self) -> Array:
        return np.subtract(self.planes.shape[1:], WINDOW)

    def grid_yx(self) -> Array:
        rows, columns = (np.arange(0, last + 1, STRIDE, dtype=np.int32) for last in self.last_corner_yx)
        return np.stack(np.broadcast_arrays(rows[:, None], columns), axis=-1).reshape(-1, 2)

    def boxes_xywh(self, corners_yx: Array) -> Array:
        centres = (corners_yx[:, ::-1] - _OVERHANG + WINDOW / 2) * self.step_xy
        return squares_xywh(centres, WINDOW * self.step_xy.mean())


def pyramid(grey: Array, min_face_px: float, max_face_px: float = math.inf) -> Iterator[Level]:
    full_wh = np.array(grey.shape[::-1])
    face_px = min_face_px
    while face_px <= min(max_face_px, full_wh.min() * WINDOW / (WINDOW - 2 * _OVERHANG)):
        width, height = np.rint(full_wh * WINDOW / face_px).astype(int).tolist()
        # Halving averages every pixel, and keeps the next step from aliasing.
        while grey.shape[1] >= 2 * width:
            grey = cv2.resize(grey, (grey.shape[1] // 2, grey.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
        padded = np.pad(cv2.resize(grey, (width, height)), _OVERHANG, "edge")
        yield Level(padded, pattern_planes(padded), full_wh / (width, height))
        face_px *= LEVEL_RATIO


def surviving_windows(graph: Graph, level: Level, corners_yx: Array) -> tuple[Array, Array]:
    """The corners of the windows that pass every stage, and their margins over the last threshold."""
    width = level.planes.shape[2]
    corners = (corners_yx[:, 0] * width + corners_yx[:, 1]).astype(np.int32, copy=False)
    survivors, margins = graph(planes=level.planes, corners=corners)
    return np.column_stack(np.divmod(survivors, width)), margins


@dataclass(frozen=True)
class Cascade:
    """Scores are evidence: 0 at the threshold, and one more for each e-fold drop in false alarms."""

    graph: Graph
    threshold: float = 0.0
    spread: float = 1.0
    last_stage: PixelStage | None = None

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Cascade":
        pixels = f"{TASK}/{PIXEL_GRAPH}"
        has_pixels = bundle.has_graph(pixels)
        settings = bundle.task(TASK, FEATURES_WITH_PIXELS if has_pixels else FEATURES).settings
        last_stage = PixelStage(bundle.graph(pixels), settings["min_log_odds"]) if has_pixels else None
        return cls(bundle.graph(f"{TASK}/{GRAPH}"), settings["threshold"], settings["spread"], last_stage)

    def candidates(self, grey: Array, min_face_px: float, max_face_px: float = math.inf) -> Faces:
        """Every place that passes all the stages, however weak its evidence."""
        windows = Faces.join(map(self._scan, pyramid(grey, min_face_px, max_face_px)))
        return Faces.join(self._merge(cluster) for cluster in clusters(windows, _SAME_FACE_OVERLAP))

    def _scan(self, level: Level) -> Faces:
        """A coarse grid first, then every pixel around what passed."""
        corners_yx, margins = self._judge(level, level.grid_yx())
        if len(corners_yx):
            around = np.clip(corners_yx[:, None] + _NEIGHBOURS_YX, 0, level.last_corner_yx).reshape(-1, 2)
            corners_yx, margins = self._judge(level, np.unique(around, axis=0))
        return Faces.upright(level.boxes_xywh(corners_yx), margins)

    def _judge(self, level: Level, corners_yx: Array) -> tuple[Array, Array]:
        corners_yx, margins = surviving_windows(self.graph, level, corners_yx)
        return (
            self.last_stage.surviving_windows(level.grey, corners_yx)
            if self.last_stage
            else (corners_yx, margins)
        )

    def _merge(self, cluster: Faces) -> Faces:
        # A face passes at many neighbouring places and sizes, and a chance likeness at few.
        strength = math.sqrt(cluster.scores.sum())
        return blend(cluster, cluster.scores, (strength - self.threshold) / self.spread)
