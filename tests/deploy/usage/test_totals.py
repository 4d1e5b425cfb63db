"""Hourly totals against a count of every minute, and what is left of them as the history expires."""

import random
from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.days import DAY_S, HOUR_S
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_deploy.usage.bookings import bookings_between, store_bookings
from roomseer_deploy.usage.period import ReportPeriod
from roomseer_deploy.usage.summary import summarise
from roomseer_deploy.usage.tally import Retention, tally
from support.sites import make_site
from support.usage import BERLIN, at, record

ROOM = RoomDetails("a", "A", BERLIN)
USUAL = Retention(62, 13)


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path / "site")


@pytest.fixture
def history(site):
    with open_history(site) as history:
        yield history


def usage_of(site, history, first, last, now_s, room=ROOM):
    period = ReportPeriod(date.fromisoformat(first), date.fromisoformat(last), site.settings.working_hours)
    return summarise(history, period, [room], ["a"], now_s)


@pytest.mark.parametrize(
    "zone", list(map(ZoneInfo, ["Europe/Berlin", "Asia/Kathmandu", "America/New_York"])), ids=str
)
def test_totals_agree_with_every_minute_whether_stored_in_steps_or_not_at_all(site, history, zone):
    draw, room = random.Random(0), RoomDetails("a", "A", zone)
    spans, time_s = [], at("2026-03-04", zone)
    while time_s < at("2026-04-03", zone):  # over both changes of the clocks
        length_s = 60 * draw.choice([1, 7, 50, 200, 3100])
        if state := draw.choice([None, "paused", "unknown", "occupied", "empty", "empty", 1, 2, 6]):
            spans.append((time_s, time_s + length_s, state))
        time_s += length_s
    states = {
        minute_s: state for start_s, end_s, state in spans for minute_s in range(int(start_s), int(end_s), 60)
    }
    minutes = (
        datetime.fromtimestamp(s, zone)
        for s in range(int(at("2026-03-06", zone)), int(at("2026-04-01", zone)), 60)
    )
    working = [
        states.get(minute.timestamp()) for minute in minutes if minute.weekday() < 5 and 8 <= minute.hour < 18
    ]
    known = [state for state in working if state not in (None, "paused", "unknown")]

    def check():
        (usage,) = usage_of(site, history, "2026-03-06", "2026-03-31", time_s, room).rooms
        assert usage.known_share == pytest.approx(len(known) / len(working))
        assert usage.occupied_share == pytest.approx(1 - known.count("empty") / len(known))
        assert usage.peak_people == 6

    record(site, "a", *spans)
    check()
    for now_s in sorted(draw.uniform(spans[0][0], time_s) for _ in range(8)):
        tally(history, room, USUAL, now_s)
        check()
    tally(history, room, USUAL, time_s + 100 * DAY_S)
    assert not history.execute("SELECT * FROM spans").fetchall()
    check()


def test_last_month_stays_whole_and_totals_last_thirteen_months(site, history):
    record(
        site,
        "a",
        (at("2026-07-01 00:00"), at("2026-07-01 00:01"), 0),
        (at("2026-07-01 09:00"), at("2026-07-01 10:00"), 2),
    )
    tally(history, ROOM, USUAL, at("2026-08-31 23:59"))
    assert len(history.execute("SELECT * FROM spans").fetchall()) == 2
    for now, peak, notes in (("2027-08-31 23:00", 2, 0), ("2027-09-01 01:00", None, 1)):
        tally(history, ROOM, USUAL, at(now))
        usage = usage_of(site, history, "2026-07-01", "2026-07-31", at(now))
        assert (usage.rooms[0].peak_people, len(usage.notes)) == (peak, notes)


def test_a_limit_in_days_holds_for_totals_and_bookings_too(site, history):
    start_s = int(at("2026-07-01 09:00"))
    record(site, "a", (start_s, start_s + HOUR_S, 2))
    with history:
        store_bookings(history, "a", [(start_s, start_s + HOUR_S)])
    tally(history, ROOM, Retention(7, None), start_s + 8 * DAY_S)
    assert not any(
        history.execute(f"SELECT * FROM {table}").fetchall() for table in ("spans", "totals", "bookings")
    )


def test_spans_that_are_overdue_when_first_summed_wait_one_round_for_the_calendar(site, history):
    room, start_s = replace(ROOM, calendar="a.ics"), int(at("2026-07-01 09:00"))
    record(site, "a", (start_s, start_s + 1800, 0), (start_s + 1800, start_s + HOUR_S, 2))
    tally(history, room, USUAL, at("2026-12-01 00:00"))
    with history:
        store_bookings(history, "a", [(start_s, start_s + 1800)])
    tally(history, room, USUAL, at("2026-12-01 00:10"))
    assert not history.execute("SELECT * FROM spans").fetchall()
    assert bookings_between(history, "a", 0, 2e9)["is_no_show"].tolist() == [True]


def test_a_no_show_is_known_empty_throughout_and_outlasts_its_spans(site, history):
    def times(*clocks):
        return tuple(int(at(f"2026-07-01 {clock}")) for clock in clocks)

    record(
        site,
        "a",
        (*times("08:00", "09:15"), 0),
        (*times("09:15", "09:40"), "empty"),
        (*times("09:40", "09:41"), 1),
        (*times("09:41", "11:20"), 0),
        (*times("11:21", "13:10"), 0),
        (*times("13:10", "13:20"), "paused"),
        (*times("13:20", "16:00"), 0),
    )
    bookings = {
        times("07:30", "08:30"): False,
        times("09:00", "09:30"): True,
        times("09:30", "10:00"): False,
        times("11:00", "12:00"): False,
        times("13:00", "13:30"): False,
        times("15:30", "16:30"): False,
    }

    def judged():
        return {
            (start_s, end_s): flag for start_s, end_s, flag in bookings_between(history, "a", 0, 2e9).tolist()
        }

    with history:
        store_bookings(history, "a", bookings)
    assert judged() == bookings
    tally(history, ROOM, USUAL, times("16:00")[0])
    record(site, "a", (*times("16:00", "17:00"), 0))
    bookings[times("15:30", "16:30")] = True
    assert judged() == bookings
    tally(history, ROOM, USUAL, at("2026-12-01"))
    bookings[times("14:10", "14:40")] = True  # first read now, but its whole hour was empty
    with history:
        store_bookings(history, "a", bookings)
    assert judged() == bookings
