"""Writes the history, and deletes what has expired."""

import time
from collections.abc import Collection

from roomseer_deploy.dashboard.payloads import Alert
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.dashboard.spans import OCCUPANCY, ZONES, SpanRecorder
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.fleet.attention import WRONG_CLOCK_S
from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.history.writer import HistoryWriter

MAX_DELAY_S = 365 * DAY_S
"""An alert that claims to be older has a wrong clock."""


class Recorder:
    """Records alerts, and each room's occupancy and zone counts."""

    def __init__(self, history: HistoryWriter, timing: Timing) -> None:
        self._history, self._timing = history, timing
        self._span_recorders = [SpanRecorder(series, history, timing.step_s) for series in (OCCUPANCY, ZONES)]
        ((self._beginning_s,),) = history.read("SELECT time_s FROM beginning")

    def memory_s(self, device: str) -> float:
        """How far back a room's alerts are wanted."""
        now_s = time.time()
        return now_s - max(self._horizon_s(now_s), self._history.remembered_from_s(device))

    def last_recorded_s(self, device: str) -> float | None:
        query = "SELECT end_s FROM spans WHERE device = ? ORDER BY start_s DESC LIMIT 1"
        return next((end_s for (end_s,) in self._history.read(query, device)), None)

    def record(self, rooms: Collection[Room], now_s: float) -> None:
        for recorder in self._span_recorders:
            recorder.record(rooms, now_s)

    def add_alert(
        self, device: str, alert: Alert, now_s: float, clock_skew_s: float = 0.0
    ) -> tuple[float, bool] | None:
        """Returns its time and whether that is only the time of its arrival, or None if it is no news."""
        is_too_old = alert.repeat and alert.time and alert.time.timestamp() < self._horizon_s(now_s)
        is_known = self._history.read("SELECT 1 FROM alerts WHERE device = ? AND id = ?", device, alert.id)
        if is_too_old or is_known or self._is_forgotten(device, alert, now_s, clock_skew_s):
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

    def _is_forgotten(self, device: str, alert: Alert, now_s: float, clock_skew_s: float) -> bool:
        """An alert of unknown time is news, unless it is a repeat. The journal gives that, if it is new."""
        if not (from_s := self._history.remembered_from_s(device)):
            return False
        if alert.time is None or _believable_time_s(alert, now_s) is None:
            return alert.repeat
        return alert.time.timestamp() - clock_skew_s < from_s


def _believable_time_s(alert: Alert, now_s: float) -> float | None:
    if alert.time is None:
        return None
    delay_s = now_s - alert.time.timestamp()
    is_believable = (
        -WRONG_CLOCK_S <= delay_s <= (WRONG_CLOCK_S if alert.clock_synced is False else MAX_DELAY_S)
    )
    return now_s - max(delay_s, 0) if is_believable else None
