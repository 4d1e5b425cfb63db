"""Calendars as their programs really write them."""

from datetime import datetime

import pytest

from roomseer_deploy.usage import ical
from support.usage import BERLIN, at, calendar

TEN = "DTSTART:20260323T100000|DURATION:PT1H"
DECLINED_ROOM = "ATTENDEE;CUTYPE=RESOURCE;PARTSTAT=DECLINED:mailto:a@example.com"


def starts(content):
    content = content if isinstance(content, bytes) else content.encode()
    bookings = ical.read_bookings(content, BERLIN, at("2026-03-01"), at("2026-04-20"))
    return sorted(f"{datetime.fromtimestamp(each.start_s, BERLIN):%m-%d %H:%M}" for each in bookings)


def test_a_series_keeps_its_hour_over_a_change_of_the_clocks_and_has_its_exceptions():
    zone = "TZID=W. Europe Standard Time"
    series = (
        f"UID:a|DTSTART;{zone}:20260323T100000|DURATION:PT1H|RRULE:FREQ=WEEKLY|EXDATE;{zone}:20260406T100000"
    )
    moved = f"UID:a|RECURRENCE-ID;{zone}:20260413T100000|DTSTART;{zone}:20260414T150000|DURATION:PT1H"
    assert starts(calendar(series, moved)) == ["03-23 10:00", "03-30 10:00", "04-14 15:00"]


@pytest.mark.parametrize("day", ["TZID=Europe/Berlin:20260330T000000", "VALUE=DATE:20260330"])
def test_a_moved_repeat_and_the_last_one_may_be_named_by_their_days(day):
    series = "UID:a|DTSTART;TZID=Europe/Berlin:20260323T100000|DURATION:PT1H|RRULE:FREQ=WEEKLY;UNTIL=20260406"
    moved = f"UID:a|RECURRENCE-ID;{day}|DTSTART:20260331T130000Z|DURATION:PT1H"
    assert starts(calendar(series, moved)) == ["03-23 10:00", "03-31 15:00", "04-06 10:00"]


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        (TEN, ["03-23 10:00"]),
        ("DTSTART:20260323T100000Z|DTEND:20260323T110000Z", ["03-23 11:00"]),
        ("DTSTART;VALUE=DATE:20260323", ["03-23 00:00"]),
        ("DTSTART:20260228T230000|DURATION:PT2H", []),
        ("DTSTART:20260323T100000", []),
        (f"{TEN}|STATUS:CANCELLED", []),
        (f"{TEN}|TRANSP:TRANSPARENT", []),
        (f"{TEN}|X-MICROSOFT-CDO-BUSYSTATUS:FREE", []),
        (f"{TEN}|{DECLINED_ROOM}|ATTENDEE;PARTSTAT=ACCEPTED:mailto:b@example.com", []),
        (f"{TEN}|{DECLINED_ROOM}|{DECLINED_ROOM.replace('DECLINED', 'ACCEPTED')}", ["03-23 10:00"]),
        (f"{TEN}|{DECLINED_ROOM.replace('RESOURCE', 'INDIVIDUAL')}", ["03-23 10:00"]),
    ],
)
def test_what_counts_as_a_booking(event, expected):
    assert starts(calendar(event)) == expected


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\r\n", "\n").rstrip(),
        lambda text: text.replace("\r\n", "\r"),
        lambda text: text.replace("\r\n", " \r\n"),
        lambda text: text.replace("Layoffs", "Tür").encode("cp1252"),
        lambda text: text.replace("T1000", "T1\r\n 000"),
        lambda text: text.replace("DTSTART", 'DTSTART;TZID="W. Europe \r\n Standard Time"'),
        lambda text: text + calendar(),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(saved):
    assert starts(saved(calendar(TEN))) == ["03-23 10:00"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<html>Layoffs</html>", "not a whole iCalendar"),
        (calendar(TEN)[:-16], "not a whole iCalendar"),
        (calendar(TEN).encode("utf-16"), "in UTF-8"),
        (calendar("DTSTART;TZID=Mars:20260323T100000|DURATION:PT1H"), "time zone that it does not define"),
        (calendar("DTSTART:Layoffs|DURATION:PT1H"), "cannot be read"),
        (calendar(f"{TEN}|RRULE:FREQ=NEVER"), "cannot be read"),
        (calendar(f"{TEN}|RRULE:FREQ=SECONDLY"), "by the minute or second"),
        (calendar(head="BEGIN:VFREEBUSY|FREEBUSY:20260323T100000Z/PT1H|END:VFREEBUSY|"), "busy times"),
        (b" " * (ical.MAX_BYTES + 1), "over 20 MB"),
    ],
    ids=range(9),
)
def test_a_doubtful_calendar_is_refused_and_never_quoted(content, cause):
    with pytest.raises(ical.CalendarError, match=cause) as refusal:
        starts(content)
    assert "Layoffs" not in str(refusal.value)
