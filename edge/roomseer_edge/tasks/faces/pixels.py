"""The book's reference model (section 11.3): a Bayesian network over a window's 19x19 pixels."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.patterns import WINDOW

PIXEL_FEATURES = "pixels-1"
SIDE = 19
_SHRINK = cv2.resize(np.eye(WINDOW, dtype=np.float32), (WINDOW, SIDE), interpolation=cv2.INTER_AREA)
_PLANES = np.column_stack([np.ones(SIDE**2), *(np.indices((SIDE, SIDE)).reshape(2, -1) - SIDE // 2)])
_RAMPS = _PLANES / np.linalg.norm(_PLANES, axis=0)
"""An orthonormal basis of the planes, which stand for light that falls from one side."""
_CONTRAST_FLOOR = 2.0
"""In grey levels. It keeps noise from becoming texture."""
_BATCH_WINDOWS = 1024


def window_pixels(grey: Array, corners_yx: Array) -> Array:
    """(windows, 361) float32: each window less its best-fitting plane, at unit contrast."""
    windows = sliding_window_view(grey, (WINDOW, WINDOW))[corners_yx[:, 0], corners_yx[:, 1]]
    pixels = (_SHRINK @ windows @ _SHRINK.T).reshape(-1, SIDE**2)
    detail = pixels - pixels @ _RAMPS @ _RAMPS.T
    return np.asarray(detail / (detail.std(axis=1, keepdims=True) + _CONTRAST_FLOOR), np.float32)


@dataclass(frozen=True)
class PixelStage:
    """A last stage behind the cascade, which judges a window by its pixels."""

    graph: Graph
    """A classifier whose first class is the face."""
    min_log_odds: float

    def margins(self, grey: Array, corners_yx: Array) -> Array:
        """In nats. A window passes if its margin is above 0."""
        margins = np.empty(len(corners_yx))
        for start in range(0, len(corners_yx), _BATCH_WINDOWS):
            batch = slice(start, start + _BATCH_WINDOWS)
            log_joint = self.graph(features=window_pixels(grey, corners_yx[batch]))[0]
            margins[batch] = log_joint[:, 0] - log_joint[:, 1] - self.min_log_odds
        return margins
