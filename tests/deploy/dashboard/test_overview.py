"""What the dashboard takes for the present, and what needs attention, on a clock that the tests set."""

import json
import time
from types import SimpleNamespace

import pytest

from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.dashboard.recorder import Recorder
from roomseer_deploy.dashboard.rule_states import written_rules
from roomseer_deploy.dashboard.timing import Timing
from roomseer_edge.config.device import Config
from roomseer_edge.device.running import Running
from roomseer_edge.mqtt.connection import Received
from support.dashboard import stamped
from support.sites import make_site

FAILED = {"camera": "failed", "microphone": "failed"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return make_site(tmp_path_factory.mktemp("overview") / "site", ["a"])


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now_s=0.0, time=time.time, monotonic=lambda: clock.now_s)
    monkeypatch.setattr("roomseer_deploy.dashboard.overview.time", clock)
    return clock


@pytest.fixture
def overview(site, clock):
    return Overview(site)


def hear(overview, topic, payload, retained=False):
    content = payload if isinstance(payload, str) else json.dumps(payload)
    overview.take(Received(f"roomseer/hq/a/{topic}", content.encode(), retained))
    overview.update_statuses(has_broker=True)


def seen(overview):
    overview.update_statuses(has_broker=True)
    summary = overview.rooms["a"].summary(time.time())
    return summary["status"], summary["occupancy"]


def details(overview):
    return overview.rooms["a"].details(time.time(), written_rules(overview.site, "a"))


def last_words(overview, age_s=1):
    hear(overview, "availability", "online", retained=True)
    hear(overview, "state", stamped(time.time() - age_s, stream="one", t=100, occupied=False), retained=True)


def test_a_room_whose_last_word_is_old_is_silent_and_not_empty(overview):
    assert seen(overview) == ("unseen", "unknown")
    last_words(overview, age_s=600)
    assert seen(overview) == ("silent", "unknown")


def test_a_device_is_asked_once_and_is_not_online_unless_it_answers(overview, clock):
    last_words(overview)
    hear(overview, "alerts", stamped(id="queued", rule="alarm"))
    assert (overview.names_to_ask(), overview.names_to_ask()) == (["a"], [])
    assert seen(overview) == ("unknown", "unknown")
    clock.now_s = 9
    assert seen(overview) == ("silent", "unknown")


@pytest.mark.parametrize(
    ("answer", "occupancy"),
    [
        ({"stream": "one", "t": 125}, "empty"),
        ({"stream": "two", "t": 125}, "unknown"),
        ({"stream": "one", "t": 160}, "unknown"),
        ({}, "unknown"),
    ],
)
def test_an_answer_vouches_only_for_the_latest_state_of_the_same_run(overview, answer, occupancy):
    last_words(overview)
    hear(overview, "health", stamped(**answer))
    assert seen(overview) == ("online", occupancy)
    assert (overview.rooms["a"].state_heard_s is None) == (occupancy == "unknown")


@pytest.mark.parametrize(
    "interruption",
    [
        [("availability", "offline"), ("availability", "online")],
        [("availability", "online"), ("health", {"stream": "one", "t": 1})],
        [("health", {"stream": "two"})],
        [("state", "{")],
        [("state", "")],
    ],
)
def test_a_state_outlives_neither_its_connection_nor_its_successor(overview, interruption):
    state = stamped(stream="one", t=1, occupied=False)
    hear(overview, "availability", "online")
    hear(overview, "state", state)
    for message in interruption:
        hear(overview, *message)
    assert seen(overview) == ("online", "unknown")
    hear(overview, "state", state)  # as a device does that has only reconnected
    assert seen(overview) == ("online", "empty")


def test_a_state_may_come_ahead_of_its_connections_online(overview):
    for occupied, occupancy in ((False, "empty"), (True, "occupied")):
        hear(overview, "state", stamped(occupied=occupied))
        hear(overview, "availability", "online")
        assert seen(overview) == ("online", occupancy)
        hear(overview, "availability", "offline")


def test_an_answer_that_names_no_run_vouches_for_nothing(overview):
    hear(overview, "state", stamped(t=100, occupied=False), retained=True)
    hear(overview, "health", stamped(t=1))
    assert seen(overview) == ("online", "unknown")


