"""What the dashboard remembers and tells, on a clock that the tests set."""

import json
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from unittest import mock
from zoneinfo import ZoneInfo

import pytest

from roomseer_deploy.dashboard.access import read_or_make_token
from roomseer_deploy.dashboard.notices.compose import as_chat_text
from roomseer_deploy.dashboard.notices.webhook import site_webhook
from roomseer_deploy.dashboard.payloads import Health, State
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.site.storage import write_private
from roomseer_edge.core.errors import InputError
from support.dashboard import BRISK
from support.routes import BERLIN, notifying, write_routes
from support.sites import make_site

MONDAY_S = datetime(2026, 6, 1, tzinfo=BERLIN).timestamp()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    site = make_site(tmp_path / "site", ["a", "b"])
    write_routes(site, all={})
    return site


def room(name="a", *problems, is_silent=False, **state):
    made = Room(name, BERLIN, "offline" if is_silent else "online", State(**state))
    made.note_health(Health(problems=list(problems)), True, time.time())
    return made


def live_through(site, times_s, rooms_at, has_broker=lambda time_s: True, route="all"):
    """One run of the dashboard. Returns all that the route has been told so far."""
    with notifying(site) as bench:
        for time_s in times_s:
            bench.watch(rooms_at(time_s), time_s, has_broker(time_s))
        return bench.queued(route)


def at(time_s):
    return mock.patch("time.time", lambda: time_s)


def test_silence_is_told_once_an_episode_even_across_a_restart(site):
    def told(start_s, is_silent):
        return live_through(site, range(start_s, start_s + 600, 5), lambda t: [room(is_silent=is_silent(t))])

    assert told(0, lambda time_s: 100 < time_s < 200 or 300 < time_s < 400) == []
    told(600, lambda time_s: not 900 < time_s < 930)
    assert told(1200, lambda time_s: time_s < 1500) == ["Gone silent: a", "Reporting again: a"]


def test_one_fault_is_one_notice_whether_it_takes_the_broker_or_many_rooms(site):
    names = [f"r{number:02}" for number in range(40)]

    def rooms(time_s):
        return [room(name, is_silent=100 < time_s < 630 or time_s > 1000 + n) for n, name in enumerate(names)]

    assert live_through(site, range(0, 1500, 15), rooms, lambda time_s: not 100 < time_s < 600) == [
        "The dashboard has lost its broker",
        "The dashboard has its broker again",
        f"Gone silent: {', '.join(names[:20])} and 20 more",
    ]


def test_a_lasting_problem_is_told_once_and_ends_only_when_the_device_says_so(site):
    def told(make_room, duration_s=300):
        return live_through(site, range(0, duration_s, 10), lambda time_s: [make_room(time_s)])

    assert told(lambda _: room("a", "A hiccup."), 100) == []
    start = ["Problem in a: 120 messages wait."]
    assert told(lambda time_s: room("a", f"{time_s} message{'s' * (time_s != 50)} wait.")) == start
    assert told(lambda _: room("a", "1,000 messages wait.")) == start
    assert told(lambda _: room("a", paused=True)) == start
    assert told(lambda _: Room("a", BERLIN, "online")) == start  # with no report yet
    assert told(lambda _: replace(room("a"), is_health_current=False)) == start
    assert told(lambda _: replace(room("a"), status="unknown")) == start
    assert told(lambda _: room("a", is_silent=True)) == [*start, "Gone silent: a"]
    assert told(lambda _: room("a"))[2:] == [
        "No longer reported in a: 120 messages wait.",
        "Reporting again: a",
    ]


def test_forty_rooms_share_a_notice_of_their_problem(site):
    def rooms(time_s):
        return [room(f"r{n:02}", *[f"The disk has {n} MB left."] * (time_s > n)) for n in range(40)]

    (text,) = live_through(site, range(0, 400, 10), rooms)
    assert text.endswith("r19 and 20 more: The disk has 0 MB left. (The figures are those of r00.)")


def test_each_route_hears_only_of_its_own_faults(site):
    write_routes(
        site,
        all={},
        b={"rooms": "b"},
        glass={"rules": "glass_break"},
        network={"rules": [], "rooms": "a", "faults": ["broker", "silence"]},
    )
    with notifying(site) as bench:
        for time_s in range(0, 600, 30):
            bench.watch([room(name, is_silent=True) for name in "ab"], time_s, has_broker=time_s < 300)
        bench.alert("a")
        lost, alert = "The dashboard has lost its broker", "Alert in a: Breaking glass"
        assert {route: bench.queued(route) for route in ("all", "b", "glass", "network")} == {
            "all": ["Gone silent: a, b", lost, alert],
            "b": ["Gone silent: b"],
            "glass": [alert],
            "network": ["Gone silent: a", lost],
        }


