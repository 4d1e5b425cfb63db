"""A real device and a real Mosquitto come and go, before a dashboard and `status --check`."""

import json
from types import SimpleNamespace

import pytest

from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_edge.mqtt.connection import Received
from support.dashboard import BRISK, fetch, speaking_rooms, stamped
from support.fleet import running_device, write_bundle
from support.in_process import printed
from support.media import room_noise, write_wav
from support.sites import make_site, running_broker, site_command
from support.waiting import wait_until


@pytest.fixture
def office(tmp_path, monkeypatch):
    monkeypatch.delenv("ROOMSEER_WEBHOOK", raising=False)
    site = make_site(tmp_path / "site", ["a"])
    with running_broker(site) as broker:
        yield SimpleNamespace(site=site, broker=broker)


def wait_for(dashboard, status, occupancy="unknown"):
    """Returns every condition in which the room was seen on the way."""
    conditions = []

    def has_come():
        room = fetch(dashboard.url, "/api/rooms/a")
        conditions.append((room["status"], room["occupancy"]))
        return conditions[-1] == (status, occupancy)

    wait_until(has_come, timeout_s=15)
    return set(conditions)


def check(office, *options, status):
    return printed("status", "--check", "--site", office.site.folder, *options, status=status)[0]


def test_a_paused_device_is_well_and_is_known_before_its_next_heartbeat(office, tmp_path, monkeypatch):
    assert (
        check(office, status=1) == "a: The device has never reported.\nRooms that need attention: 1 of 1.\n"
    )
    sound, bundle = write_wav(tmp_path / "room.wav", room_noise(5)), write_bundle(tmp_path / "1.zip", "1")
    with running_device(office.site, "a", sound, bundle) as device, speaking_rooms(office.site) as rooms:
        rooms.say("a", "set/pause", "ON")
        device.wait_for("state", paused=True)
        assert check(office, status=0) == "Rooms that need attention: 0 of 1.\n"
        states = len(device.on("state"))
        with running_dashboard(office.site, Endpoint(), BRISK) as dashboard:
            wait_for(dashboard, "online", "paused")
        assert len(device.on("state")) == states
        with monkeypatch.context() as full:
            full.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=4096))
            assert "The broker needs attention" in check(office, status=1)
    (room,) = json.loads(check(office, "--json", status=1))
    assert (room["needs_attention"], room["faults"]) == (True, ["The device is offline."])
    office.broker.stop()
    check(office, status=2)


def test_a_broker_that_returns_without_the_device_does_not_free_its_room(office, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.dashboard.overview.ANSWER_S", 0.3)
    with running_dashboard(office.site, Endpoint(), BRISK) as dashboard:
        with speaking_rooms(office.site) as rooms:
            rooms.state("a", occupied=False)
        wait_for(dashboard, "online", "empty")
        office.broker.stop()
        wait_for(dashboard, "unknown")
        office.broker.start()
        assert wait_for(dashboard, "silent") <= {("unknown", "unknown"), ("silent", "unknown")}


def test_a_replacement_inherits_nothing_though_the_revocation_was_never_seen(office):
    overview = Overview(office.site)
    overview.take(Received("roomseer/hq/a/state", json.dumps(stamped(occupied=False)).encode(), False))
    site_command(office.site.folder, "revoke", "a")
    site_command(office.site.folder, "add", "a", "b", "--replace")
    overview.reread_site()
    overview.update_statuses(has_broker=True)
    assert {name: room.status for name, room in overview.rooms.items()} == {"a": "unseen", "b": "unseen"}
