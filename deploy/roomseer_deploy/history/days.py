"""A room's day, from midnight to midnight in its own time zone, which is not always 24 hours."""

import sqlite3
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from roomseer_edge.core.messages import Payload

HOUR_S = 3600
DAY_S = 24 * HOUR_S
_SHORTEST_BREAK_S = 60
"""Between two uses of a room. Times are shown to the minute, so a shorter one could not be told."""


def bounds_s(first: date, last: date, zone: ZoneInfo) -> tuple[float, float]:
    start, end = (datetime.combine(day, time(), zone) for day in (first, last + timedelta(days=1)))
    return start.timestamp(), end.timestamp()


def spans_between(
    history: sqlite3.Connection, device: str, start_s: float, end_s: float
) -> list[sqlite3.Row]:
    """A room's spans of occupancy, clipped to the period."""
    return clipped_spans(history, "spans", "occupancy, people, activity", device, start_s, end_s)


def clipped_spans(
    history: sqlite3.Connection, table: str, columns: str, device: str, start_s: float, end_s: float
) -> list[sqlite3.Row]:
    """Each has its start and its end, and then the `columns`."""
    return history.execute(
        f"SELECT max(start_s, :start) AS start_s, min(end_s, :end) AS end_s, {columns}"
        f" FROM {table} AS span WHERE device = :device AND span.start_s < :end AND span.end_s > :start"
        " AND span.start_s >= ("
        f"  SELECT coalesce(max(start_s), :start) FROM {table} WHERE device = :device AND start_s <= :start"
        " ) ORDER BY span.start_s",
        {"device": device, "start": start_s, "end": end_s},
    ).fetchall()


def uses_between(history: sqlite3.Connection, device: str, start_s: float, end_s: float) -> list[Payload]:
    """The times for which a room was occupied. No change of people or activity splits one, nor midnight."""
    uses: list[list[sqlite3.Row]] = []
    for span in spans_between(history, device, start_s - DAY_S, end_s + DAY_S):
        if span["occupancy"] != "occupied":
            continue
        if not uses or span["start_s"] - uses[-1][-1]["end_s"] >= _SHORTEST_BREAK_S:
            uses.append([])
        uses[-1].append(span)
    return [
        {
            "start_s": spans[0]["start_s"],
            "end_s": spans[-1]["end_s"],
            "people": sorted({span["people"] for span in spans if span["people"]}),
            "activities": list(dict.fromkeys(span["activity"] for span in spans if span["activity"])),
        }
        for spans in uses
        if spans[0]["start_s"] < end_s and spans[-1]["end_s"] > start_s
    ]


def timeline(history: sqlite3.Connection, device: str, day: date, zone: ZoneInfo) -> Payload:
    start_s, end_s = bounds_s(day, day, zone)
    hours_s = range(int(start_s), int(end_s), HOUR_S)
    return {
        "date": day.isoformat(),
        "start_s": start_s,
        "end_s": end_s,
        "hours": [{"at_s": at_s, "hour": datetime.fromtimestamp(at_s, zone).hour} for at_s in hours_s],
        "spans": [dict(span) for span in spans_between(history, device, start_s, end_s)],
        "uses": uses_between(history, device, start_s, end_s),
    }
