"""`privacy`, `pause`, `resume` and `forget`, with a real runtime on the site's own broker."""

import json
from datetime import datetime, timezone
from importlib.resources import files
from types import SimpleNamespace

import jsonschema
import pytest

from roomseer_deploy import samples
from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.history.verdicts import read_verdicts, record_verdict
from roomseer_deploy.privacy import pauses
from roomseer_deploy.site.keeping import choose_keeping
from roomseer_deploy.site.storage import write_private
from roomseer_edge.device import running
from support.dashboard import speaking_rooms, stamped
from support.fleet import running_device, write_bundle
from support.in_process import printed
from support.media import mixed, room_noise, smoke_alarm, write_wav
from support.sites import make_site, running_broker


@pytest.fixture
def office(tmp_path):
    site = make_site(tmp_path / "site", ["a", "b", "c", "d"])
    alarm = write_wav(tmp_path / "alarm.wav", mixed(room_noise(7), (1.2, smoke_alarm(1.5))))
    bundle = write_bundle(tmp_path / "1.zip", "1")

    def command(*arguments, **options):
        return "".join(printed(*arguments, "--site", site.folder, **options))

    with running_broker(site) as broker:
        yield SimpleNamespace(
            site=site, broker=broker, command=command, run=lambda: running_device(site, "a", alarm, bundle)
        )


def test_the_sheet_gives_what_runs_and_marks_the_other_rooms(office, tmp_path):
    with office.run() as device, speaking_rooms(office.site) as rooms:
        health = device.wait_for("health")
        rooms.say("b", "health", stamped(software="0.1.0"))
        summary = office.command("privacy", "--out", tmp_path / "out").splitlines()
    jsonschema.validate(health, json.loads((files("roomseer_edge") / "schemas/health.json").read_text()))
    # Its bundle has `presence` too, but its recording has no picture.
    assert (health["running"]["sensors"], [*health["running"]["tasks"]]) == (
        ["microphone"],
        ["sounds", "events"],
    )
    assert [line.partition(". ")[0] for line in summary[2:]] == [
        "Online, and running what the settings say: 0 of 4 rooms.",
        "Not running what the settings say: a",
        "Not reporting what they run: b",
        "Never seen: c and d.",
    ]
    assert "The device does not use the sensor camera" in (tmp_path / "out/hq-privacy-sheet.html").read_text()
    assert (tmp_path / "out/hq-door-notices.html").read_text().count("It uses no camera.") == 1
    assert "Offline, and given as last reported: a." in office.command("privacy", "a", "--out", tmp_path)


def test_a_report_that_is_too_long_leaves_the_rest_of_health(office, monkeypatch):
    monkeypatch.setattr(running, "MAX_BYTES", 100)
    with office.run() as device:
        assert device.wait_for("health", bundle="1")["running"] is None


def test_a_pause_waits_outlasts_a_crash_and_ends_only_online(office):
    assert office.command("pause", "a", "b", status=1).startswith("a and b: no answer. The pause waits")
    office.broker.process.kill()
    office.broker.process.wait()
    (office.site.broker_folder / "data/mosquitto.db").unlink()
    office.broker.start()
    assert "No pause waits for it now" in office.command("resume", "b")
    with office.run() as device:
        device.wait_for("health", paused="by command")
    assert list(json.loads((office.site.folder / "dashboard/retained.json").read_text())["messages"]) == [
        "roomseer/hq/a/set/pause"
    ]
    assert "offline and paused" in office.command("resume", "a", status=1)
    with office.run() as device:
        assert office.command("resume", "a") == "a: not paused any more.\n"
        device.wait_for("state", paused=False)
        assert office.command("pause", "a").startswith("a: paused.")
    assert "is no device of the site" in office.command("pause", "a", "e", status=2)


def test_resume_does_not_end_pause_hours(office):
    path = office.site.device_config_path("a")
    path.write_text('pause_hours = "mon-sun"\n' + path.read_text())
    with office.run():
        told = office.command("resume", "a", status=1)
    assert "stays paused by schedule. No pause by command holds it any more" in told


def test_every_room_that_has_not_confirmed_its_pause_is_named(office):
    office.command("site", "add", "e", "f")
    assert office.command("pause", *"abcdef", status=1).startswith("a, b, c, d, e and f: no answer.")


def test_a_resumption_without_an_answer_is_not_called_failed(office, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.fleet.session.ANSWER_S", 0.1)
    with surveyed(office.site) as fleet:
        silent = Device("a", heard_at=datetime.now(timezone.utc), claims_online={0: True})
        outcome = pauses.resume(fleet, [silent])["a"]
    assert not outcome.is_done
    assert "may be sensing" in outcome.text


def test_a_room_is_forgotten_here_at_once_and_on_its_device_once_that_is_online(office, tmp_path):
    site, on_device = office.site, tmp_path / "state-a/samples"
    choose_keeping(site, True)
    with office.run() as device:
        alert = device.wait_for("alerts", sample=True)
        device.wait_for("health", last_alert=alert["id"])
    office.command("pause", "a", status=1)  # so that it has nothing new to tell
    for name in "ab":
        record_verdict(site, name, alert["id"], True)
        write_private(site.samples_folder / name / f"{alert['id']}.json", "{}")

    assert "add --yes" in office.command("forget", "a", status=2)
    assert "Nothing was erased." in office.command("forget", "a", typed="n\n", status=1)
    text = office.command("forget", "a", typed="y\n", status=1)
    assert "Erased here: 1 record of history and 1 sample." in text
    assert "It is offline." in text
    assert [*read_verdicts(site)] == [("b", alert["id"])]
    assert [path.parent.name for path in site.samples_folder.glob("*/*.json")] == ["b"]

    with office.run(), surveyed(site) as fleet:
        assert list(on_device.iterdir())
        assert samples.collect(fleet, ["a"]) == {"a": 0}
        assert "Erased on its device: 1 stored message and" in office.command("forget", "a", "--yes")
        assert fleet.ask("journal", {"a": {}})["a"]["alerts"] == []
    assert not on_device.exists()
    assert not list((site.samples_folder / "a").iterdir())


def test_forgetting_needs_no_broker_and_works_for_a_revoked_room(office):
    site = office.site
    office.command("site", "revoke", "b")
    office.broker.stop()
    for name in "ab":
        record_verdict(site, name, "1", True)
    assert "Broker" in office.command("forget", "a", "--yes", status=1)
    assert "was revoked, and cannot be reached" in office.command("forget", "b", "--yes")
    assert read_verdicts(site) == {}
    for name in ("e", "..", "../devices"):
        assert "is no device of the site" in office.command("forget", name, "--yes", status=2)
