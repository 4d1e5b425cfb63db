"""Writes the history, and deletes what has expired."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

from roomseer_deploy.dashboard.payloads import Alert, State
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.fleet.attention import WRONG_CLOCK_S
from roomseer_deploy.fleet.contact import SILENT_AFTER_S
from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.history.forgetting import remembered_from_s
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_edge.core.messages import ONLINE

MAX_DELAY_S = 365 * DAY_S
"""An alert that claims to be older has a wrong clock."""
MIN_SPAN_S = 1.0
"""Between changes of occupancy, which do not wait for `Timing.step_s` as head counts and activities do."""

Reading = tuple[str, int | None, str | None]


@dataclass
class _Span:
    start_s: float
    end_s: float
    reading: Reading
    stretch: object


class Recorder:
    """Records alerts, and each room's states as spans: stretches of time in which nothing changed."""

    def __init__(self, history: HistoryWriter, timing: Timing) -> None:
        self._history, self._timing = history, timing
        self._spans: dict[str, _Span] = {}
        ((self._beginning_s,),) = history.read("SELECT time_s FROM beginning")
        history.on_forgetting(lambda device: self._spans.pop(device, None))

    def memory_s(self, device: str) -> float:
        """How far back a room's alerts are wanted."""
        now_s = time.time()
        return now_s - max(self._horizon_s(now_s), self._remembered_from_s(device, now_s))

    def last_recorded_s(self, device: str) -> float | None:
        query = "SELECT end_s FROM spans WHERE device = ? ORDER BY start_s DESC LIMIT 1"
        return next((end_s for (end_s,) in self._history.read(query, device)), None)

    def record(self, rooms: Iterable[Room], now_s: float) -> None:
        """A span reaches to the last word from its room, and no further. A short absence leaves a gap too."""
        for room in rooms:
            span, heard_s = self._spans.get(room.name), room.state_heard_s
            if heard_s is not None and (span is None or heard_s > span.end_s):
                self._note(room, heard_s, now_s if room.status == ONLINE else math.inf)

    def _note(self, room: Room, heard_s: float, now_s: float) -> None:
        span, reading = self._spans.get(room.name), _reading(room.state)
        if span and span.stretch is room.stretch and heard_s - span.end_s <= SILENT_AFTER_S:
            step_s = self._timing.step_s
            if now_s - span.end_s < (step_s if reading[0] == span.reading[0] else min(step_s, MIN_SPAN_S)):
                return
            span.end_s = heard_s
            self._write(room.name, span)
            if reading == span.reading:
                return
        if heard_s >= self._remembered_from_s(room.name, now_s):
            self._spans[room.name] = _Span(heard_s, heard_s, reading, room.stretch)

    def add_alert(
        self, device: str, alert: Alert, now_s: float, clock_skew_s: float = 0.0
    ) -> tuple[float, bool] | None:
        """Returns its time and whether that is only the time of its arrival, or None if it is no news."""
        is_too_old = alert.repeat and alert.time and alert.time.timestamp() < self._horizon_s(now_s)
        if (
            is_too_old
            or self._is_forgotten(device, alert, now_s, clock_skew_s)
            or self._history.read("SELECT 1 FROM alerts WHERE device = ? AND id = ?", device, alert.id)
        ):
            return None
        time_s = _believable_time_s(alert, now_s)
        when = time_s or now_s, time_s is None
        self._history.write(
            "INSERT OR IGNORE INTO alerts (device, id, time_s, is_time_estimated, received_s, payload)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            *(device, alert.id, *when, now_s, alert.model_dump_json(exclude={"time", "clock_synced"})),
        )
        return when

    def expire(self, now_s: float) -> None:
        """Alerts and verdicts. Spans go once they are in the hourly totals."""
        timing, write = self._timing, self._history.write
        oldest_s = now_s - timing.keep_days * DAY_S
        write("DELETE FROM alerts WHERE received_s < ?", oldest_s)
        verdict_days = max(timing.keep_days, timing.keep_verdicts_days)
        write("DELETE FROM verdicts WHERE given_s < ?", now_s - verdict_days * DAY_S)

    def _horizon_s(self, now_s: float) -> float:
        """An alert from before this may have expired, or have come before the dashboard's first run."""
        return float(max(self._beginning_s, now_s - self._timing.keep_days * DAY_S))

    def _remembered_from_s(self, device: str, now_s: float) -> float:
        return remembered_from_s(self._history.forgotten_s.get(device), now_s)

    def _is_forgotten(self, device: str, alert: Alert, now_s: float, clock_skew_s: float) -> bool:
        """An alert of unknown time is news, unless it is a repeat: the journal gives such a one if it is."""
        if not (from_s := self._remembered_from_s(device, now_s)):
            return False
        if alert.time is None or _believable_time_s(alert, now_s) is None:
            return alert.repeat
        return alert.time.timestamp() - clock_skew_s < from_s

    def _write(self, device: str, span: _Span) -> None:
        row = device, span.start_s, span.end_s, *span.reading
        self._history.write(
            "INSERT OR REPLACE INTO spans VALUES (?, ?, ?, ?, ?, ?)", *row, is_expendable=True
        )
        if span.end_s - span.start_s > DAY_S:  # or a room that never changes would never expire
            span.start_s = span.end_s


def _reading(state: State) -> Reading:
    return (state.occupancy, None, None) if state.paused else (state.occupancy, state.people, state.activity)


def _believable_time_s(alert: Alert, now_s: float) -> float | None:
    if alert.time is None:
        return None
    delay_s = now_s - alert.time.timestamp()
    is_believable = (
        -WRONG_CLOCK_S <= delay_s <= (WRONG_CLOCK_S if alert.clock_synced is False else MAX_DELAY_S)
    )
    return now_s - max(delay_s, 0) if is_believable else None
