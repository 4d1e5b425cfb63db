"""The whole runtime against Mosquitto, while things go wrong round it."""

import socket
import time
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from roomseer_edge.device import clock
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.sources.replay import Replay
from roomseer_edge.vision.lens import Lens
from support.clocks import Board
from support.device import command, running
from support.fake_sensor import FakeSensor
from support.media import mixed, room_noise, smoke_alarm, write_wav
from support.sensors import HASTY, is_running
from support.waiting import wait_until

PAUSED = {"camera": "paused", "microphone": "paused"}


@pytest.fixture
def sensors(tmp_path):
    return {kind: FakeSensor(tmp_path, kind) for kind in ("camera", "microphone")}


@pytest.fixture
def board(tmp_path, monkeypatch):
    return Board(tmp_path, monkeypatch)


def live(sensors):
    return LiveSource({kind: sensor.capture for kind, sensor in sensors.items()}, HASTY)


def open_pids(sensors):
    return [pid for sensor in sensors.values() for pid in sensor.pids if is_running(pid)]


@pytest.fixture
def alarms(tmp_path):
    """An alarm every eight seconds, at its own pace."""
    path = write_wav(tmp_path / "alarm.wav", mixed(room_noise(8), (1.2, smoke_alarm())))
    return Replay(Recording(path), realtime=True, loop=True)


