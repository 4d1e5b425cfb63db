"""How rooms were used in a period, from their hourly totals and their bookings."""

import sqlite3
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from roomseer_deploy.history.days import HOUR_S, bounds_s
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_deploy.usage.blocks import Records
from roomseer_deploy.usage.bookings import BOOKINGS, bookings_between
from roomseer_deploy.usage.calendars import reading_of
from roomseer_deploy.usage.period import ReportPeriod
from roomseer_deploy.usage.totals import EMPTY, UNCOUNTED, beginning_s, hourly_totals

WEEK_H = 7 * 24
_A_MONDAY = datetime(2024, 1, 1)

Seconds = NDArray[np.float64]


@dataclass(frozen=True)
class RoomUsage:
    """One room's use. What is not known is None."""

    room: RoomDetails
    known_s: Seconds
    occupied_s: Seconds
    """Both by hour of the week, from Monday 00:00."""
    sizes_s: Seconds
    """By head count."""
    occupied_share: float | None
    known_share: float | None
    peak_people: int | None
    bookings: int | None
    no_show_times: Records
    calendar_fault: str | None

    @property
    def usual_people(self) -> int | None:
        """The median head count while it was occupied."""
        below_s = np.cumsum(self.sizes_s[1:])
        return int(np.searchsorted(below_s, below_s[-1] / 2)) + 1 if below_s.any() else None

    @property
    def no_shows(self) -> int | None:
        return None if self.bookings is None else len(self.no_show_times)


@dataclass(frozen=True)
class Usage:
    """The use of several rooms, the busiest first."""

    period: ReportPeriod
    rooms: list[RoomUsage]
    is_working: NDArray[np.bool_]
    """By hour of the week."""
    is_over: bool
    """Otherwise the figures are of the part of the period that has passed."""
    notes: list[str]
    """Sentences on what the figures lack."""


class _Hours:
    """The hours of a period in one time zone, as far as they have passed."""

    def __init__(self, period: ReportPeriod, zone: ZoneInfo, now_s: float) -> None:
        self.start_s, end_s = bounds_s(period.first, period.last, zone)
        self.end_s = max(min(end_s, now_s), self.start_s)
        self.is_over = end_s <= now_s
        starts_s = np.arange(self.start_s, self.end_s, HOUR_S)
        starts = (datetime.fromtimestamp(start_s, zone) for start_s in starts_s.tolist())
        self.of_week = np.array([start.weekday() * 24 + start.hour for start in starts], np.intp)
        self.passed_s = self.by_week(np.minimum(self.end_s - starts_s, HOUR_S))

    def by_week(self, seconds: Seconds) -> Seconds:
        return np.bincount(self.of_week, seconds, WEEK_H).astype(float)


def summarise(
    history: sqlite3.Connection,
    period: ReportPeriod,
    rooms: Collection[RoomDetails],
    present: Container[str],
    now_s: float,
) -> Usage:
    """A room that is not among the `present` is left out if nothing is known of it in the period."""
    is_working = np.array(
        [_A_MONDAY + timedelta(hours=hour) in period.working_hours for hour in range(WEEK_H)]
    )
    hours = {zone: _Hours(period, zone, now_s) for zone in {room.zone for room in rooms}}
    with history:
        history.execute("BEGIN")  # totals that moved on meanwhile would be counted twice
        usages = [_room_usage(history, room, hours[room.zone], is_working) for room in rooms]
        notes = list(_period_notes(history, period, rooms))
    usages = [usage for usage in usages if usage.room.name in present or usage.known_s.any()]
    notes += [
        f"{each.room.title}: its calendar {each.calendar_fault}." for each in usages if each.calendar_fault
    ]
    usages.sort(key=lambda each: (each.occupied_share is None, -(each.occupied_share or 0), each.room.name))
    return Usage(period, usages, is_working, all(each.is_over for each in hours.values()), notes)


def share(part: float, whole: float) -> float | None:
    return min(float(part / whole), 1.0) if whole else None


def _room_usage(
    history: sqlite3.Connection, room: RoomDetails, hours: _Hours, is_working: NDArray[np.bool_]
) -> RoomUsage:
    totals = hourly_totals(history, room, hours.start_s, hours.end_s)
    people, seconds = totals["people"].astype(np.intp), totals["seconds"].astype(float)
    hour = (totals["start_s"] - np.uint32(hours.start_s)).astype(np.intp) // HOUR_S
    of_week = hours.of_week.take(hour, mode="clip") if len(totals) else hour
    known_s = np.bincount(of_week, seconds, WEEK_H)
    occupied_s = np.bincount(of_week, seconds * (people != EMPTY), WEEK_H)
    uncounted_s, *_ = by_people_s = np.bincount(people - UNCOUNTED, seconds, 2)
    sizes_s = by_people_s[1:]
    is_peak_known = len(sizes_s) > 1 or (sizes_s[EMPTY] and not uncounted_s)
    bookings, calendar_fault = _bookings(history, room, hours)
    return RoomUsage(
        room,
        known_s.astype(float),
        occupied_s.astype(float),
        sizes_s.astype(float),
        occupied_share=share(occupied_s[is_working].sum(), known_s[is_working].sum()),
        known_share=share(known_s[is_working].sum(), hours.passed_s[is_working].sum()),
        peak_people=len(sizes_s) - 1 if is_peak_known else None,
        bookings=None if bookings is None else len(bookings),
        no_show_times=_no_show_times(np.empty(0, BOOKINGS.dtype) if bookings is None else bookings),
        calendar_fault=calendar_fault,
    )


def _bookings(
    history: sqlite3.Connection, room: RoomDetails, hours: _Hours
) -> tuple[Records | None, str | None]:
    if not room.calendar or hours.start_s == hours.end_s:
        return None, None
    reading = reading_of(history, room)
    if reading.end_s < hours.end_s:
        return None, reading.fault or "has yet to be read"
    if reading.start_s >= hours.end_s:
        return None, reading.fault
    fault = reading.fault and f"{reading.fault}, so its bookings are as they were last read"
    return bookings_between(history, room.name, hours.start_s, hours.end_s), fault


def _no_show_times(bookings: Records) -> Records:
    no_shows: Records = bookings[bookings["is_no_show"]]
    return no_shows[["start_s", "end_s"]]


def _period_notes(
    history: sqlite3.Connection, period: ReportPeriod, rooms: Collection[RoomDetails]
) -> Iterator[str]:
    beginning = date.max
    for room in rooms:
        if first_s := beginning_s(history, room.name):
            beginning = min(beginning, datetime.fromtimestamp(first_s, room.zone).date())
        if beginning <= period.first:
            return
    if beginning == date.max:
        yield "The history holds nothing of these rooms."
    else:
        yield f"The history is kept only from {beginning} on. Nothing is known of the days before."
