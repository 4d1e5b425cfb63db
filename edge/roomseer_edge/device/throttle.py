"""Lowers the frame rate on a board that cannot keep up. Sound is never skipped."""

import logging
import math
from dataclasses import dataclass

from roomseer_edge.core.chunks import ANALYSED_FPS, Chunk, Frame

logger = logging.getLogger(__name__)

WINDOW_S = 4.0
MAX_BUSY_SHARE = 0.8
"""The rest is for capture, the network, and the burst of work when somebody walks in."""
RECOVERY_BUSY_SHARE = 0.6
MAX_STRIDE = 5
MIN_GOOD_FPS = 5.0
"""Below this, short events and speakers are missed, which the operator should hear of."""


@dataclass
class _Window:
    start_s: float
    frames: int = 0
    frames_busy_s: float = 0.0
    other_busy_s: float = 0.0


class Throttle:
    """Analyses every `stride`th frame: the most that the last window's cost allows."""

    def __init__(self) -> None:
        self._stride = self._widest_stride = 1
        self._admitted_s = -math.inf
        self._window = _Window(0.0)

    @property
    def fps_limit(self) -> float:
        return round(ANALYSED_FPS / self._stride, 1)

    @property
    def problems(self) -> list[str]:
        return [self._description] if self.fps_limit < MIN_GOOD_FPS else []

    def admits(self, chunk: Chunk) -> bool:
        if not isinstance(chunk, Frame) or self._stride == 1:
            return True
        if (chunk.time_s - self._admitted_s) * ANALYSED_FPS < self._stride - 0.5:
            return False
        self._admitted_s = chunk.time_s
        return True

    def note(self, chunk: Chunk, busy_s: float) -> None:
        """`busy_s` is by the wall clock, since other programs' load slows the analysis too."""
        window = self._window
        if isinstance(chunk, Frame):
            window.frames += 1
            window.frames_busy_s += busy_s
        else:
            window.other_busy_s += busy_s
        if (elapsed_s := chunk.time_s - window.start_s) >= WINDOW_S:
            if window.frames:
                self._adjust(window.frames_busy_s / window.frames, window.other_busy_s / elapsed_s)
            self._window = _Window(chunk.time_s)

    def _adjust(self, frame_cost_s: float, other_share: float) -> None:
        def fits(stride: int) -> bool:
            allowed = RECOVERY_BUSY_SHARE if stride < self._stride else MAX_BUSY_SHARE
            return other_share + frame_cost_s * ANALYSED_FPS / stride <= allowed

        self._stride = next(filter(fits, range(1, MAX_STRIDE)), MAX_STRIDE)
        if self._stride > self._widest_stride:  # or every visit to the room would fill the journal
            self._widest_stride = self._stride
            logger.warning(self._description)

    @property
    def _description(self) -> str:
        return (
            f"The board cannot keep up, and analyses {self.fps_limit:g} of {ANALYSED_FPS:g} frames a second. "
            "Turn off a task, or check its cooling."
        )
