"""`site replace`, on real brokers."""

import json
import shutil
import signal
import subprocess
from unittest import mock

import pytest

from roomseer_deploy.fleet import plans
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.site.flashed import unflashed_names
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.host_keys import pinned_host_keys
from roomseer_deploy.site.renewal import rotate_signing_key
from roomseer_deploy.site.retained import read_retained, write_retained
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.mqtt.check import check_broker
from support.boards import use_stand_in_software
from support.fleet import carry_out, pass_every_self_test, push, running_device, write_bundle
from support.in_process import roomseer
from support.media import room_noise, write_wav
from support.pi_images import boot_files, make_boot_folder
from support.sites import make_site, running_broker, site_command, site_on_existing_broker
from support.waiting import wait_until

A = "roomseer/hq/a/"


@pytest.fixture
def site(tmp_path, monkeypatch):
    use_stand_in_software(monkeypatch, tmp_path)
    pass_every_self_test(monkeypatch)
    monkeypatch.setattr("os.fsync", lambda _: None)
    return make_site(tmp_path / "hq", ["a", "b"], wifi_ssid="Office", wifi_password="wifi-secret")


def flash(site, card, *options):
    """Returns the card's settings."""
    boot = make_boot_folder(site.folder.parent / card, boot_files("trixie"))
    roomseer("flash", "a", "--boot", boot, "--site", site.folder, *options)
    return Config.read(boot / "roomseer/private/etc/device.toml")


def retained(site):
    topics = read_retained(site.operator_addresses()[0], [A + "#"], A + "reply/x")
    return {topic.removeprefix(A): payload for topic, payload in topics.items()}


def is_refused(config):
    return "revoked" in check_broker(config.broker_address()).cause


def test_a_new_unit_takes_over_the_settings_the_bundle_and_the_pause(site, tmp_path):
    old = flash(site, "old", "--bundle", write_bundle(tmp_path / "1.zip", "1"))
    with running_broker(site):
        with surveyed(site) as fleet:
            push(fleet, write_bundle(tmp_path / "2.zip", "2"))
            carry_out(fleet, plans.push_settings(fleet, None, 60))
        rotate_signing_key(site)
        write_retained(site.operator_addresses()[0], {A + "set/pause": "ON"})

        said = site_command(site.folder, "replace", "a")

        site = Site.open(site.folder)
        assert is_refused(old) and not pinned_host_keys(site, "a") and "a" in unflashed_names(site)
        assert retained(site).keys() == {"availability", "set/bundle", "set/pause"}
        assert "already has new keys" in site_command(site.folder, "replace", "a")

        new = flash(site, "new")
        assert (new.wifi_ssid, Bundle.read(new.bundle).version) == ("Office", "1")
        assert new.seal_key_file.read_text() != old.seal_key_file.read_text()
        wait_until(lambda: check_broker(new.broker_address(), A) is None)
        with running_device(site, "a", write_wav(tmp_path / "room.wav", room_noise(5)), new.bundle) as unit:
            assert unit.wait_for("health", bundle="2")["updates"]["refused"] is None
            assert "online and answers" in site_command(site.folder, "replace", "a", status=2)
            assert check_broker(new.broker_address(), A) is None
            site_command(site.folder, "replace", "a", "--yes")
            assert is_refused(new)
    assert "roomseer flash a" in said and "site revoke a" in said and "destroy the old card" in said
    assert "Wi-Fi" not in said


def test_a_replacement_is_flashed_with_the_pushed_bundle_if_its_rules_need_that(site, tmp_path):
    flash(site, "old", "--bundle", write_bundle(tmp_path / "1.zip", "1", tasks=["sounds"]))
    with running_broker(site):
        with surveyed(site) as fleet:
            push(fleet, write_bundle(tmp_path / "2.zip", "2"))
        path = site.device_config_path("a")
        path.write_text(path.read_text() + '[[rules]]\nname = "visitor"\nevent = "knock"\n')
        site_command(site.folder, "replace", "a")
    assert Bundle.read(flash(site, "new").bundle).version == "2"


@pytest.mark.parametrize(
    "step",
    ["site.revocation._see_refusal", "fleet.replacement.add_devices", "site.mosquitto.write_broker_folder"],
)
def test_it_can_be_run_again_after_an_interruption(site, tmp_path, step):
    old = Config.read(shutil.copytree(site.devices_folder / "a", tmp_path / "old") / "device.toml")
    with running_broker(site):
        with surveyed(site) as fleet:
            push(fleet, write_bundle(tmp_path / "2.zip", "2"))
        with mock.patch(f"roomseer_deploy.{step}", side_effect=KeyboardInterrupt):
            site_command(site.folder, "replace", "a", status=130)
        site_command(site.folder, "replace", "a")
        new = Site.open(site.folder).device_config("a")
        wait_until(lambda: check_broker(new.broker_address(), A) is None)
        assert is_refused(old) and "set/bundle" in retained(site)


@pytest.mark.parametrize(
    ("report", "is_paused"),
    [
        ({"paused": "by command"}, True),
        ({"sensors": {"camera": "paused"}}, True),  # as 0.1.0 says it
        ({"paused": "by schedule", "sensors": {"camera": "paused"}}, False),
    ],
)
def test_a_pause_and_a_mask_that_only_the_old_unit_knew_are_not_dropped_in_silence(site, report, is_paused):
    health = report | {"updates": {"protections": {"0123abcd": "privacy mask window"}}}
    with running_broker(site):
        write_retained(site.operator_addresses()[0], {A + "health": json.dumps(health)})
        assert "would lose its privacy mask window" in site_command(site.folder, "replace", "a", status=2)
        assert not Site.open(site.folder).settings.revocations
        site_command(site.folder, "replace", "a", "--yes")
        assert ("set/pause" in retained(site)) == is_paused


def test_nothing_changes_while_the_broker_cannot_be_asked(site):
    assert "Broker" in site_command(site.folder, "replace", "a", status=2)
    assert "no device of the site" in site_command(site.folder, "replace", "z", status=2)
    assert not Site.open(site.folder).settings.revocations


def test_on_an_existing_broker_the_account_is_kept_unless_it_was_stolen(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.site.settings.SiteSettings.retained_lag_s", 0)
    folder, accounts = site_on_existing_broker(mosquitto, tmp_path, "a,room@a,a $ecret\n")
    seal_key = (folder / "devices/a/seal.key").read_text()

    assert "the old card can still log in" in site_command(folder, "replace", "a")
    address = Site.open(folder).device_config("a").broker_address()
    assert address.username == "room@a" and check_broker(address) is None
    assert (folder / "devices/a/seal.key").read_text() != seal_key

    site_command(folder, "revoke", "a", status=1)
    assert "Finish `roomseer site revoke a`" in site_command(folder, "replace", "a", status=2)
    subprocess.run(["mosquitto_passwd", "-D", accounts, "room@a"], check=True)
    mosquitto.process.send_signal(signal.SIGHUP)
    wait_until(lambda: check_broker(address))
    site_command(folder, "revoke", "a")
    assert "--csv FILE --replace" in site_command(folder, "replace", "a", status=2)
