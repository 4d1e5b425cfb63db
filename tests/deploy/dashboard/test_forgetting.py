"""A room's past is erased, and nothing brings it back."""

import threading
import time
from contextlib import closing
from dataclasses import replace

import pytest

from roomseer_deploy.dashboard.payloads import Alert, State
from roomseer_deploy.dashboard.recorder import Recorder
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.alerts import find_alerts
from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.history.days import DAY_S, HOUR_S
from roomseer_deploy.history.forgetting import forget_room
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_deploy.usage.bookings import BOOKINGS
from roomseer_deploy.usage.calendars import CalendarReader
from roomseer_edge.core.errors import FailureError
from support.dashboard import BRISK, stamped
from support.routes import notifying, write_routes
from support.sites import make_site
from support.usage import BERLIN, booking, calendar, record

ABOUT_NO_ROOM = {"session", "beginning", "ballast", "sqlite_sequence"}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    return make_site(tmp_path / "site", ["a", "b"])


@pytest.fixture
def writer(site):
    with closing(HistoryWriter(site, retry_s=0)) as writer:
        yield writer


def rows(site, query):
    with open_history(site) as history:
        return [tuple(row) for row in history.execute(query)]


def test_every_table_loses_the_room_and_no_file_keeps_a_trace(site, writer):
    tables = {name for (name,) in rows(site, "SELECT name FROM sqlite_master WHERE type = 'table'")}
    tables -= {*ABOUT_NO_ROOM, "forgettings"}
    with open_history(site) as history:  # the writer stays open, as a dashboard's does, and so does the log
        for table in tables:
            columns = history.execute(f"PRAGMA table_info({table})").fetchall()
            assert "device" in [each["name"] for each in columns], f"{table} cannot be searched for a room"
            for number, device in enumerate("ab"):
                cells = {"device": device, "number": number}
                row = [cells.get(each["name"], f'"the past of {device}"') for each in columns]
                history.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
    assert forget_room(site, "a") == len(tables)
    for table in tables:
        assert rows(site, f"SELECT device FROM {table}") == [("b",)]
    content = b"".join(file.read_bytes() for file in history_file(site).parent.iterdir())
    assert b"the past of b" in content and b"the past of a" not in content


def test_a_site_without_a_history_gets_none(site):
    assert forget_room(site, "a") == 0 and not history_file(site).exists()


def test_an_erasure_that_a_reader_holds_up_says_so(site, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.history.database._BUSY_S", 0.01)
    record(site, "a", (0, 60, 2))
    with open_history(site) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM spans").fetchall()
        with pytest.raises(FailureError, match="may still hold the past of a"):
            forget_room(site, "a")


def test_a_dashboard_does_not_write_its_open_spans_back(site, writer):
    def hear(time_s):
        state = State(occupied=True, zones={"desk": 1})
        with writer.batch():
            recorder.record([Room(name, BERLIN, "online", state, time_s) for name in "ab"], time_s)

    recorder, now_s = Recorder(writer, Timing()), round(time.time())
    hear(now_s - 60)
    hear(now_s - 50)
    forget_room(site, "a")
    for time_s in (now_s - 40, now_s - 30, now_s + 30, now_s + 60):
        hear(time_s)
    for table in ("spans", "zone_spans"):
        found = rows(site, f"SELECT device, start_s, end_s FROM {table}")
        assert found == [("a", now_s + 30, now_s + 60), ("b", now_s - 60, now_s + 60)]


@pytest.mark.parametrize(
    ("age_s", "fields", "clock_skew_s", "is_news"),
    [
        (60, {}, 0, False),
        (60, {"repeat": True}, 0, False),
        (0, {}, 0, True),
        (3600, {}, -3600, True),
        (-50, {"repeat": True}, 100, False),
        (DAY_S, {"clock_synced": False}, 0, True),
        (-DAY_S, {"clock_synced": False, "repeat": True}, 0, False),
    ],
)
def test_only_alerts_raised_since_are_news(site, age_s, fields, clock_skew_s, is_news):
    with open_history(site) as history:
        history.execute("UPDATE beginning SET time_s = 0")
    forget_room(site, "a")
    alert = Alert(**stamped(time.time() - age_s, id="1", rule="r") | fields)
    with closing(HistoryWriter(site, retry_s=0)) as writer:
        assert bool(Recorder(writer, Timing()).add_alert("a", alert, time.time(), clock_skew_s)) == is_news


def test_a_forgetting_from_the_future_costs_no_alert(site):
    with open_history(site) as history:
        history.execute("INSERT INTO forgettings VALUES ('a', ?)", (time.time() + DAY_S,))
    with closing(HistoryWriter(site, retry_s=0)) as writer:
        Recorder(writer, Timing()).add_alert("a", Alert(**stamped(id="1", rule="r")), time.time())
    with open_history(site) as history:
        assert len(find_alerts(history)) == 1


def test_its_notices_are_neither_sent_nor_quoted(site):
    write_routes(site, some={"rules": ["glass_break"]})
    with notifying(site, replace(BRISK, keep_notices_days=1)) as bench:
        for name in "ab":
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(time, "time", lambda now_s=time.time(): now_s - 2 * DAY_S)  # noqa: B008
                bench.alert(name, "given up on")
        for name in "ab":
            bench.alert(name, "waiting")
            bench.alert(name, "unrouted", rule="knock")
        bench.watch()
        assert str(bench.notifier.warnings()).count(" in a") == 2
        forget_room(site, "a")
        assert bench.queued("some") == ["Alert in b: Breaking glass"]
        assert bench.notifier.waiting() == {"some": 1}
        warnings = str(bench.notifier.warnings())
        assert (warnings.count(" in a"), warnings.count(" in b")) == (0, 2)


def test_its_calendar_brings_back_no_earlier_booking(site):
    now_s, room = int(time.time()), RoomDetails("a", "A", BERLIN, calendar="a.ics")
    starts_s = [now_s - DAY_S, now_s + DAY_S]
    (site.folder / "a.ics").write_text(calendar(*(booking(each, each + HOUR_S) for each in starts_s)))
    with open_history(site) as history:
        forget_room(site, "a")
        CalendarReader(site, threading.Event()).refresh({room: now_s - 7 * DAY_S})
        assert BOOKINGS.read(history, "a")["start_s"].tolist() == [pytest.approx(starts_s[1], abs=HOUR_S)]
