"""Signs that a bundle does not suit its room or its board. Time counts only while the device senses."""

from collections import deque
from dataclasses import dataclass

from roomseer_edge.config.strict import Table

STORM_WINDOW_S, STORM_ALERTS, STORM_RATIO = 300.0, 10, 3.0
MIN_RATE_SPAN_S = 30.0
"""Or one chance alert just after a start would excuse any storm."""
PACE_WINDOW_S = 30.0
BUSY_SHARE, STARVED_FPS = 0.8, 1.0


@dataclass(frozen=True)
class Work:
    """The time that the pipeline spent on one chunk, and the frames and alerts that it counted."""

    elapsed_s: float
    cpu_s: float
    frames: int
    alerts: int
    """Those that a cooldown holds back too."""


class Baseline(Table):
    """How the previous bundle performed.

    A new one is compared with it, and so is not blamed for a noisy room.
    """

    alerts: int = 0
    """For each STORM_WINDOW_S, even if it ran for less."""
    is_swamped: bool = False


class Performance:
    """Measures a running bundle's alert rate and CPU load, to tell if it does worse than a `Baseline`."""

    def __init__(self) -> None:
        self.sensed_s = self._window_start_s = 0.0
        self._alerts_s: deque[float] = deque()
        self._cpu_s, self._frames = 0.0, 0
        self._is_swamped = False

    @property
    def baseline(self) -> Baseline:
        span_s = min(max(self.sensed_s, MIN_RATE_SPAN_S), STORM_WINDOW_S)
        return Baseline(
            alerts=round(len(self._alerts_s) * STORM_WINDOW_S / span_s),
            is_swamped=self._is_swamped if self._window_start_s else self._was_swamped_for(self.sensed_s),
        )

    def note(self, work: Work) -> None:
        self.sensed_s += work.elapsed_s
        self._alerts_s.extend([self.sensed_s] * work.alerts)
        while self._alerts_s and self._alerts_s[0] < self.sensed_s - STORM_WINDOW_S:
            self._alerts_s.popleft()
        self._cpu_s, self._frames = self._cpu_s + work.cpu_s, self._frames + work.frames
        if (span_s := self.sensed_s - self._window_start_s) >= PACE_WINDOW_S:
            self._is_swamped = self._was_swamped_for(span_s)
            self._window_start_s, self._cpu_s, self._frames = self.sensed_s, 0.0, 0

    def regression_from(self, before: Baseline) -> str | None:
        if len(self._alerts_s) >= max(STORM_ALERTS, STORM_RATIO * before.alerts):
            return f"an alert storm, of {len(self._alerts_s)} within {STORM_WINDOW_S / 60:g} minutes"
        if self._is_swamped and not before.is_swamped:
            return "it was too slow for this board"
        return None

    def _was_swamped_for(self, span_s: float) -> bool:
        # A busy board drops frames, which is fine until hardly any are left or the sound backs up.
        is_starved = self._cpu_s > BUSY_SHARE * span_s and self._frames < STARVED_FPS * span_s
        return is_starved or self._cpu_s > 1.1 * span_s
