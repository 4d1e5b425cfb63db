"""The threads that keep up what the Usage page reads: hourly totals, and the rooms' bookings."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable

from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.rooms import recorded_rooms
from roomseer_deploy.usage.calendars import CalendarReader
from roomseer_deploy.usage.tally import Retention, tally
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)


class Bookkeeper:
    """Keeps the totals and the bookings up to date, in two threads, so that no calendar delays an erasure."""

    def __init__(self, overview: Overview, timing: Timing) -> None:
        self._overview, self._timing = overview, timing
        self._retention = Retention(timing.keep_days, timing.keep_months)

    def keep_totals(self, stop: threading.Event) -> None:
        _repeat(lambda: self._tally(stop), self._timing.tally_s, stop, "The hourly totals")

    def keep_bookings(self, stop: threading.Event) -> None:
        _repeat(lambda: self._read_calendars(stop), self._timing.step_s, stop, "The bookings")

    def _tally(self, stop: threading.Event) -> None:
        with open_history(self._overview.site) as history:
            for name in recorded_rooms(history):
                began_s = time.monotonic()
                tally(history, self._overview.details_of(name), self._retention, time.time())
                if stop.wait(time.monotonic() - began_s):  # alerts wait for the same lock on the history
                    return

    def _read_calendars(self, stop: threading.Event) -> None:
        with self._overview.lock:
            rooms = [room for room in map(self._overview.details_of, self._overview.rooms) if room.calendar]
        if rooms:
            starts_s = {room: self._retention.totals_horizon_s(room, time.time()) for room in rooms}
            CalendarReader(self._overview.site, stop).refresh(starts_s)


def _repeat(chore: Callable[[], None], every_s: float, stop: threading.Event, subject: str) -> None:
    fault = None
    while not stop.is_set():
        try:
            chore()
            fault = None
        except (sqlite3.OperationalError, InputError) as error:
            if str(error) != fault:
                logger.warning("%s cannot be brought up to date: %s", subject, error)
            fault = str(error)
        stop.wait(every_s)