def test_a_fault_from_the_night_is_told_when_a_routes_hours_begin(site):
    write_routes(site, all={"hours": "08:00-18:00"})
    for hour, told in [(3, []), (8, ["Gone silent: a"])]:
        with at(MONDAY_S + 3600 * hour):
            assert live_through(site, [0, 120], lambda _: [room(is_silent=True)]) == told


def test_hours_are_those_of_the_room_at_the_time_of_the_alert(site):
    write_routes(site, day={"hours": "mon-fri 08:00-18:00"}, night={"hours": "outside mon-fri 08:00-18:00"})
    with at(MONDAY_S + 3600 * 10), notifying(site) as bench:
        bench.alert(message="now")
        bench.alert(message="delayed", time_s=MONDAY_S + 3600 * 3, late=True)
        bench.alert(message="abroad", zone=ZoneInfo("America/New_York"))
        bench.alert(message="whenever", is_time_estimated=True, late=True)
        bench.alert(message="test", rule="test")
        assert [[text.split()[-1] for text in bench.queued(route)] for route in ("day", "night")] == [
            ["now", "whenever", "test"],
            ["delayed", "abroad", "whenever", "test"],
        ]
        assert bench.notifier.warnings() == []


def test_an_expired_notice_is_shown_across_restarts_and_then_forgotten(site):
    def warnings(day):
        with at(MONDAY_S + day * DAY_S), notifying(site, replace(BRISK, keep_days=5)) as bench:
            bench.watch()
            return bench.notifier.warnings()

    with at(MONDAY_S), notifying(site) as bench:
        bench.alert()
    dropped = 'A notice was dropped from the route "all", because it was not taken in time'
    named = f"{dropped}: “Alert in a: Breaking glass (raised Mon 01 Jun 00:00 CEST)”."
    assert [warnings(day) for day in (2.9, 3.1, 4.9, 5.1)] == [[], [named], [named], [f"{dropped}."]]
    with open_history(site) as history:
        assert "Breaking glass" not in "".join(history.iterdump())
    assert warnings(6.2) == []


def test_a_devices_text_can_neither_ping_nor_link_in_a_chat():
    text = as_chat_text("<!channel> @here [a](https://example.com) www.example.com ~town `x` &lt; &#64;")
    assert not set(text) & set("<>@[]`~&") and "://" not in text and ".com" not in text
    plain = "R&D: glass_break at 9:30, 1.5 m away."
    assert as_chat_text(plain) == plain


def test_secrets_are_refused_if_weak_or_open_and_never_quoted(site):
    assert site_webhook(site) is None
    path = history_file(site).with_name("webhook")
    write_private(path, "ftp://127.0.0.1/s3cret")
    with pytest.raises(InputError, match="not a webhook's URL") as refusal:
        site_webhook(site)
    assert "s3cret" not in str(refusal.value)
    path.chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        site_webhook(site)
    write_private(path.with_name("token"), "1234")
    with pytest.raises(InputError, match="Delete it"):
        read_or_make_token(path.with_name("token"))


def test_the_first_releases_queue_and_silences_become_those_of_the_webhook(site, monkeypatch):
    about = {"id": "k", "site": "hq", "time": "2026-06-01T07:02:00.000Z", "alert": {"late": False}}
    body = json.dumps({"text": "hq · Alert in a: Glass", "roomseer": about})
    with closing(sqlite3.connect(history_file(site))) as released, released:
        released.executescript(
            "CREATE TABLE notices (number INTEGER PRIMARY KEY AUTOINCREMENT, key, body, queued_s);"
            "CREATE TABLE silences (device); INSERT INTO silences VALUES ('a'), ('the broker');"
            "PRAGMA user_version = 1"
        )
        released.execute("INSERT INTO notices VALUES (1, 'k', ?, ?)", (body, time.time()))
    with notifying(site) as bench:
        assert "“Alert in a: Glass (raised 2026-06-01 07:02 UTC)”" in bench.notifier.warnings()[0]
    monkeypatch.setenv("ROOMSEER_WEBHOOK", "http://127.0.0.1:1/")
    assert live_through(site, [0, 120], lambda _: [room()], route="webhook") == [
        "Alert in a: Glass",
        "The dashboard has its broker again",
        "Reporting again: a",
    ]
