"""Our own detector: a cascade of lookup tables over local patterns, for upright faces down to small sizes."""

import math
from dataclasses import dataclass

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.patterns import FEATURES
from roomseer_edge.tasks.faces.pixels import PIXEL_FEATURES, PixelStage
from roomseer_edge.tasks.faces.pyramid import Sheet, pyramid
from roomseer_edge.vision.detections import Detections, blend, clusters

TASK = "faces"
GRAPH, PIXEL_GRAPH = "cascade", "pixels"
FEATURES_WITH_PIXELS = f"{FEATURES}+{PIXEL_FEATURES}"
MIN_FACE_PX = 18.0
_SAME_FACE_OVERLAP = 0.4


@dataclass(frozen=True)
class Cascade:
    """A face detector of boosted stages, each of which rejects most of the windows that reach it.

    Scores are evidence: 0 at the threshold, and one more for each e-fold drop in false alarms.
    """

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

    def candidates(self, grey: Array, min_face_px: float, max_face_px: float = math.inf) -> Detections:
        """Every place that passes all the stages, however weak its evidence."""
        windows = Detections.join(map(self._scan, pyramid(grey, min_face_px, max_face_px)))
        return Detections.join(self._merge(cluster) for cluster in clusters(windows, _SAME_FACE_OVERLAP))

    def _scan(self, sheet: Sheet) -> Detections:
        """A coarse grid first, then every pixel around what passed."""
        corners, _ = self._judge(sheet, sheet.grid())
        if not len(corners):
            return Detections.empty()
        corners, margins = self._judge(sheet, sheet.around(corners))
        return Detections.upright(sheet.boxes_xywh(corners), margins)

    def _judge(self, sheet: Sheet, corners: Array) -> tuple[Array, Array]:
        """The windows that pass every stage, and their margins over the last threshold."""
        corners, margins = self.graph(planes=sheet.planes, corners=corners)
        if self.last_stage is None:
            return corners, margins
        margins = self.last_stage.margins(sheet.grey, sheet.yx(corners))
        return corners[margins > 0], margins[margins > 0]

    def _merge(self, cluster: Detections) -> Detections:
        # A face passes at many neighbouring places and sizes, and a chance likeness at few.
        strength = math.sqrt(cluster.scores.sum())
        return blend(cluster, cluster.scores, (strength - self.threshold) / self.spread)
