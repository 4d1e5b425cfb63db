"""The history as CSV, a room at a time, so that a month of a large site needs little memory."""

import csv
import io
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

from roomseer_deploy.dashboard.alerts import find_alerts
from roomseer_deploy.dashboard.database import open_history
from roomseer_deploy.dashboard.days import bounds_s, spans_between
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.spreadsheet import as_text

Subject = Literal["alerts", "occupancy"]
_Rows = Callable[[sqlite3.Connection, str, ZoneInfo, tuple[float, float]], Iterator[Sequence[object]]]
_BYTE_ORDER_MARK = "\ufeff"
"""Without it Excel does not read UTF-8."""


def recorded_rooms(history: sqlite3.Connection) -> list[str]:
    """Every room that has any history, even if it has been revoked."""
    queries = (f"SELECT DISTINCT device FROM {table}" for table in ("spans", "alerts"))
    return list({device for query in queries for (device,) in history.execute(query)})


def export_csv(
    site: Site, subject: Subject, zones: Mapping[str, ZoneInfo], days: tuple[date, date]
) -> Iterator[str]:
    header, rows = _TABLES[subject]
    yield _BYTE_ORDER_MARK + _as_csv([header.split()])
    for room, zone in sorted(zones.items()):
        with open_history(site) as history:  # each step may run on another thread
            text = _as_csv(rows(history, room, zone, bounds_s(*days, zone)))
        yield text


def _alert_rows(
    history: sqlite3.Connection, room: str, zone: ZoneInfo, between_s: tuple[float, float]
) -> Iterator[Sequence[object]]:
    for alert in reversed(find_alerts(history, room, between_s=between_s)):
        event = alert["event"] or {}
        evidence = ", ".join(f"{cue} {score:g}" for cue, score in event.get("evidence", {}).items())
        yield (
            *(room, _local(alert["time_s"], zone), alert["rule"], alert["message"]),
            *(event.get("type"), event.get("confidence"), evidence),
            *(alert[key] for key in ("late", "is_time_estimated", "verdict", "label", "id")),
        )


def _occupancy_rows(
    history: sqlite3.Connection, room: str, zone: ZoneInfo, between_s: tuple[float, float]
) -> Iterator[Sequence[object]]:
    for start_s, end_s, *reading in spans_between(history, room, *between_s):
        yield room, _local(start_s, zone), _local(end_s, zone), round(end_s) - round(start_s), *reading


_TABLES: dict[str, tuple[str, _Rows]] = {
    "alerts": (
        "room time rule message event confidence evidence late time_is_estimated verdict label id",
        _alert_rows,
    ),
    "occupancy": ("room start end seconds occupancy people activity", _occupancy_rows),
}


@lru_cache(maxsize=2)  # a span begins where the last one ended
def _local(time_s: float, zone: ZoneInfo) -> str:
    return datetime.fromtimestamp(round(time_s), zone).isoformat()


def _as_csv(rows: Iterable[Sequence[object]]) -> str:
    """All text is quoted, since some spreadsheets also split at semicolons."""
    text = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
    return text.getvalue()