@pytest.fixture
def systemd(monkeypatch, tmp_path):
    """Returns a function that gives what systemd was told since the last call."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")
        listener.setblocking(False)
        monkeypatch.setenv("NOTIFY_SOCKET", "@" + listener.getsockname()[1:].decode())
        monkeypatch.setenv("WATCHDOG_USEC", "1000000")

        def told():
            words = []
            with suppress(BlockingIOError):
                while True:
                    words.append(listener.recv(4096).decode())
            return words

        yield told


def is_fed(systemd):
    systemd()
    wait_until(lambda: "WATCHDOG=1" in systemd())
    return True


def test_a_pause_closes_the_sensors_survives_a_reboot_and_feeds_the_watchdog(
    starter, mosquitto, sensors, systemd
):
    mosquitto.start()
    with running(starter, live(sensors), broker=mosquitto.url) as device:
        wait_until(lambda: len(open_pids(sensors)) == 2)
        device.wait_for("state", lambda state: state["sound"])
        first = device.on("state")[0]
        assert (first["t"], first["occupied"], first["camera"]) == (0, None, "opening")
        command(mosquitto, "pause", "ON")
        state = device.wait_for("state", paused=True)
        wait_until(lambda: not open_pids(sensors))
        assert (state["occupied"], state["sound"], device.wait_for("reply/pause")["ok"]) == (None, None, True)
        assert is_fed(systemd)
    opened_before = [sensor.pids for sensor in sensors.values()]
    with running(starter, live(sensors), broker=mosquitto.url) as device:
        device.wait_for("state", paused=True)
        assert (device.on("health")[0]["sensors"], is_fed(systemd)) == (PAUSED, True)
        assert device.on("health")[0]["rules"]["alarm"] == "it cannot hear: the device is paused"
        assert [sensor.pids for sensor in sensors.values()] == opened_before
        command(mosquitto, "pause", '{"paused": false, "id": "p2"}')
        device.wait_for("state", lambda state: state["sound"], paused=False)
        assert device.wait_for("reply/pause", id="p2")["paused"] is False
    assert not device.on("alerts")


def test_a_scheduled_pause_keeps_the_sites_time_and_outranks_a_command(starter, mosquitto, sensors, board):
    board.synchronise()
    mosquitto.start()
    now, hour = datetime.now(ZoneInfo("Pacific/Chatham")), timedelta(hours=1)
    settings = {"time_zone": "Pacific/Chatham", "pause_hours": f"{now - hour:%H:%M}-{now + hour:%H:%M}"}
    with running(starter, live(sensors), broker=mosquitto.url, **settings) as device:
        device.wait_for("state", paused=True)
        command(mosquitto, "pause", "OFF")
        assert device.wait_for("reply/pause", ok=False)["error"] == "The device stays paused by schedule."
    assert not any(sensor.pids for sensor in sensors.values())


def test_a_live_device_with_pause_hours_opens_nothing_until_its_clock_has_been_set(
    starter, mosquitto, sensors, board
):
    mosquitto.start()
    settings = {"pause_hours": f"{datetime.now() + timedelta(days=3):%a}", "broker": mosquitto.url}
    with running(starter, live(sensors), **settings) as device:
        assert "paused until its clock has been set" in str(device.on("health")[0]["problems"])
        command(mosquitto, "pause", "OFF")
        assert "until its clock has been set" in device.wait_for("reply/pause", ok=False)["error"]
        assert not any(sensor.pids for sensor in sensors.values())
        board.synchronise()
        device.wait_for("state", paused=False)
    board.lose_server(esterror_us=16_000_000)
    with running(starter, live(sensors), **settings) as device:
        assert device.wait_for("state")["paused"] is False


def test_a_file_waits_for_no_clock(starter, alarms, board):
    with running(starter, alarms, pause_hours=f"{datetime.now() + timedelta(days=3):%a}") as device:
        assert device.wait_for("state")["paused"] is False


def test_a_mute_lasts_through_a_pause_and_a_restart_with_other_settings(starter, mosquitto, alarms):
    mosquitto.start()
    command(mosquitto, "pause", "ON", retain=True)
    with running(starter, alarms, broker=mosquitto.url) as device:
        device.wait_for("state", paused=True)
        command(mosquitto, "mute", '{"id": "m", "rule": "alarm", "for_s": 3600}')
        assert device.wait_for("reply/mute")["ok"]
        command(mosquitto, "pause", "OFF")
        device.wait_for("reply/pause", paused=False)
    with running(starter, alarms, broker=mosquitto.url, rules=[{"name": "alarm", "cooldown_s": 1}]) as device:
        assert 3500 < device.on("health")[0]["muted"]["alarm"] <= 3600
        command(mosquitto, "live", "{}")
        device.wait_for("health", lambda health: "muted" in health["rules"]["alarm"])
        assert not device.on("alerts")
        command(mosquitto, "mute", '{"rule": "alarm", "for_s": 0}')
        device.wait_for("alerts", rule="alarm")


def test_a_retained_command_that_replays_on_each_connect_acts_no_second_time(starter, mosquitto, alarms):
    mosquitto.start()
    command(mosquitto, "keyboard", '{"id": "old"}', retain=True)
    command(mosquitto, "pause", "OFF", retain=True)
    with running(starter, alarms, broker=mosquitto.url) as device:
        command(mosquitto, "pause", "ON")
        device.wait_for("state", paused=True)
    with running(starter, alarms, broker=mosquitto.url) as device:
        command(mosquitto, "keyboard", '{"id": "new"}')
        assert device.wait_for("reply/keyboard")["id"] == "new"
        command(mosquitto, "pause", "perhaps")
        assert "Send ON, OFF" in device.wait_for("reply/pause")["error"]
    assert all(state["paused"] for state in device.on("state"))


def test_an_off_overrules_the_retained_on_before_it_and_not_one_after_it(starter, mosquitto, alarms):
    def starts_paused():
        with running(starter, alarms, broker=mosquitto.url) as device:
            command(mosquitto, "keyboard", '{"id": "after the retained ones"}')
            device.wait_for("reply/keyboard")
            command(mosquitto, "teach", '{"id": "1"}')
            refusal = device.wait_for("reply/teach")["error"]
            command(mosquitto, "pause", "OFF")
            device.wait_for("reply/pause", paused=False)
        return refusal == "The device is paused."

    mosquitto.start()
    for _ in range(2):
        command(mosquitto, "pause", "ON", retain=True)
        assert [starts_paused(), starts_paused()] == [True, False]


def test_a_missing_camera_is_reported_feeds_the_watchdog_and_is_picked_up(starter, sensors, systemd):
    with running(starter, live(sensors)) as device:
        device.wait_for("health", lambda health: health["sensors"]["camera"] == "dark")
        sensors["camera"].set("unplugged")
        device.wait_for("alerts", rule="camera_failed")
        device.wait_for("health", problems=["The camera has failed: it is unplugged."])
        device.wait_for("state", lambda state: state["sound"], camera="failed")
        assert is_fed(systemd)
        reports = len(device.on("health"))
        sensors["camera"].set("working")
        device.wait_for("health", after=reports, problems=[])


def test_a_frozen_camera_is_reopened(starter, sensors, monkeypatch):
    monkeypatch.setattr(Lens, "status", lambda *_: "frozen")
    with running(starter, live(sensors)) as device:
        wait_until(lambda: len(sensors["camera"].pids) == 2)
        assert device.wait_for("health", lambda health: health["problems"])["sensors"]["camera"] == "frozen"
    assert len(sensors["microphone"].pids) == 1


def test_the_count_starts_unknown_and_zones_reach_home_assistant(starter, mosquitto, sensors):
    mosquitto.start()
    sensors["camera"].set("blocked")
    received, announcement = mosquitto.subscribe("#"), "homeassistant/device/d/roomseer-s/config"
    with running(starter, live(sensors), broker=mosquitto.url, zones={"table": [0, 0, 0.5, 1]}):
        wait_until(lambda: {"roomseer/s/d/state", announcement} <= dict(received()).keys())
    assert {payload["people"] for topic, payload in received() if topic.endswith("/state")} == {None}
    entities = dict(received())[announcement]["components"]
    assert entities["people.table"]["name"] == "People in table"


@pytest.mark.parametrize("jump_s", [7 * 86400, -7 * 86400])
def test_a_clock_that_jumps_a_week_is_reported_and_upsets_no_timer(
    starter, alarms, monkeypatch, caplog, jump_s
):
    with running(starter, alarms) as device:
        jumped = SimpleNamespace(time=lambda: time.time() + jump_s, monotonic=time.monotonic)
        monkeypatch.setattr(clock, "time", jumped)
        alert = device.wait_for("alerts")
        (problem,) = device.wait_for("health", lambda health: health["problems"])["problems"]
    assert problem.startswith(f"The clock jumped {'forward' if jump_s > 0 else 'back'} by 604800 s")
    assert caplog.text.count("The clock jumped") == 1
    assert alert["t"] == pytest.approx(1.2, abs=0.7)
    stamped = datetime.fromisoformat(alert["time"].replace("Z", "+00:00"))
    assert (stamped - datetime.now(timezone.utc)).total_seconds() == pytest.approx(jump_s, abs=60)
    assert "clock_synced" in alert


def test_what_the_sound_model_hears_is_shown_live_on_request(starter, mosquitto, alarms):
    mosquitto.start()
    rule = {"name": "alarm", "min_duration_s": 20}
    with running(starter, alarms, broker=mosquitto.url, rules=[rule]) as device:
        command(mosquitto, "live", "{}")
        health = device.wait_for("health", lambda health: "lasted" in health["rules"]["alarm"])
    assert health["t"] < 15
    assert health["scores"]["alarm"] > 0.9
    assert -30 < health["level_dbfs"] < -10
    assert not device.on("alerts")
