"""Reads the times of the bookings in an iCalendar file or feed, and nothing else of them.

It is a program of its own, so that a slow calendar can be ended, holds up no page, and shares its home-made
time zones with no other. It takes a request on stdin, and prints the times or the cause, as JSON.
No cause quotes the calendar or its address.
"""

import json
import re
import sys
from collections.abc import Iterator
from datetime import date, datetime, time, timezone
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

MAX_BYTES = 20_000_000
ANSWER_S = 20
_TOO_OFTEN = {"SECONDLY", "MINUTELY"}
_NOT_HELD = {"STATUS": "CANCELLED", "TRANSP": "TRANSPARENT", "X-MICROSOFT-CDO-BUSYSTATUS": "FREE"}
_ROOM_TYPES = ("ROOM", "RESOURCE")
_END_OF_TIME_S = 2**32 - 1


class CalendarError(Exception):
    """Why a calendar cannot be read, in words that follow "its calendar"."""


class Booking(NamedTuple):
    """All that is read of an event."""

    start_s: int
    end_s: int
    is_repeat: bool
    """Its time comes from the rule of a series."""


def read_bookings(content: bytes, zone: ZoneInfo, start_s: float, end_s: float) -> list[Booking]:
    """Those that start in the period. A time without a zone is in the room's, and so is a whole day."""
    if len(content) > MAX_BYTES:
        raise CalendarError(f"is over {MAX_BYTES // 1_000_000} MB")
    period = [datetime.fromtimestamp(time_s, zone) for time_s in (start_s, end_s)]
    bookings = (
        Booking(_time_s(event["DTSTART"].dt, zone), _time_s(event["DTEND"].dt, zone), "RRULE" in event)
        for calendar in _calendars(content)
        for event in recurring_ical_events.of(calendar, keep_recurrence_attributes=True).between(*period)
        if _holds_the_room(event)
    )
    try:
        return [each for each in bookings if start_s <= each.start_s < min(each.end_s, end_s)]
    except (ValueError, KeyError, OverflowError):
        raise CalendarError("has an event whose times or repeats cannot be read") from None


def _calendars(content: bytes) -> Iterator[Any]:
    # A line may be folded after a space, or inside a letter, so it is joined before it is trimmed or decoded.
    unfolded = re.sub(rb"(\r\n?|\n)[ \t]", b"", content)
    # Titles are not read, so it does not matter if they are in another encoding.
    lines = [line.rstrip() for line in re.split("\r\n?|\n", unfolded.decode("utf-8-sig", "replace"))]
    try:
        calendars = icalendar.Calendar.from_ical("\n".join([*lines, ""]).encode(), multiple=True)
    except ValueError:
        calendars = []
    if not calendars or any(calendar.name != "VCALENDAR" for calendar in calendars):
        raise CalendarError("is not a whole iCalendar (.ics) file in UTF-8")
    for calendar in calendars:
        events = calendar.walk("VEVENT")
        if not events and any("FREEBUSY" in each for each in calendar.walk("VFREEBUSY")):
            raise CalendarError("lists busy times instead of events")
        for event in events:
            _check(event)
        _give_days_their_times(events)
        yield calendar


def _check(event: Any) -> None:
    """The libraries would take these in silence, or for ever."""
    for moment in filter(None, map(event.get, ("DTSTART", "DTEND"))):
        if "TZID" in moment.params and isinstance(moment.dt, datetime) and moment.dt.tzinfo is None:
            raise CalendarError("names a time zone that it does not define")
    if any(name in ("DTSTART", "DTEND", "DURATION", "RRULE", "EXDATE") for name, _ in event.errors):
        raise ValueError
    if any(_TOO_OFTEN & set(rule.get("FREQ", ())) for rule in _all(event, "RRULE")):
        raise CalendarError("has an event that repeats by the minute or second")


def _give_days_their_times(events: list[Any]) -> None:
    """A series' last repeat, or one that was moved, may be named by its day alone.

    The library would lose the first, and count the second twice.
    """
    series = [each for each in events if "RRULE" in each and isinstance(each["DTSTART"].dt, datetime)]
    for event in series:
        for rule in _all(event, "RRULE"):
            if "UNTIL" in rule and type(day := rule["UNTIL"][0]) is date:
                last = datetime.combine(day, event["DTSTART"].dt.timetz())
                rule["UNTIL"] = [last.astimezone(timezone.utc) if last.tzinfo else last]
    starts = {event.get("UID"): event["DTSTART"].dt for event in series}
    for event in events:
        if (moved := event.get("RECURRENCE-ID")) and (start := starts.get(event.get("UID"))):
            midnight = datetime.combine(moved.dt, time(), start.tzinfo)
            if moved.dt in (midnight, midnight.date()):
                moved.dt = datetime.combine(midnight, start.timetz())


def _holds_the_room(event: Any) -> bool:
    """A room's calendar also lists the meetings that it declined because it was taken."""
    rooms = (each.params for each in _all(event, "ATTENDEE") if each.params.get("CUTYPE") in _ROOM_TYPES)
    is_declined = {room.get("PARTSTAT") for room in rooms} == {"DECLINED"}
    return not (is_declined or any(str(event.get(name)).upper() == mark for name, mark in _NOT_HELD.items()))


def _all(event: Any, name: str) -> list[Any]:
    """The values of a property that may be given several times."""
    values = event.get(name, [])
    return values if isinstance(values, list) else [values]


def _time_s(moment: date, zone: ZoneInfo) -> int:
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return min(round(moment.replace(tzinfo=moment.tzinfo or zone).timestamp()), _END_OF_TIME_S)


def _load(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CalendarError(f"cannot be opened ({error.strerror})") from None


def _download(address: str) -> bytes:
    import requests  # a file need not wait for it

    content = bytearray()
    try:
        with requests.get(address, timeout=ANSWER_S, stream=True) as response:
            if not response.ok:
                raise CalendarError(f"answers with status {response.status_code}")
            chunks = response.iter_content(65_536)
            while len(content) <= MAX_BYTES and (chunk := next(chunks, None)):
                content += chunk
    except (requests.RequestException, ValueError) as error:
        raise CalendarError(f"cannot be reached ({type(error).__name__})") from None
    return bytes(content)


def main() -> None:
    request = json.load(sys.stdin)
    try:
        content = _download(request["address"]) if "address" in request else _load(request["path"])
        answer: object = read_bookings(content, ZoneInfo(request["zone"]), *request["period_s"])
    except CalendarError as error:
        answer = str(error)
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
