"""`status` says that a room's settings are pushed, or are not, only where that is known."""

import pytest

from roomseer_deploy.fleet import plans
from roomseer_deploy.fleet.device import Refusal, Report, UpdateProgress, Updates
from roomseer_deploy.fleet.session import surveyed
from roomseer_deploy.fleet.status import device_status
from roomseer_deploy.fleet.unpushed import unpushed_keys
from roomseer_deploy.site.flashed import FlashRecord, save_flash_record
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.renewal import renew_devices
from roomseer_edge.updates.instructions import digest
from support.certificates import Authority
from support.sites import make_site, running_broker, site_on_existing_broker


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """Of one room, whose card has a rotation of 90."""
    monkeypatch.setattr("os.fsync", lambda _: None)
    site = make_site(tmp_path, ["a"], rotation="90")
    save_flash_record(site, "a", FlashRecord.of(site, site.device_config("a"), 1))
    with running_broker(site), surveyed(site) as fleet:
        yield fleet


def turn(fleet, degrees):
    fleet.site.update_devices(rotation=degrees)


def send(fleet, steps):
    fleet.instruct([steps[0].instruction])
    return steps[0].instruction.serial


def push(fleet, degrees):
    turn(fleet, degrees)
    return send(fleet, plans.push_settings(fleet, None, 20))


def unpushed(fleet, **reported):
    fleet.devices["a"].report = Report(updates=Updates(**reported))
    return unpushed_keys(fleet, fleet.devices["a"])


def test_it_follows_a_renewal_a_push_and_its_rollback(fleet):
    renew_devices(fleet.site, ["a"])
    assert unpushed(fleet) == []
    turn(fleet, 180)
    assert unpushed(fleet) == ["rotation"]
    push(fleet, 180)
    assert unpushed(fleet) == []
    send(fleet, plans.roll_back_settings(fleet, None))
    assert unpushed(fleet) == ["rotation"]


def test_a_push_that_failed_or_was_refused_does_not_count_nor_does_one_that_may_have_been_missed(fleet):
    push(fleet, 180)
    failed = UpdateProgress(serial=push(fleet, 270), state="reverted", reason="no broker")
    refused = Refusal(id=digest(fleet.devices["a"].envelopes["settings"]), name="settings", reason="a replay")
    assert unpushed(fleet, settings=failed) == unpushed(fleet, refused=refused) == ["rotation"]
    turn(fleet, 180)
    assert unpushed(fleet, settings=failed) is None


def test_the_card_says_nothing_of_a_device_that_took_a_push_which_the_broker_lacks(fleet):
    assert unpushed(fleet, settings=UpdateProgress(serial=2, state="active")) is None


def test_on_an_existing_broker_a_changed_certificate_has_to_be_pushed(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.site.settings.SiteSettings.retained_lag_s", 0)
    site = Site.open(site_on_existing_broker(mosquitto, tmp_path, "a,room@a,a $ecret\n")[0])
    authority = Authority(tmp_path)
    certificate, key = authority.issue("a")
    url = mosquitto.url.replace("mqtt://", "mqtts://a@")
    site.update_devices(broker=url, certificate_file=str(certificate), key_file=str(key))
    save_flash_record(site, "a", FlashRecord.of(site, site.device_config("a"), 1))
    with surveyed(site) as fleet:
        assert device_status(fleet, fleet.devices["a"])["settings_pushed"] is True
        authority.issue("a")
        status = device_status(fleet, fleet.devices["a"])
    assert status["settings_pushed"] is False
    assert "Settings not yet pushed: certificate_file, key_file." in status["notes"][-1]
