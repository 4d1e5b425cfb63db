"""How many frames a second this board can analyse."""

import time
from collections.abc import Callable, Collection, Iterator

import cv2
import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import ANALYSED_FPS, SAMPLE_RATE_HZ, Chunk, Frame, Sound
from roomseer_edge.pipeline.pipeline import Pipeline

WALK_S = 6.0
MAX_MEASURING_S = 8.0


class _DrawnScene:
    """A drawn figure that paces a cluttered room, in noise. Its movement keeps the search for faces going."""

    has_video = has_sound = True

    def __init__(self, size_wh: tuple[int, int], duration_s: float) -> None:
        self._duration_s = duration_s
        self._rng = np.random.default_rng(0)
        clutter = self._rng.integers(90, 220, (18, 32, 3), np.uint8)
        self._room = cv2.resize(clutter, size_wh, interpolation=cv2.INTER_NEAREST)

    def __iter__(self) -> Iterator[Chunk]:
        for time_s in np.arange(0, self._duration_s, 1 / ANALYSED_FPS).tolist():
            yield Frame(time_s, self._picture(x_share=0.2 + 0.6 * time_s / WALK_S))
            yield Sound(
                time_s, self._rng.normal(0, 0.01, int(SAMPLE_RATE_HZ / ANALYSED_FPS)).astype(np.float32)
            )

    def _picture(self, x_share: float) -> Array:
        picture = self._room.copy()
        unit_px = picture.shape[0] / 100

        def oval(centre_xy: tuple[float, float], radii_xy: tuple[float, float], bgr: tuple[int, ...]) -> None:
            centre = (
                round(x_share * picture.shape[1] + centre_xy[0] * unit_px),
                round(centre_xy[1] * unit_px),
            )
            radii = (round(radii_xy[0] * unit_px), round(radii_xy[1] * unit_px))
            cv2.ellipse(picture, centre, radii, 0, 0, 360, bgr, cv2.FILLED, cv2.LINE_AA)

        oval((0, 80), (16, 38), (70, 40, 30))
        oval((0, 28), (9, 11), (30, 35, 45))
        oval((0, 32), (8, 10.5), (130, 160, 210))
        for side in (-1, 1):
            oval((3.3 * side, 27.8), (2.2, 0.5), (40, 50, 70))
            oval((3.3 * side, 30), (1.7, 0.8), (50, 50, 60))
        oval((0, 34.5), (1.5, 0.6), (90, 110, 160))
        oval((0, 37.7), (2.8, 0.7), (80, 80, 150))
        return picture


def measure_fps(
    bundle: Bundle,
    tasks: Collection[str],
    config: Config,
    size_wh: tuple[int, int],
    clock: Callable[[], float] = time.perf_counter,
    scene_s: float = WALK_S,
) -> float:
    """On a drawn scene, and without the cost of capture."""
    scene = _DrawnScene(size_wh, scene_s)
    frames, spent_s = 0, 0.0
    pipeline = Pipeline(bundle, tasks, scene, "doctor", config)
    for chunk in scene:
        started_s = clock()
        pipeline.push(chunk)
        spent_s += clock() - started_s
        frames += isinstance(chunk, Frame)
        if spent_s > MAX_MEASURING_S:
            break
    return frames / spent_s
