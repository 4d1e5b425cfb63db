import re
import shutil
import signal
import socket
import ssl
import subprocess

import pytest

from roomseer_deploy.site.backup import restore_backup, write_backup
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.renewal import renew_devices
from roomseer_deploy.site.retained import read_retained
from roomseer_edge.config.device import Config
from roomseer_edge.mqtt.bookmark import bookmark_topic
from roomseer_edge.mqtt.check import check_broker
from roomseer_edge.mqtt.home_assistant import discovery_topic
from support.sites import (
    logged_in,
    make_site,
    running_broker,
    share_operators_account,
    site_command,
    site_on_existing_broker,
)
from support.waiting import wait_until

A, B = "roomseer/hq/a/", "roomseer/hq/b/"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.site.backup_file.SCRYPT_COST", 2)
    return make_site(tmp_path / "hq", ["a", "b"], wifi_ssid="Office", wifi_password="wifi-secret")


def stolen(site, name="a"):
    card = shutil.copytree(site.devices_folder / name, site.folder.parent / "card")
    return Config.read(card / "device.toml").broker_address()


def is_refused(address):
    fault = check_broker(address)
    return fault is not None and "revoked" in fault.cause


def test_a_connected_device_is_cut_off_and_its_topics_are_cleared(site):
    operator, card = site.operator_addresses()[0], stolen(site)
    with (
        running_broker(site),
        logged_in(card) as thief,
        logged_in(site.device_config("b").broker_address()) as other,
        logged_in(operator) as admin,
    ):
        for topic in (A + "state", A + "events/odd", discovery_topic("hq", "a"), bookmark_topic("hq", "a")):
            assert thief.may_write(topic, retain=True)
        assert admin.may_write(A + "set/settings", retain=True)
        assert other.may_write(B + "state", retain=True)

        said = site_command(site.folder, "revoke", "a")

        wait_until(lambda: thief.connection.poll() is not None and not thief.connection.is_up)
        assert is_refused(card)
        assert other.may_write(B + "alerts")
        filters = ["roomseer/#", "homeassistant/#", "roomseer-bookmarks/#"]
        assert list(read_retained(operator, filters, B + "reply/x")) == [B + "state"]
    assert "Wi-Fi 'Office', also used by: b" in said
    assert "wifi-secret" not in said
    assert Site.open(site.folder).device_names == ["b"]


def test_home_assistant_loses_the_device_before_its_state_is_emptied(site):
    discovery = discovery_topic("hq", "a")
    with running_broker(site):
        with logged_in(stolen(site)) as device:
            assert device.may_write(A + "state", retain=True)
        with logged_in(site.operator_addresses()[0], [discovery, A + "state", B + "#"]) as listener:
            site_command(site.folder, "revoke", "a")
            assert listener.may_write(B + "end")
            assert listener.topics_before(B + "end") == [A + "state", discovery, A + "state"]


def test_a_replacement_takes_the_name_and_the_settings_but_lets_no_old_certificate_back(site):
    card, seal_key = stolen(site), (site.devices_folder / "a/seal.key").read_text()
    renew_devices(site, ["a"])
    with running_broker(site):
        site_command(site.folder, "revoke", "a")
        assert "--replace" in site_command(site.folder, "add", "a", status=2)
        site_command(site.folder, "add", "a", "--replace")
        config = Site.open(site.folder).device_config("a")
        wait_until(lambda: check_broker(config.broker_address(), A) is None)
        assert is_refused(card)
        assert config.wifi_ssid == "Office"
        assert config.seal_key_file.read_text() != seal_key

        site_command(site.folder, "revoke", "a")
        assert is_refused(config.broker_address())


def test_a_resumed_tls_session_is_no_way_back(site):
    card = stolen(site)
    context = card.read_tls_context()

    def log_in(session=None):
        with socket.create_connection((card.host, card.port)) as plain:
            wire = context.wrap_socket(plain, server_hostname=card.host, session=session)
        with wire:
            wire.sendall(b"\x10\x0d\x00\x04MQTT\x04\x02\x00\x3c\x00\x01a")
            assert wire.recv(4) == b"\x20\x02\x00\x00"
            return wire.session

    with running_broker(site):
        session = log_in()
        site_command(site.folder, "revoke", "a")
        with pytest.raises((ssl.SSLError, ConnectionError)):
            log_in(session)