@pytest.mark.parametrize(
    ("words", "stream", "recorded"),
    [
        (["offline", "online"], "one", [(0, 30), (60, 90)]),
        (["online"], "two", [(0, 30), (60, 90)]),
        (["online"], "one", [(0, 90)]),
    ],
)
def test_an_absence_is_a_gap_though_its_will_comes_only_with_the_return(
    overview, clock, words, stream, recorded
):
    ends_s = {}
    writer = SimpleNamespace(
        read=lambda _: [[0]],
        write=lambda *row, **_: ends_s.update([row[2:4]]),
        on_forgetting=lambda _: None,
        remembered_from_s=lambda _: 0,
    )
    recorder, clock.time = Recorder(writer, Timing()), clock.monotonic
    for clock.now_s, availability in ((0, ["online"]), (30, []), (60, words), (90, [])):
        for word in availability:
            hear(overview, "availability", word)
        hear(overview, "state", {"stream": stream if clock.now_s > 30 else "one", "occupied": False})
        recorder.record(overview.rooms.values(), clock.now_s)
    assert list(ends_s.items()) == recorded


def test_a_microphone_that_is_left_closed_is_not_called_missing(overview):
    running = Running.of(Config(), ["camera"], {"presence": []}).model_dump(mode="json")
    for report, deafness in ((None, "there is no microphone"), (running, "set to use no microphone")):
        hear(overview, "health", stamped(sensors={"microphone": "absent"}, running=report))
        assert deafness in details(overview)["deafness"]


def test_a_health_that_cannot_be_read_ends_the_one_before(overview):
    hear(overview, "health", stamped(sensors={"camera": "ok"}))
    hear(overview, "health", stamped(sensors="failed"))
    assert details(overview)["sensors"] == {}


def test_nothing_is_known_after_the_dashboard_reconnects(overview):
    state = stamped(occupied=False)
    hear(overview, "state", state)
    hear(overview, "health", stamped(sensors=FAILED))
    overview.note_new_connection()
    hear(overview, "state", state, retained=True)
    assert (seen(overview), overview.names_to_ask()) == (("unknown", "unknown"), ["a"])
    hear(overview, "availability", "online")
    assert (details(overview)["problems"], details(overview)["sensors"]) == ([], {})


def test_health_keeps_no_state_alive(overview, clock):
    hear(overview, "state", stamped(stream="one", t=0, occupied=False))
    clock.now_s = 91
    hear(overview, "health", stamped(stream="one", t=91))
    assert seen(overview) == ("online", "unknown")


@pytest.mark.parametrize(
    ("health", "problems"),
    [
        ({"sensors": {"camera": "dark", "microphone": "muted"}}, []),
        ({"sensors": {"camera": "paused", "microphone": "absent"}}, []),
        ({"problems": ["A screen shows people, who can be counted", "The clock jumped back by 9 s"]}, []),
        ({"sensors": {"camera": "failed"}}, ["The camera has failed."]),
        ({"temperature_c": 81}, ["The device is overheating."]),
        ({"updates": {"bundle": {"serial": 1, "state": "reverted"}}}, ["The bundle update did not hold."]),
    ],
)
def test_only_a_fault_needs_attention(overview, health, problems):
    room = overview.rooms["a"]
    assert not room.needs_attention()  # until the broker has been heard
    assert seen(overview) == ("unseen", "unknown") and room.needs_attention()
    hear(overview, "health", stamped(**health))
    assert (room.problems(), room.needs_attention()) == (problems, bool(problems))


def test_the_first_releases_rules_are_not_quiet_without_their_sensors(overview):
    rules = {
        "alarm": "no alarm so far",
        "glass_break": "at the last glass_break, it raised its alert",
        "visitor": "no arrival so far",
        "crowd": "people in table is unknown",
        "zip": "no zipper so far",
        "camera_failed": "camera is ok",
    }
    sensors = {"camera": "ok", "microphone": "failed"}
    hear(overview, "health", stamped(software="0.1.0", sensors=sensors, rules=rules))
    deaf = "it cannot hear: the microphone has failed"
    expected = rules | {"alarm": deaf, "glass_break": deaf, "zip": f"no zipper so far, but {deaf}"}
    assert details(overview)["rules"].items() >= (expected | {"door_slam": "off"}).items()
    hear(overview, "health", stamped(software="0.1.0", sensors={"camera": "dark"}, rules=rules))
    shown = details(overview)["rules"]
    assert shown["visitor"] == shown["crowd"] == "it cannot see: the room is dark"


def test_a_minutes_peak_is_not_what_is_heard_now(overview):
    levels_dbfs = []
    for age_s, level_dbfs in ((50, -5), (1, -10), (0, -60)):
        hear(overview, "health", stamped(time.time() - age_s, level_dbfs=level_dbfs))
        levels_dbfs.append(details(overview)["level_dbfs"])
    assert levels_dbfs == [None, None, -60]
    hear(overview, "health", stamped(level_dbfs=-60, sensors=FAILED))  # its peak from before it failed
    assert details(overview)["level_dbfs"] is None
