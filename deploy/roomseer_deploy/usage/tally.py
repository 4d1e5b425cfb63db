"""Sums spans into totals, and erases both when they expire."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime

from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_deploy.usage.bookings import BOOKINGS, store_judgements
from roomseer_deploy.usage.calendars import reading_of
from roomseer_deploy.usage.totals import TOTALS, store_totals, tallied_s


@dataclass(frozen=True)
class Retention:
    """How long occupancy is kept."""

    spans_days: int
    totals_months: int | None
    """Whole months before this one. With None, totals and bookings expire with the spans."""

    def spans_horizon_s(self, now_s: float) -> float:
        return now_s - self.spans_days * DAY_S

    def totals_horizon_s(self, room: RoomDetails, now_s: float) -> float:
        if self.totals_months is None:
            return self.spans_horizon_s(now_s)
        now = datetime.fromtimestamp(now_s, room.zone)
        year, month = divmod(now.year * 12 + now.month - 1 - self.totals_months, 12)
        return min(datetime(year, month + 1, 1, tzinfo=room.zone).timestamp(), self.spans_horizon_s(now_s))


def tally(history: sqlite3.Connection, room: RoomDetails, retention: Retention, now_s: float) -> None:
    """Brings a room's totals up to date, and erases what has expired. No span goes before it is summed."""
    horizon_s = retention.totals_horizon_s(room, now_s)
    with history:
        history.execute("BEGIN IMMEDIATE")
        is_first_time = not tallied_s(history, room.name)
        is_calendar_unread = room.calendar and reading_of(history, room).start_s > horizon_s
        store_judgements(history, room.name)
        store_totals(history, room, now_s)
        if is_first_time and is_calendar_unread and tallied_s(history, room.name):
            return  # only the spans show every no-show, so they wait one round for it
        for table in ("spans", "zone_spans"):
            history.execute(
                f"DELETE FROM {table} WHERE device = :device AND start_s <= :time_s AND end_s <= :time_s",
                {"device": room.name, "time_s": retention.spans_horizon_s(now_s)},
            )
        TOTALS.erase_before(history, room.name, horizon_s)
        BOOKINGS.erase_before(history, room.name, horizon_s)
        history.execute(
            "UPDATE calendars SET start_s = :time_s WHERE device = :device AND start_s < :time_s",
            {"device": room.name, "time_s": horizon_s},
        )
