"""Histories and calendars, written as a test describes them."""

from datetime import datetime
from zoneinfo import ZoneInfo

from roomseer_deploy.history.database import open_history

BERLIN = ZoneInfo("Europe/Berlin")


def at(text, zone=BERLIN):
    return datetime.fromisoformat(text).replace(tzinfo=zone).timestamp()


def record(site, device, *spans):
    """Each is a start, an end, and a head count or an occupancy."""
    with open_history(site) as history:
        for start_s, end_s, state in spans:
            reading = (state, None) if isinstance(state, str) else ("occupied" if state else "empty", state)
            history.execute(
                "INSERT INTO spans VALUES (?, ?, ?, ?, ?, NULL)", (device, start_s, end_s, *reading)
            )


def calendar(*events, head=""):
    """Each event is its lines, with `|` between them."""
    lines = "".join(
        f"BEGIN:VEVENT|{'' if 'UID' in event else f'UID:{number}|'}SUMMARY:Layoffs|{event}|END:VEVENT|"
        for number, event in enumerate(events)
    )
    return f"BEGIN:VCALENDAR|VERSION:2.0|{head}{lines}END:VCALENDAR|".replace("|", "\r\n")


def booking(start_s, end_s):
    start, end = (datetime.fromtimestamp(time_s, BERLIN) for time_s in (start_s, end_s))
    return f"DTSTART;TZID=Europe/Berlin:{start:%Y%m%dT%H%M%S}|DTEND;TZID=Europe/Berlin:{end:%Y%m%dT%H%M%S}"
