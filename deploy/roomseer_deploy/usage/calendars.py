"""Keeps the bookings in the history in step with the rooms' calendars."""

import hashlib
import json
import logging
import math
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace

from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.days import DAY_S, HOUR_S
from roomseer_deploy.history.forgetting import forgetting_times_s, remembered_from_s
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import RoomDetails, is_address
from roomseer_deploy.usage.bookings import BOOKINGS, Times, store_bookings
from roomseer_edge.core.stamps import stamp_of

logger = logging.getLogger(__name__)

REREAD_S = 6 * HOUR_S
RETRY_S = 600
AHEAD_S = 2 * DAY_S
"""Bookings are read this far into the future, so that a failed reading leaves no hole."""
FEED_MEMORY_S = 28 * DAY_S
"""A published calendar looks back only so far. An older booking that it drops was not cancelled."""
READING_LIMIT_S = 60
_QUICK_READINGS = 5

_Found = list[tuple[int, int, bool]]
"""Each is an `ical.Booking`."""


@dataclass(frozen=True)
class CalendarReading:
    """What has been read of a room's calendar."""

    device: str
    source: str
    """A hash, since an address is a secret."""
    edition: str = ""
    tried_s: float = 0.0
    fault: str | None = None
    """Why the last try failed, in words that follow "its calendar"."""
    start_s: float = math.inf
    end_s: float = 0.0
    """The history has the bookings that start between the two."""


def reading_of(history: sqlite3.Connection, room: RoomDetails) -> CalendarReading:
    """Of the calendar that the room has now."""
    source = hashlib.sha256(f"{room.calendar} {room.zone}".encode()).hexdigest()
    query = "SELECT * FROM calendars WHERE device = ? AND source = ?"
    return CalendarReading(*history.execute(query, (room.name, source)).fetchone() or (room.name, source))


class CalendarReader:
    """Reads the calendars that have changed, or that have not been read for a while."""

    def __init__(
        self, site: Site, stop: threading.Event, jobs: int = 1, feed_age_s: float = REREAD_S
    ) -> None:
        self._site, self._stop, self._jobs, self._feed_age_s = site, stop, jobs, feed_age_s

    def refresh(self, starts_s: Mapping[RoomDetails, float]) -> None:
        """Each room's bookings are wanted from the given time on, or from when the room was forgotten."""
        with open_history(self._site) as history:
            readings = {room: reading_of(history, room) for room in starts_s if room.calendar}
            starts_s = {room: max(starts_s[room], _remembered_from_s(history, room)) for room in readings}
        due = [room for room, reading in readings.items() if self._is_due(room, reading, starts_s[room])]
        if len(due) > self._jobs * _QUICK_READINGS:
            logger.info("Reading %d calendars.", len(due))
        with ThreadPoolExecutor(self._jobs) as pool:
            list(pool.map(lambda room: self._read(room, readings[room], starts_s[room]), due))

    def _is_due(self, room: RoomDetails, reading: CalendarReading, start_s: float) -> bool:
        max_age_s = self._feed_age_s if is_address(room.calendar) else REREAD_S
        if reading.fault:
            max_age_s = min(self._feed_age_s, RETRY_S)
        elif start_s < reading.start_s:
            return True
        return reading.edition != self._edition(room) or not 0 <= time.time() - reading.tried_s < max_age_s

    def _edition(self, room: RoomDetails) -> str:
        """It changes when a file does."""
        return "" if is_address(room.calendar) else str(stamp_of(self._site.folder / str(room.calendar)))

    def _read(self, room: RoomDetails, last: CalendarReading, start_s: float) -> None:
        now_s = time.time()
        reading = replace(last, edition=self._edition(room), tried_s=now_s)
        period_s = min(start_s, last.start_s, now_s), now_s + AHEAD_S
        answer = self._ask(room, period_s)
        if self._stop.is_set():
            return
        with open_history(self._site) as history:
            history.execute("BEGIN IMMEDIATE")
            if period_s[0] < _remembered_from_s(history, room):
                return  # it was forgotten while its calendar was read
            if isinstance(answer, str):
                reading = replace(reading, fault=answer)
            else:
                reading = replace(reading, fault=None, start_s=period_s[0], end_s=period_s[1])
                store_bookings(history, room.name, _with_settled(history, room, answer, last, now_s))
            history.execute("INSERT OR REPLACE INTO calendars VALUES (?, ?, ?, ?, ?, ?, ?)", astuple(reading))

    def _ask(self, room: RoomDetails, period_s: tuple[float, float]) -> _Found | str:
        """The bookings, or why there are none."""
        request: dict[str, object] = {"zone": room.zone.key, "period_s": period_s}
        if is_address(room.calendar):
            request["address"] = room.calendar
        else:
            request["path"] = str(self._site.folder / str(room.calendar))
        command, pipe = [sys.executable, "-m", "roomseer_deploy.usage.ical"], subprocess.PIPE
        question: str | None = json.dumps(request)
        deadline_s = time.monotonic() + READING_LIMIT_S
        if self._stop.is_set():
            return ""
        # A traceback could quote a title. The working folder would be searched for modules.
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, cwd="/"
        ) as reader:
            while time.monotonic() < deadline_s and not self._stop.is_set():
                try:
                    output, _ = reader.communicate(question, timeout=0.2)
                except subprocess.TimeoutExpired:
                    question = None
                else:
                    answer: _Found | str = "cannot be understood" if reader.returncode else json.loads(output)
                    return answer
            reader.kill()
        return f"takes over {READING_LIMIT_S} s to read"


def _remembered_from_s(history: sqlite3.Connection, room: RoomDetails) -> float:
    return remembered_from_s(forgetting_times_s(history), room.name)


def _with_settled(
    history: sqlite3.Connection, room: RoomDetails, found: _Found, last: CalendarReading, now_s: float
) -> list[Times]:
    """The old bookings that were read from an address stay, even if they were not found again.

    Moving a series moves its past repeats too, so those are not taken a second time.
    """
    settled_s = min(last.end_s - AHEAD_S, now_s - FEED_MEMORY_S) if is_address(room.calendar) else 0
    stored = BOOKINGS.read(history, room.name, last.start_s, settled_s)
    settled: Counter[Times] = Counter(stored[["start_s", "end_s"]].tolist())
    fresh = Counter(
        (start_s, end_s)
        for start_s, end_s, is_repeat in found
        if not (is_repeat and last.start_s <= start_s < settled_s)
    )
    return list((settled | fresh).elements())
