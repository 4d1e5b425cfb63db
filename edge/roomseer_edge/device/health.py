"""The `health` payload: how the device itself is doing, and when to say so."""

import math
import resource
import sys
import time
from pathlib import Path

from roomseer_edge import __version__
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.messages import Message, Payload
from roomseer_edge.core.readings import Moment

INTERVAL_S = 60.0
MIN_INTERVAL_S = 1.0
LIVE_FOR_S = 60.0
MIN_SHOWN_SCORE = 0.01
_THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")


class Health:
    """An observer of the pipeline that gathers the `health` message.

    Rates are per second of the stream, so a file shows its live cost.
    """

    def __init__(self) -> None:
        self._reported_s = self._live_until_s = -math.inf
        self._condition: Payload = {}
        self.latest: Payload = {}
        self._since_s, self._since_cpu_s, self._frames = 0.0, time.process_time(), 0
        self._rates: Payload = {"fps": None, "cpu_percent": None}
        self._peak_scores: dict[str, float] = {}
        self._peak_dbfs: float | None = None

    def add_frame(self, frame: Frame) -> None:
        self._frames += 1

    def add_moment(self, moment: Moment, messages: list[Message]) -> None:
        if heard := moment.heard:
            peaks = self._peak_scores
            self._peak_scores = {
                label: max(score, peaks.get(label, 0)) for label, score in heard.scores.items()
            }
            self._peak_dbfs = max(heard.level_dbfs, -math.inf if self._peak_dbfs is None else self._peak_dbfs)

    def go_live(self, time_s: float) -> None:
        """Somebody is watching: report every second for a while."""
        self._live_until_s = time_s + LIVE_FOR_S

    def hurry(self) -> None:
        """The next report is due as soon as may be."""
        self._condition = {}

    def is_due(self, time_s: float, condition: Payload) -> bool:
        """`condition` is the part of the report whose every change is news."""
        is_urgent = condition != self._condition or time_s < self._live_until_s
        return time_s - self._reported_s >= (MIN_INTERVAL_S if is_urgent else INTERVAL_S)

    def report(self, time_s: float, condition: Payload, details: Payload) -> Payload:
        """Covers the time since the last report."""
        self._measure_rates(time_s)
        scores = {
            label: round(score, 2) for label, score in self._peak_scores.items() if score >= MIN_SHOWN_SCORE
        }
        level_dbfs = None if self._peak_dbfs is None else round(self._peak_dbfs)
        self._reported_s, self._condition, self._peak_scores, self._peak_dbfs = time_s, condition, {}, None
        self.latest = {
            **condition,
            **details,
            **self._rates,
            "scores": scores,
            "level_dbfs": level_dbfs,
            "memory_mb": _peak_memory_mb(),
            "temperature_c": _temperature_c(),
            "software": __version__,
        }
        return self.latest

    def _measure_rates(self, time_s: float) -> None:
        if (elapsed_s := time_s - self._since_s) >= MIN_INTERVAL_S:
            cpu_s = time.process_time()
            self._rates = {
                "fps": round(self._frames / elapsed_s, 1),
                "cpu_percent": round(100 * (cpu_s - self._since_cpu_s) / elapsed_s, 1),
            }
            self._since_s, self._since_cpu_s, self._frames = time_s, cpu_s, 0


def _peak_memory_mb() -> int:
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes / 1e6)


def _temperature_c() -> float | None:
    try:
        return round(int(_THERMOMETER.read_text()) / 1000, 1)
    except (OSError, ValueError):
        return None
