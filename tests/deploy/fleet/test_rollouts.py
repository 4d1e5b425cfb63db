"""Rollouts of bundles and settings to real runtimes, on the site's own broker."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest

from roomseer_deploy.fleet import plans, shelf
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.fleet.status import device_status, status_table
from roomseer_deploy.fleet.unpushed import unpushed_keys
from roomseer_deploy.site.flashed import FlashRecord, save_flash_record
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import FailureError
from roomseer_edge.updates import network
from support.fleet import carry_out, pass_every_self_test, push, running_device, write_bundle
from support.media import mixed, room_noise, smoke_alarm, write_wav
from support.sites import make_site, running_broker
from support.waiting import free_port, wait_until

MASK = "[privacy_masks]\nwindow = [0, 0, 0.5, 0.5]\n"


@pytest.fixture
def office(tmp_path, monkeypatch):
    pass_every_self_test(monkeypatch)
    site = make_site(tmp_path / "site", ["a", "b", "c"])
    sound = write_wav(tmp_path / "room.wav", room_noise(5))
    installed = write_bundle(tmp_path / "1.zip", "1")
    with running_broker(site) as broker:
        yield SimpleNamespace(
            site=site,
            broker=broker,
            run=lambda name, sound=sound: running_device(site, name, sound, installed),
        )


def edit(site, name, above="", below="", replace=("", "")):
    path = site.device_config_path(name)
    path.write_text(above + path.read_text().replace(*replace) + below)


def protections(device):
    return sorted(device.on("health")[-1]["updates"]["protections"].values())


def test_a_rollout_stops_at_the_canary_and_says_why(office, tmp_path):
    edit(office.site, "a", below='[[rules]]\nname = "visitor"\nevent = "knock"\n')
    with office.run("a"), office.run("b"), surveyed(office.site) as fleet:
        with pytest.raises(FailureError, match=r"Stopped at a: .*needs the task `events`.* 2 were not"):
            push(fleet, write_bundle(tmp_path / "2.zip", "2", tasks=["sounds"]), soak_s=0)
        assert [bool(device.envelopes) for device in fleet.chosen(None)] == [True, False, False]
        status = device_status(fleet, fleet.devices["a"])
        assert [step.instruction.device for step in plans.roll_back_bundle(fleet, None)] == ["a"]
    assert (status["bundle"], status["online"]) == ("1", True)
    assert status["notes"][0].startswith("The bundle update failed: rule visitor")


def test_an_offline_device_catches_up_after_a_broker_restart_and_a_rollback_cancels_what_waits(
    office, tmp_path
):
    with surveyed(office.site) as fleet:
        push(fleet, write_bundle(tmp_path / "2.zip", "2"))
        push(fleet, write_bundle(tmp_path / "3.zip", "3"), ["b"])
        assert [step.instruction.device for step in plans.roll_back_bundle(fleet, None)] == ["b"]
        carry_out(fleet, plans.roll_back_bundle(fleet, None))
    office.broker.restart()
    with office.run("a") as a, office.run("b") as b:
        a.wait_for("health", bundle="2")
        b.wait_for("health", bundle="2")
    assert {health["bundle"] for health in b.on("health")} == {"1", "2"}


def test_a_second_machine_with_a_stale_folder_and_a_slow_clock_can_push(office, tmp_path, monkeypatch):
    stale = shutil.copytree(
        office.site.folder, tmp_path / "stale", ignore=shutil.ignore_patterns("a", "data")
    )
    with office.run("a") as a:
        with surveyed(office.site) as fleet:
            push(fleet, write_bundle(tmp_path / "2.zip", "2"))
        monkeypatch.setattr("time.time", lambda: 86_400.0 * 5000)
        with surveyed(Site.open(stale)) as fleet:
            push(fleet, write_bundle(tmp_path / "3.zip", "3"))
        assert a.on("health")[-1]["bundle"] == "3"


def test_a_rooms_own_adaptation_goes_only_there_and_is_not_discarded_unasked(office, tmp_path):
    with surveyed(office.site) as fleet:
        push(fleet, write_bundle(tmp_path / "b.zip", "2-b", room="b"))
        general, _ = shelf.read_parcel(write_bundle(tmp_path / "3.zip", "3"))
        losses = [step.loss for step in plans.push_bundle(fleet, None, general, 0)]
        assert [bool(device.envelopes) for device in fleet.chosen(None)] == [False, True, False]
    assert losses == ["", "its own adaptation, 2-b", ""]


def test_a_bundle_that_nothing_names_is_cleared_from_the_broker(office, tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "KEPT_S", -5)
    with surveyed(office.site) as fleet:
        push(fleet, write_bundle(tmp_path / "old.zip", "2"))
        carry_out(fleet, plans.roll_back_bundle(fleet, None))
        push(fleet, write_bundle(tmp_path / "new.zip", "3"))
        shelf.clear_unused(fleet)
    with surveyed(office.site) as fleet:
        assert list(fleet.shelves[0]) == [shelf.read_parcel(tmp_path / "new.zip")[0].id]


def test_pushed_rules_take_effect_and_their_rollback_removes_no_privacy_mask_or_pause(office, tmp_path):
    alarm = write_wav(tmp_path / "alarm.wav", mixed(room_noise(8), (1.2, smoke_alarm())))
    original = office.site.device_config_path("a").read_text()
    with office.run("a", alarm) as a, surveyed(office.site) as fleet:
        rule = '[[rules]]\nname = "fire"\nevent = "alarm"\nmessage = "Get out"\n'
        edit(office.site, "a", 'pause_hours = "sun 03:00-03:01"\n', rule + MASK)
        carry_out(fleet, plans.push_settings(fleet, ["a"], 20))
        assert a.wait_for("alerts", rule="fire")["message"] == "Get out"
        assert b"Get out" not in fleet.devices["a"].envelopes["settings"]
        carry_out(fleet, plans.roll_back_settings(fleet, None))
        assert "fire" not in a.on("health")[-1]["rules"]
        assert protections(a) == ["pause sun 03:00-03:01", "privacy mask window"]
        office.site.device_config_path("a").write_text(original)
        assert "privacy mask window" in plans.push_settings(fleet, ["a"], 20)[0].loss
        card = office.site.device_config("a")
        save_flash_record(office.site, "a", FlashRecord.of(office.site, card, 1))
        assert unpushed_keys(fleet, fleet.devices["a"]) == ["pause_hours", "privacy_masks"]


def test_a_broker_change_reverts_unless_the_device_reconnects_but_its_new_mask_stays(office):
    port = str(office.site.device_config("a").broker_address().port)
    with office.run("a") as a, surveyed(office.site) as fleet:
        edit(office.site, "a", below=MASK, replace=(port, str(free_port())))
        with pytest.raises(FailureError, match="reverted: the broker was not reached within 1 s"):
            carry_out(fleet, plans.push_settings(fleet, ["a"], 1))
        assert protections(a) == ["privacy mask window"]


def test_a_network_change_counts_only_once_it_is_applied_and_else_reverts(office, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "HELPER_FOLDER", helper := tmp_path / "helper")
    monkeypatch.setattr("roomseer_edge.updates.settings.NETWORK_SETTLES_S", 0.2)

    def requested():
        path = tmp_path / "state-a/network.json"
        return json.loads(path.read_text()) if path.exists() else {}

    with office.run("a") as a, surveyed(office.site) as fleet:
        edit(office.site, "a", 'time_server = "ntp.example"\n')
        with pytest.raises(FailureError, match="network cannot be changed here"):
            carry_out(fleet, plans.push_settings(fleet, ["a"], 1))
        helper.mkdir()
        with pytest.raises(FailureError, match=r"reverted: .*the network was not changed"):
            carry_out(fleet, plans.push_settings(fleet, ["a"], 1))
        wait_until(lambda: requested()["time_server"] is None)
        fleet.instruct([sent := plans.push_settings(fleet, ["a"], 20)[0].instruction])
        wait_until(lambda: requested()["time_server"] == "ntp.example")
        (helper / "applied").write_text(requested()["id"])
        confirmed = {"serial": sent.serial, "state": "active", "reason": ""}
        a.wait_for("health", lambda health: health["updates"]["settings"] == confirmed)


def test_a_stranger_that_takes_the_login_is_not_the_sites_broker(office, mosquitto):
    mosquitto.start()
    path = office.site.device_config_path("a")
    with office.run("a"), surveyed(office.site) as fleet:
        path.write_text(re.sub(r"(?m)^(broker|ca_file|certificate_file|key_file) .*", "", path.read_text()))
        edit(office.site, "a", f'broker = "{mosquitto.url}"\n')
        with pytest.raises(FailureError, match="the site does not use that broker"):
            carry_out(fleet, plans.push_settings(fleet, ["a"], 2))


def test_a_device_that_missed_a_push_and_its_rollback_gets_the_settings_before_those(office):
    with surveyed(office.site) as fleet:
        for added in (MASK, '[[rules]]\nname = "visitor"\nevent = "knock"\n'):
            edit(office.site, "a", below=added)
            carry_out(fleet, plans.push_settings(fleet, ["a"], 20))
        carry_out(fleet, plans.roll_back_settings(fleet, None))
        assert not plans.roll_back_settings(fleet, None)
    edit(office.site, "a", replace=(MASK + added, ""))
    with office.run("a") as a:
        health = a.wait_for("health", lambda health: health["updates"]["settings"]["state"] == "active")
    assert (protections(a), "visitor" in health["rules"]) == (["privacy mask window"], False)


def test_edits_on_the_device_join_the_pushed_settings_and_a_new_card_outranks_an_old_push(office):
    original = office.site.device_config_path("a").read_text()
    with office.run("a"), surveyed(office.site) as fleet:
        edit(office.site, "a", below=MASK)
        carry_out(fleet, steps := plans.push_settings(fleet, ["a"], 20))
    office.site.device_config_path("a").write_text(original + "[privacy_masks]\nbed = [0, 0, 1, 0.2]\n")
    with office.run("a") as a:
        assert protections(a) == ["privacy mask bed", "privacy mask window"]
    edit(office.site, "a", f"flashed_serial = {steps[0].instruction.serial + 1}\n")
    card = office.site.device_config("a")
    save_flash_record(office.site, "a", FlashRecord.of(office.site, card, card.flashed_serial))
    with office.run("a") as a, surveyed(office.site) as fleet:
        assert (protections(a), device_status(fleet, fleet.devices["a"])["notes"]) == (
            ["privacy mask bed"],
            [],
        )
        (step,) = plans.push_settings(fleet, ["a"], 20)
    assert step.instruction.before is None  # so a rollback would end at the card


def test_broker_and_device_lose_power_together_and_the_device_is_not_shown_online(office, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.fleet.session.ANSWER_S", 1.5)
    with surveyed(office.site) as fleet:
        health = {"time": "2027-01-01T00:00:00Z", "bundle": "1\x1b[2J"}
        left = [
            ("roomseer/hq/a/availability", b"online"),
            ("roomseer/hq/a/health", json.dumps(health).encode()),
            ("roomseer/hq/c/health", b'{"time": "0001-01-01T00:00:00+23:59"}'),
        ]
        fleet.brokers.publish([*left, ("roomseer/hq/b/health", b'{"sensors": 5}')], retain=True)
    with surveyed(office.site) as fleet:
        a, b, c = (device_status(fleet, device) for device in fleet.chosen(None))
    assert (a["online"], a["last_seen"], b["last_seen"]) == (False, "2027-01-01T00:00:00.000Z", None)
    assert "does not answer" in a["notes"][0]
    assert status_table([a, b, c]).row_count == 3
