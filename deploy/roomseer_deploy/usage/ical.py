"""Reads the times of the bookings in an iCalendar file or feed, and nothing else of them.

It is a program of its own, so that a slow calendar can be ended, holds up no page, and shares its home-made
time zones with no other. It takes a request on stdin, and prints the times or the cause, as JSON.
No cause quotes the calendar or its address.
"""

import json
import re
import sys
from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

MAX_BYTES = 20_000_000
ANSWER_S = 20
_TOO_OFTEN = {"SECONDLY", "MINUTELY"}
_END_OF_TIME_S = 2**32 - 1


class CalendarError(Exception):
    """Why a calendar cannot be read, in words that follow "its calendar"."""


def booking_times(content: bytes, zone: ZoneInfo, start_s: float, end_s: float) -> list[tuple[int, int]]:
    """Of those that start in the period. A time without a zone is in the room's, and so is a whole day."""
    if len(content) > MAX_BYTES:
        raise CalendarError(f"is over {MAX_BYTES // 1_000_000} MB")
    period = [datetime.fromtimestamp(time_s, zone) for time_s in (start_s, end_s)]
    times = (
        (_time_s(event["DTSTART"].dt, zone), _time_s(event["DTEND"].dt, zone))
        for calendar in _calendars(content)
        for event in recurring_ical_events.of(calendar).between(*period)
        if _holds_the_room(event)
    )
    try:
        return [(first_s, last_s) for first_s, last_s in times if start_s <= first_s < min(last_s, end_s)]
    except (ValueError, KeyError, OverflowError):
        raise CalendarError("has an event whose times or repeats cannot be read") from None


def _calendars(content: bytes) -> Iterator[Any]:
    # Titles are not read, so it does not matter if they are in another encoding.
    lines = [line.rstrip() for line in re.split("\r\n?|\n", content.decode("utf-8-sig", "replace"))]
    try:
        calendars = icalendar.Calendar.from_ical("\n".join([*lines, ""]).encode(), multiple=True)
    except ValueError:
        calendars = []
    if not calendars or any(calendar.name != "VCALENDAR" for calendar in calendars):
        raise CalendarError("is not a whole iCalendar (.ics) file in UTF-8")
    for calendar in calendars:
        for event in calendar.walk("VEVENT"):
            _check(event)
        yield calendar


def _check(event: Any) -> None:
    """The libraries would take these in silence, or for ever."""
    for moment in filter(None, map(event.get, ("DTSTART", "DTEND"))):
        if "TZID" in moment.params and isinstance(moment.dt, datetime) and moment.dt.tzinfo is None:
            raise CalendarError("names a time zone that it does not define")
    if any(name in ("DTSTART", "DTEND", "DURATION", "RRULE", "EXDATE") for name, _ in event.errors):
        raise ValueError
    rules = event.get("RRULE", [])
    if any(
        _TOO_OFTEN & set(rule.get("FREQ", ())) for rule in (rules if isinstance(rules, list) else [rules])
    ):
        raise CalendarError("has an event that repeats by the minute or second")


def _holds_the_room(event: Any) -> bool:
    status, transparency = (str(event.get(name, "")).upper() for name in ("STATUS", "TRANSP"))
    return status != "CANCELLED" and transparency != "TRANSPARENT"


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
        answer: object = booking_times(content, ZoneInfo(request["zone"]), *request["period_s"])
    except CalendarError as error:
        answer = str(error)
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
