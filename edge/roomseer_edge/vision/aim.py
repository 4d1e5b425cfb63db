"""Whether the camera still points where it did.

People cover some of a room's edges, and light changes their strength. Only a move displaces them all.
"""

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array

CONFIRM_S = 5.0
MEMORY_S = 600.0
TILES_YX = (4, 6)
MIN_EDGE_LEVELS = 1.0
"""The root mean square step between neighbouring pixels, below which a tile is too plain or dark to judge."""
MIN_TILES = 6
SAME_TILE_CORRELATION = 0.5
SAME_VIEW_SHARE = 0.2


class Aim:
    """Notices that the camera has been moved, by comparing the room's edges with those first seen."""

    def __init__(self) -> None:
        self.moves = 0
        self.is_moved = False
        """True until the camera is put back."""
        self._first: Array = np.empty(0)
        self._current = self._first
        self._checked_s = self._differs_s = 0.0

    def update(self, grey: Array, watched: Array, time_s: float) -> None:
        edges = _tiled_edges(grey, watched)
        elapsed_s, self._checked_s = min(time_s - self._checked_s, CONFIRM_S / 2), time_s
        self._differs_s += elapsed_s
        if edges.shape != self._current.shape:
            self._first = self._current = edges
            self._differs_s = 0.0
        elif not _differ(edges, self._current):
            self._current += (edges - self._current) * (elapsed_s / MEMORY_S)  # furniture moves too
            self._differs_s = 0.0
        elif self._differs_s >= CONFIRM_S:
            self.moves += 1
            self.is_moved = _differ(edges, self._first)
            self._current, self._differs_s = edges if self.is_moved else self._first, 0.0


def _tiled_edges(grey: Array, watched: Array) -> Array:
    """(2 directions, tiles, pixels)"""
    rows, columns = TILES_YX
    height, width = grey.shape[0] // rows, grey.shape[1] // columns
    steps = np.array([cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) * watched for dx in (0, 1)])
    tiles = steps[:, : rows * height, : columns * width].reshape(2, rows, height, columns, width)
    tiles = tiles.transpose(0, 1, 3, 2, 4).reshape(2, rows * columns, -1)
    return np.asarray(tiles - tiles.mean(axis=2, keepdims=True))


def _differ(edges: Array, known: Array) -> bool:
    """Each direction is judged alone, since a pan leaves level edges where they were."""
    strength, known_strength = (np.sqrt((tiles**2).mean(axis=2)) for tiles in (edges, known))
    is_edged, was_edged = strength >= MIN_EDGE_LEVELS, known_strength >= MIN_EDGE_LEVELS
    # Infrared can turn an edge from dark-to-light to the opposite.
    correlates = np.abs((edges * known).mean(axis=2)) >= SAME_TILE_CORRELATION * strength * known_strength
    same_tiles = (correlates & is_edged & was_edged).sum(axis=1)
    tiles = np.minimum(is_edged.sum(axis=1), was_edged.sum(axis=1))
    return bool(((tiles >= MIN_TILES) & (same_tiles < SAME_VIEW_SHARE * tiles)).any())
