"""The site, config, backup and history of the first release."""

import csv
from datetime import date

from released.common import PASSPHRASE, SPECIMENS
from roomseer_deploy.dashboard.server import Endpoint, running_dashboard
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.verdicts import Verdict, read_verdicts
from roomseer_deploy.site.backup import restore_backup
from roomseer_edge.config.toml import read_toml
from roomseer_edge.mqtt.check import check_broker
from roomseer_edge.updates.trust import newest_key
from support.dashboard import request, webhook_server
from support.sites import files_of, running_broker, site_command
from support.waiting import wait_until

CENTURY_DAYS = 36_500
WRITTEN_ON = date(2027, 1, 2)


def test_the_site_has_its_settings_keys_and_devices(site):
    written = read_toml(site.folder / "site.toml")
    assert site.settings.model_dump(mode="json", include=set(written)) == written
    assert (site.name, site.device_names, site.revoked_names) == ("hq", ["buro-2", "room-101"], {"lost"})
    assert [address.host for address in site.settings.addresses] == ["127.0.0.1", "localhost"]
    (succession,) = site.settings.successions
    assert newest_key(succession.signed_by, [succession]) == site.signer().public_key
    assert site.expiries().keys() == {"the authority", "the broker", "buro-2", "room-101"}


def test_the_site_s_broker_admits_its_accounts_and_old_and_new_devices_but_not_the_revoked(local_site):
    site_command(local_site.folder, "add", "new")

    def fault_of(name):
        folder = local_site.devices_folder / name
        files = (folder / file for file in ("ca.crt", "device.crt", "device.key"))
        return check_broker(local_site.settings.addresses[0].with_files(*files), f"roomseer/hq/{name}/")

    with running_broker(local_site):
        assert [fault_of(name) for name in ("room-101", "buro-2", "new")] == [None] * 3
        assert fault_of("lost").cause.endswith("as revoked")
        assert check_broker(local_site.operator_addresses()[0]) is None
        assert check_broker(local_site.consumer_address()) is None


def test_every_key_of_the_config_keeps_its_meaning(site):
    config, folder = site.device_config("buro-2"), site.devices_folder / "buro-2"
    expected = {
        "version": 1,
        "site": "hq",
        "device": "buro-2",
        "time_zone": "Europe/Berlin",
        "source": "jetson",
        "microphone": "USB",
        "microphone_spacing_m": 0.1,
        "pause_hours": "mon-fri 12:00-13:00",
        "broker": site.settings.broker,
        "ca_file": f"{folder}/ca.crt",
        "certificate_file": f"{folder}/device.crt",
        "key_file": f"{folder}/device.key",
        "password_file": f"{folder}/wifi.password",
        "home_assistant": False,
        "wifi_ssid": "office",
        "wifi_password_file": f"{folder}/wifi.password",
        "wifi_country": "DE",
        "time_server": "ntp.example",
        "site_key": site.settings.signing_key,
        "seal_key_file": f"{folder}/seal.key",
        "flashed_serial": 1_700_000_000_000,
        "sample_key": site.settings.sample_key,
        "bundle": f"{folder}/office.zip",
        "state_dir": "/var/lib/roomseer",
        "tasks": ["faces", "sounds", "presence", "events", "topics"],
        "words_file": "/run/words.txt",
        "speech_model": "/opt/whisper",
        "speech_language": "de",
        "zones": {"door": [[0, 0.2], [0.25, 0.2], [0.25, 1], [0, 1]]},
        "ignore_masks": {"screen": [[0.6, 0.1], [0.95, 0.1], [0.95, 0.45], [0.6, 0.45]]},
        "privacy_masks": {"corridor": [[0.3, 0], [0.55, 0], [0.5, 0.4]]},
    }
    assert config.model_dump(mode="json", exclude_unset=True, exclude={"rules"}) == expected
    assert config.read_wifi_password() == "throwaway password"

    rules = {rule.name: rule for rule in config.active_rules}
    assert {"glass_break", "alarm"} <= rules.keys() and "door_slam" not in rules
    for written in read_toml(folder / "device.toml")["rules"][:2]:
        assert rules[written["name"]].model_dump(mode="json", exclude_unset=True) == written
    assert [count for count in range(12) if rules["crowded"].accepts(count)] == [3, 4, 5, 6, 7, 8]
    assert rules["noisy"].accepts("music") and not rules["noisy"].accepts("speech")


def test_the_backup_restores_the_site(site, tmp_path):
    restored = restore_backup(SPECIMENS / "hq.backup", tmp_path / "restored", PASSPHRASE)
    assert restored.settings == site.settings.model_copy(update={"restored_from": WRITTEN_ON})
    assert restored.signer().public_key == site.signer().public_key
    originals, copies = files_of(site.folder), files_of(restored.folder)
    kept = ("secrets", "devices", "ca.crt", "rooms.csv")
    names = [name for name in originals if name.parts[0] in kept or name.stem == "broker"]
    assert len(names) == 28
    assert {name: copies[name] for name in names} == {name: originals[name] for name in names}


def test_the_history_has_its_verdicts(site):
    expected = {("room-101", path.stem): Verdict(False, "kettle") for path in site.samples_folder.glob("*/*")}
    expected |= {("room-101", "right"): Verdict(True), ("room-101", "wrong"): Verdict(False, "kettle")}
    assert read_verdicts(site) == expected and len(expected) == 8


def test_the_dashboard_serves_the_history_and_delivers_its_waiting_notices(local_site, monkeypatch):
    timing = Timing(keep_days=CENTURY_DAYS, keep_notices_days=CENTURY_DAYS)
    with webhook_server() as hook, running_broker(local_site):
        monkeypatch.setenv("ROOMSEER_WEBHOOK", hook.url)
        with running_dashboard(local_site, Endpoint(), timing) as dashboard:
            occupancy, alerts = (
                list(csv.reader(request(dashboard.url, f"/api/export/{name}.csv").text.splitlines()[1:]))
                for name in ("occupancy", "alerts")
            )
            wait_until(lambda: len(hook.posts) == 2)

    def at(time):
        return f"2026-06-01T{time}+02:00"

    assert occupancy == [
        ["room-101", at("09:00:00"), at("09:00:30"), "30", "occupied", "2", "working"],
        ["room-101", at("09:00:30"), at("09:01:00"), "30", "empty", "0", ""],
        ["room-101", at("09:01:00"), at("09:01:30"), "30", "paused", "", ""],
        ["room-101", at("09:01:30"), at("09:02:00"), "30", "unknown", "", ""],
    ]
    alarm = ["alarm", "An alarm is sounding", "alarm", "0.9", "sounds.alarm 0.93", "False", "False"]
    assert alerts == [
        ["room-101", at("09:00:00"), *alarm, "right", "", "right"],
        ["room-101", at("09:01:00"), *alarm, "wrong", "kettle", "wrong"],
        ["room-101", at("09:02:00"), *alarm, "", "", "unreviewed"],
    ]
    assert [post.body["text"] for post in hook.posts] == [
        "hq · Alert in room-101: An alarm is sounding (delivered late; raised Mon 01 Jun 09:02 CEST)",
        "hq · Gone silent: buro-2",
    ]