def test_a_device_whose_folder_was_deleted_can_be_revoked(site):
    card = stolen(site)
    shutil.rmtree(site.devices_folder / "a")
    with running_broker(site):
        site_command(site.folder, "revoke", "a")
        assert is_refused(card)


def test_it_fails_until_a_broker_elsewhere_has_the_new_files(site, tmp_path):
    remote, card = Site.open(shutil.copytree(site.folder, tmp_path / "remote")), stolen(site)
    site_command(remote.folder, "init")
    with running_broker(remote) as broker:
        assert "still admits a" in site_command(site.folder, "revoke", "a", status=1)
        assert "Finish" in site_command(site.folder, "add", "a", "--replace", status=2)
        for file in ("revoked.crl", "acl"):
            shutil.copy(site.broker_folder / file, remote.broker_folder)
        broker.process.send_signal(signal.SIGHUP)
        wait_until(lambda: is_refused(card))
        site_command(site.folder, "revoke", "a")


def test_it_says_what_to_copy_where(site):
    site_command(site.folder, "init", "--broker-dir", "/srv/mqtt")
    said = site_command(site.folder, "revoke", "a", status=1)
    assert f"{site.broker_folder}/ root@127.0.0.1:/srv/mqtt/" in said
    assert "kill -HUP $(cat /srv/mqtt/data/mosquitto.pid)" in said
    assert "crlfile /srv/mqtt/revoked.crl" in (site.broker_folder / "mosquitto.conf").read_text()


def test_a_stale_backup_learns_what_was_revoked_since(site, tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMSEER_PASSPHRASE", "several words")
    site_command(site.folder, "backup", "--out", tmp_path / "old.backup")
    card = stolen(site)
    with running_broker(site):
        site_command(site.folder, "revoke", "a")
        site_command(tmp_path / "second", "restore", tmp_path / "old.backup")
    second = Site.open(tmp_path / "second")
    assert second.revoked_names == {"a"}
    with running_broker(second):
        assert is_refused(card)


def test_a_stale_backup_warns_when_it_cannot_ask_the_broker(site, tmp_path, caplog):
    write_backup(site, tmp_path / "old.backup", "several words")
    second = restore_backup(tmp_path / "old.backup", tmp_path / "second", "several words")
    site_command(second.folder, "init")
    assert "cannot be asked what was revoked" in caplog.text


def test_an_older_site_file_does_not_shorten_the_revocation_list(site):
    card, older = stolen(site), (site.folder / "site.toml").read_text()
    site_command(site.folder, "revoke", "a", status=1)
    (site.folder / "site.toml").write_text(older)
    site_command(site.folder, "revoke", "b", status=1)
    with running_broker(site):
        assert is_refused(card)


def test_on_an_existing_broker_it_fails_until_the_account_is_gone(mosquitto, tmp_path):
    folder, accounts = site_on_existing_broker(mosquitto, tmp_path, "a,room@a,a $ecret\nb,room-b,for now\n")
    site = Site.open(folder)
    share_operators_account(site, "b")
    a, b = (site.device_config(name).broker_address() for name in "ab")
    assert not any(map(check_broker, [a, b, *site.operator_addresses()]))
    assert not any(re.search("[-$]s?ecret", path.read_text()) for path in folder.rglob("*.toml"))

    assert "the site's own account" in site_command(folder, "revoke", "b", status=1)
    assert "Have the account room@a deleted" in site_command(folder, "revoke", "a", status=1)
    subprocess.run(["mosquitto_passwd", "-D", accounts, "room@a"], check=True)
    mosquitto.process.send_signal(signal.SIGHUP)
    wait_until(lambda: check_broker(a))
    assert "The broker refuses a" in site_command(folder, "revoke", "a")
