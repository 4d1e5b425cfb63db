"""What waits on the broker for a device is put back after a crash, and only then."""

import json
from types import SimpleNamespace

import pytest

from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_deploy.fleet import plans, shelf
from roomseer_deploy.fleet.safekeeping import Safekeeper
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.site import broker_process
from roomseer_deploy.site.retained import read_retained, write_retained
from support.dashboard import BRISK
from support.fleet import QUIET, carry_out, pass_every_self_test, push, running_device, write_bundle
from support.in_process import printed
from support.media import room_noise, write_wav
from support.sites import make_site, running_broker
from support.waiting import wait_until

PAUSE = "roomseer/hq/a/set/pause"


@pytest.fixture
def office(tmp_path, monkeypatch):
    pass_every_self_test(monkeypatch)
    site = make_site(tmp_path / "site", ["a"])
    sound, installed = write_wav(tmp_path / "room.wav", room_noise(5)), write_bundle(tmp_path / "1.zip", "1")
    with running_broker(site) as broker:
        yield SimpleNamespace(
            site=site, broker=broker, run=lambda: running_device(site, "a", sound, installed)
        )


def retain(office, topic, payload):
    assert write_retained(office.site.operator_addresses()[0], {topic: payload}) == []


def retained_pause(office):
    found = read_retained(office.site.operator_addresses()[0], [PAUSE, "roomseer/hq/a/x"], "roomseer/hq/a/x")
    return found.get(PAUSE)


def status(office):
    return "".join(printed("status", "--site", office.site.folder))


def crash(office, saved=None):
    """The broker comes back with an earlier save, or with nothing."""
    path = office.site.broker_folder / "data/mosquitto.db"
    office.broker.process.kill()
    office.broker.process.wait()
    path.write_bytes(saved) if saved else path.unlink(missing_ok=True)
    office.broker.start()


def test_a_lost_push_and_pause_are_put_back_by_the_next_command(office, tmp_path, caplog):
    with surveyed(office.site) as fleet:
        push(fleet, write_bundle(tmp_path / "2.zip", "2"))
    earlier = (office.site.broker_folder / "data/mosquitto.db").read_bytes()
    retain(office, PAUSE, "ON")
    with surveyed(office.site) as fleet:
        push(fleet, write_bundle(tmp_path / "3.zip", "3"))
    crash(office, earlier)
    assert "The bundle update to 3 is waiting" in status(office)
    assert "lost the pause of a" in caplog.text and "lost the bundle update of a" in caplog.text
    with office.run() as device:
        device.wait_for("health", bundle="3")
        device.wait_for("state", paused=True)


def test_a_crash_between_the_upload_and_the_instruction_loses_no_chunk(office, tmp_path):
    parcel, content = shelf.read_parcel(write_bundle(tmp_path / "2.zip", "2"))
    with surveyed(office.site) as fleet:
        shelf.upload(fleet, parcel, content, QUIET)
        crash(office)
        carry_out(fleet, plans.push_bundle(fleet, None, parcel, 0))
    with office.run() as device:
        device.wait_for("health", bundle="2")


def test_the_dashboard_puts_back_a_pause_by_itself(office):
    with running_dashboard(office.site, Endpoint(), BRISK):
        retain(office, PAUSE, "ON")
        wait_until((office.site.folder / "dashboard/retained.json").exists)
        crash(office)
        wait_until(lambda: retained_pause(office))
    assert json.loads(retained_pause(office))["paused"] is True


def test_a_pause_that_somebody_cleared_stays_cleared(office):
    retain(office, PAUSE, "ON")
    status(office)
    retain(office, PAUSE, "")
    office.broker.restart()
    status(office)
    crash(office)
    status(office)
    assert retained_pause(office) is None


def test_a_device_does_not_take_back_a_pause_that_has_been_ended_since(office):
    retain(office, PAUSE, "ON")
    status(office)
    with office.run() as device:
        device.wait_for("state", paused=True)
        retain(office, PAUSE, "OFF")
        device.wait_for("reply/pause", paused=False)
    crash(office)
    status(office)
    assert retained_pause(office)
    with office.run() as device:
        wait_until(lambda: retained_pause(office) is None)
        assert not any(state["paused"] for state in device.on("state"))


def test_an_off_also_ends_a_pause_that_the_device_never_got(office):
    retain(office, PAUSE, "ON")
    status(office)
    crash(office)
    with office.run() as device:
        wait_until(lambda: retain(office, PAUSE, "OFF") or device.on("reply/pause"))
        status(office)
        wait_until(lambda: retained_pause(office) is None)
        assert not any(state["paused"] for state in device.on("state"))


def test_a_copy_that_has_fallen_behind_does_not_pass_for_a_crash(office):
    path, dashboards = office.site.folder / "dashboard/retained.json", Safekeeper()
    retain(office, "roomseer/hq/b/set/pause", "ON")
    dashboards.look(office.site)
    before_the_disk_filled = path.read_bytes()
    for payload in ("ON", "OFF", "ON"):
        retain(office, PAUSE, payload)
        dashboards.look(office.site)
    path.write_bytes(before_the_disk_filled)
    Safekeeper().look(office.site)
    retain(office, PAUSE, "OFF")
    assert dashboards.look(office.site) == {}


def test_a_broker_whose_disk_is_full_is_not_asked_to_save(office, monkeypatch, caplog):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=4096))
    status(office)
    assert "cannot save" in caplog.text and not (office.site.broker_folder / "data/mosquitto.db").exists()


def test_status_says_when_the_broker_cannot_save(office, monkeypatch, caplog):
    status(office)
    assert "cannot save" not in caplog.text
    monkeypatch.setattr(broker_process, "SAVE_S", 0.2)
    (office.site.broker_folder / "data/mosquitto.db.new").mkdir()  # which stops root too
    status(office)
    assert "cannot save" in caplog.text
