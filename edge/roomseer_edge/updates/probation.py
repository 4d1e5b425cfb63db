"""Signs that a bundle does not suit its room or its board. Times are those of the stream."""

from collections import deque
from dataclasses import dataclass

from roomseer_edge.messages import ALERTS, Message
from roomseer_edge.sources.chunks import Chunk, Frame

STORM_WINDOW_S, STORM_ALERTS, STORM_RATIO = 300.0, 10, 3.0
PACE_WINDOW_S = 30.0
BUSY_SHARE, STARVED_FPS = 0.8, 1.0


@dataclass(frozen=True)
class Work:
    """What one push into the pipeline took and gave."""

    time_s: float
    cpu_s: float
    frames: int
    alerts: int
    """Those that a cooldown suppressed too."""

    @classmethod
    def of(cls, time_s: float, cpu_s: float, chunk: Chunk, messages: list[Message]) -> "Work":
        alerts = [message.payload for message in messages if message.topic == ALERTS]
        episodes = sum(1 + alert["suppressed"] for alert in alerts if isinstance(alert, dict))
        return cls(time_s, cpu_s, isinstance(chunk, Frame), episodes)


class Conduct:
    """A bundle is compared with the one before, so a noisy room or a slow board is not held against it."""

    def __init__(self, start_s: float, before: "Conduct | None" = None) -> None:
        self.start_s = self.now_s = self._window_start_s = start_s
        self._alerts_s: deque[float] = deque()
        self._cpu_s, self._frames = 0.0, 0
        self._is_swamped = False
        self._was_swamped = before is not None and before._is_swamped
        self._usual_alerts = len(before._alerts_s) if before else 0

    def note(self, work: Work) -> None:
        self.now_s = work.time_s
        self._alerts_s.extend([work.time_s] * work.alerts)
        while self._alerts_s and self._alerts_s[0] < work.time_s - STORM_WINDOW_S:
            self._alerts_s.popleft()
        self._cpu_s, self._frames = self._cpu_s + work.cpu_s, self._frames + work.frames
        if (span_s := work.time_s - self._window_start_s) >= PACE_WINDOW_S:
            # A busy board drops frames, which is fine until hardly any are left or the sound backs up.
            is_starved = self._cpu_s > BUSY_SHARE * span_s and self._frames < STARVED_FPS * span_s
            self._is_swamped = is_starved or self._cpu_s > 1.1 * span_s
            self._window_start_s, self._cpu_s, self._frames = work.time_s, 0.0, 0

    @property
    def offence(self) -> str | None:
        if len(self._alerts_s) >= max(STORM_ALERTS, STORM_RATIO * self._usual_alerts):
            return f"an alert storm, of {len(self._alerts_s)} within {STORM_WINDOW_S / 60:g} minutes"
        if self._is_swamped and not self._was_swamped:
            return "it was too slow for this board"
        return None
