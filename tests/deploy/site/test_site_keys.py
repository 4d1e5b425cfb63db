"""Keys over the years, with the broker and its clients on shifted clocks, and in backups."""

import json
import os
import shutil
import socket
import ssl
import subprocess
from datetime import datetime, timedelta, timezone
from pathlib import Path
from unittest import mock

import pytest

from roomseer_deploy.history.database import history_file, open_history
from roomseer_deploy.history.verdicts import record_verdict, verdict_rows
from roomseer_deploy.site import authority, backup, backup_file, renewal
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.retained import read_retained
from roomseer_deploy.site.storage import write_private
from roomseer_edge.core.errors import InputError
from roomseer_edge.mqtt.check import check_broker
from roomseer_edge.updates.trust import newest_key
from support.needs import need
from support.sites import files_of, make_site, running_broker, site_command
from support.waiting import wait_until

PASSPHRASE = "café au lait"


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(backup_file, "SCRYPT_COST", 2)
    return make_site(tmp_path / "hq", ["a"])


def shifted(days):
    """The library itself, as the faketime command would stand between the test and its child."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)
    need(library, "faketime is not installed")
    return ["env", f"LD_PRELOAD={library}", f"FAKETIME={days:+}d"]


def can_publish(site, days):
    device = site.device_config("a").broker_address()
    command = ["mosquitto_pub", "-h", device.host, "-p", str(device.port), "--cafile", device.ca_file]
    command += [
        "--cert",
        device.certificate_file,
        "--key",
        device.key_file,
        "-t",
        "roomseer/hq/a/state",
        "-n",
    ]
    return subprocess.run([*shifted(days), *command], capture_output=True).returncode == 0


def shown_certificate(address):
    context = address.read_tls_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with (
        socket.create_connection((address.host, address.port)) as plain,
        context.wrap_socket(plain, server_hostname=address.host) as wire,
    ):
        return wire.getpeercert()


@pytest.mark.parametrize(
    ("broker_years", "device_years", "works"),
    [(5, 5, True), (9.9, 9.9, True), (0, -50, True), (-50, 0, True), (10.1, 0, False), (0, 10.1, False)],
)
def test_certificates_hold_from_any_stale_clock_until_ten_years_on(site, broker_years, device_years, works):
    with running_broker(site, shifted(round(broker_years * 365.25))):
        assert can_publish(site, round(device_years * 365.25)) == works


def test_renewed_certificates_keep_their_keys_and_work_past_the_first_end(tmp_path):
    with mock.patch.object(authority, "LIFETIME", timedelta(days=30)):
        site = make_site(tmp_path, ["a"])
    soon = datetime.now(timezone.utc) + timedelta(days=90)
    assert {holder for holder, end in site.expiries().items() if end < soon} == {"the broker", "a"}
    key = site.device_config("a").key_file.read_bytes()
    with running_broker(site, shifted(60)):
        assert not can_publish(site, 60)
        renewal.renew_devices(site, ["a"])
        assert renewal.renew_broker(site)
        wait_until(lambda: can_publish(site, 60))
    assert min(site.expiries().values()) > soon + timedelta(days=9 * 365)
    assert site.device_config("a").key_file.read_bytes() == key


def test_strict_verification_accepts_the_certificates(site):
    with running_broker(site):
        assert shown_certificate(site.consumer_address())["subjectAltName"] == (("IP Address", "127.0.0.1"),)
    verify = ["openssl", "verify", "-x509_strict", "-CAfile", site.ca_file]
    verify += ["-crl_check", "-CRLfile", site.broker_folder / "revoked.crl"]
    certificate = site.device_config("a").certificate_file
    for purpose, is_fit in (("sslclient", True), ("sslserver", False)):
        result = subprocess.run([*verify, "-purpose", purpose, certificate], capture_output=True)
        assert (result.returncode == 0) == is_fit


def test_old_cards_follow_the_signing_key_and_new_cards_trust_only_the_new_one(site):
    first = site.signer().public_key
    with running_broker(site):
        site_command(site.folder, "renew", "--signing-key")
        site_command(site.folder, "renew", "--signing-key")
        waiting = read_retained(site.operator_addresses()[0], ["roomseer/#"], "roomseer/hq/a/reply/x")
    signer = Site.open(site.folder).signer()
    assert first != signer.public_key == newest_key(first, signer.successions)
    assert site.device_config("a").site_key == signer.public_key
    assert len(list(site.secrets_folder.glob("signing*"))) == 1
    assert list(waiting) == ["roomseer/hq/a/set/credentials"]


def test_a_backup_restores_to_a_working_site_elsewhere(site, tmp_path):
    file, passphrase = tmp_path / "hq.backup", tmp_path / "passphrase"
    (site.rules_folder / "night.toml").write_text("rules = []\n")
    before = files_of(site.folder)
    modes = {path: (site.folder / path).stat().st_mode for path in before}
    backup.write_backup(site, file, PASSPHRASE)
    shutil.rmtree(site.folder)
    passphrase.write_text("cafe\u0301 au lait\r\n")

    site_command(tmp_path / "new place", "restore", file, "--passphrase-file", passphrase)

    restored = Site.open(tmp_path / "new place")
    after = files_of(restored.folder)
    assert {path.name for path in before if before[path] != after[path]} == {"site.toml", "mosquitto.conf"}
    assert {path: (restored.folder / path).stat().st_mode for path in after} == modes
    assert b"device.toml" not in file.read_bytes()
    with running_broker(restored):
        assert check_broker(restored.device_config("a").broker_address(), "roomseer/hq/a/") is None


@pytest.mark.parametrize(
    ("spoil", "passphrase", "cause"),
    [
        (lambda content: content, "another one", "passphrase is wrong"),
        (lambda content: content[:-1], PASSPHRASE, "damaged"),
        (lambda content: content[: len(content) // 2], PASSPHRASE, "damaged"),
        (lambda content: content[:20], PASSPHRASE, "damaged"),
        (lambda content: content.replace(b"backup 2", b"backup 3"), PASSPHRASE, "newer"),
        (lambda content: b"", PASSPHRASE, "no backup"),
    ],
)
def test_a_backup_that_cannot_be_read_writes_nothing(site, tmp_path, spoil, passphrase, cause):
    file = tmp_path / "hq.backup"
    backup.write_backup(site, file, PASSPHRASE)
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(InputError, match=cause):
        backup.restore_backup(file, tmp_path / "new", passphrase)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["../outside", "{tmp}/outside", "link/outside"])
def test_restore_refuses_a_path_outside_the_folder(site, tmp_path, name):
    files = [{"name": name.format(tmp=tmp_path), "is_private": True}]
    index = json.dumps({"date": "2026-01-01", "files": files, "verdicts": []})
    backup_file.write_records(tmp_path / "odd.backup", PASSPHRASE, [index.encode(), b""])
    (tmp_path / "new").mkdir()
    (tmp_path / "new/link").symlink_to(tmp_path)
    with pytest.raises(InputError, match="outside the site"):
        backup.restore_backup(tmp_path / "odd.backup", tmp_path / "new", PASSPHRASE)
    assert not (tmp_path / "outside").exists()


def test_a_backup_that_ends_between_two_files_is_damaged(site, tmp_path):
    backup.write_backup(site, file := tmp_path / "hq.backup", PASSPHRASE)
    last_record_bytes = 4 + (site.folder / "site.toml").stat().st_size + 16
    file.write_bytes(file.read_bytes()[:-last_record_bytes])
    with pytest.raises(InputError, match="damaged"):
        backup.restore_backup(file, tmp_path / "new", PASSPHRASE)
    assert not (tmp_path / "new").exists()


def test_a_backup_holds_models_lessons_and_verdicts_with_their_ages_but_no_occupancy(site, tmp_path):
    names = [
        "bundles/pushed.json",
        "bundles/1.zip",
        "retrained/2.zip",
        "retrained/memory/m.npz",
        "samples/labels.csv",
    ]
    for day, name in enumerate(names):
        write_private(site.folder / name, name)
        os.utime(site.folder / name, (0, day * 86_400))
    record_verdict(site, "a", "1", is_right=False, label="kettle")
    with open_history(site) as history:  # as a dashboard in the middle of a transaction
        history.execute("INSERT INTO spans VALUES ('a', 0, 1, 'occupied', 1, NULL)")
        history.commit()
        history.execute("DELETE FROM verdicts")
        backup.write_backup(site, tmp_path / "hq.backup", PASSPHRASE)
        history.rollback()

    restored = backup.restore_backup(tmp_path / "hq.backup", tmp_path / "new", PASSPHRASE)

    for day, path in enumerate(restored.folder / name for name in names):
        assert (path.read_text(), path.stat().st_mtime) == (names[day], day * 86_400)
    for path in (*(restored.folder / name for name in names), history_file(restored)):
        assert path.stat().st_mode & 0o077 == 0
    assert verdict_rows(restored) == verdict_rows(site) != []
    with open_history(restored) as history:
        assert not history.execute("SELECT * FROM spans").fetchall()


def test_neither_backup_nor_restore_overwrites_a_site(site, tmp_path):
    before = files_of(site.folder)
    backup.write_backup(site, tmp_path / "hq.backup", PASSPHRASE)
    with pytest.raises(InputError, match="already holds a site"):
        backup.restore_backup(tmp_path / "hq.backup", site.folder, PASSPHRASE)
    with pytest.raises(InputError, match="is no backup"):
        backup.write_backup(site, site.folder / "site.toml", PASSPHRASE)
    assert files_of(site.folder) == before
