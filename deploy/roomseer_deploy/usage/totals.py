"""Hourly totals: for each hour of a room, the seconds that it spent at each head count.

They outlast the spans that they are summed from. Time that is in no total is not known, a pause included.
"""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from roomseer_deploy.history.days import HOUR_S, spans_between
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_deploy.usage.blocks import BlockTable, Records

TOTALS = BlockTable("totals", np.dtype([("start_s", "<u4"), ("people", "<i2"), ("seconds", "<u2")]))
EMPTY, UNCOUNTED = 0, -1
"""Values of `people`. A room can be known to be occupied while nobody is counted in it."""
MAX_PEOPLE = 999

Total = tuple[int, int, int]


def hourly_totals(history: sqlite3.Connection, room: RoomDetails, start_s: float, end_s: float) -> Records:
    """With those of the spans that have yet to be stored, so an hour's head count may come twice."""
    stored = TOTALS.read(history, room.name, start_s, end_s)
    spans = spans_between(history, room.name, max(start_s, tallied_s(history, room.name)), end_s)
    if not spans:
        return stored
    fresh = _merged(_by_hour(spans, room.zone))
    return np.frombuffer(stored.tobytes() + fresh.tobytes(), TOTALS.dtype)  # quicker than `concatenate`


def store_totals(history: sqlite3.Connection, room: RoomDetails, now_s: float) -> None:
    """Adds the spans that have come since the last time."""
    since_s = tallied_s(history, room.name)
    spans = spans_between(history, room.name, since_s, now_s)
    if not spans:
        return
    # The zone may have been changed, and with it the minute at which hours begin.
    start_s = since_s - HOUR_S
    totals = _merged([*TOTALS.read(history, room.name, start_s).tolist(), *_by_hour(spans, room.zone)])
    TOTALS.replace(history, room.name, start_s, math.inf, totals)
    until_s = round(max(span["end_s"] for span in spans))
    history.execute("INSERT OR REPLACE INTO tallies VALUES (?, ?)", (room.name, until_s))


def tallied_s(history: sqlite3.Connection, device: str) -> int:
    """The time up to which a room's totals are stored."""
    row = history.execute("SELECT until_s FROM tallies WHERE device = ?", (device,)).fetchone()
    return int(row[0]) if row else 0


def beginning_s(history: sqlite3.Connection, device: str) -> float | None:
    """The earliest time of which anything is kept."""
    first_span = history.execute("SELECT min(start_s) FROM spans WHERE device = ?", (device,))
    return TOTALS.first_s(history, device) or first_span.fetchone()[0]


def _by_hour(spans: list[sqlite3.Row], zone: ZoneInfo) -> Iterable[Total]:
    """Whole seconds, so that an hour without a gap adds up exactly."""
    offset = datetime.fromtimestamp(spans[0]["start_s"], zone).utcoffset() or timedelta()
    offset_s, reached_s = round(offset.total_seconds()), 0
    for start_s, end_s, occupancy, people, _ in spans:
        if occupancy not in ("occupied", "empty"):
            continue
        people = EMPTY if occupancy == "empty" else min(people or UNCOUNTED, MAX_PEOPLE)
        reached_s, end_s = max(reached_s, round(start_s)), round(end_s)  # a clock set back makes overlaps
        while reached_s < end_s:
            hour_s = reached_s - (reached_s + offset_s) % HOUR_S
            seconds = min(end_s, hour_s + HOUR_S) - reached_s
            yield hour_s, people, seconds
            reached_s += seconds


def _merged(totals: Iterable[Total]) -> Records:
    sums_s: Counter[tuple[int, int]] = Counter()
    for hour_s, people, seconds in totals:
        sums_s[hour_s, people] += seconds
    return np.array([(*key, seconds) for key, seconds in sorted(sums_s.items())], TOTALS.dtype)
