import os
import stat
import subprocess

import pytest

from roomseer_deploy.site.creation import site_url
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import InputError
from support.sites import files_of, make_site, site_command

URL = "mqtts://127.0.0.1:18883"


@pytest.fixture
def site(tmp_path):
    return make_site(tmp_path / "hq")


def add_csv(site, text, status=0):
    sheet = site.folder.parent / "rooms.csv"
    sheet.write_bytes(text.encode())
    return site_command(site.folder, "add", "--csv", sheet, status=status)


def wifi(site, name):
    config = site.device_config(name)
    return config.wifi_ssid, config.wifi_password_file.read_text().removesuffix("\n")


def test_a_plain_url_gets_tls_and_devices_get_the_site_defaults(tmp_path, caplog, monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Vienna")
    site_command(tmp_path, "init", "--broker", "mqtt://127.0.0.1:18883")
    (tmp_path / "password").write_text("p4ss word\n")
    site_command(tmp_path, "add", "Kitchen", "--wifi", "Office", "--password-file", tmp_path / "password")
    site = Site.open(tmp_path)
    config = site.device_config("kitchen")
    assert "mqtts://" in caplog.text
    assert (config.broker, config.source) == (URL, "picamera")
    assert (config.time_zone, config.wifi_country) == ("Europe/Vienna", "AT")
    assert config.site_key == site.signer().public_key
    assert wifi(site, "kitchen") == ("Office", "p4ss word")


@pytest.mark.parametrize(("host", "listener"), [("localhost", "8883 127.0.0.1"), ("mqtt.invalid", "8883")])
def test_the_broker_binds_loopback_only_for_a_loopback_url(tmp_path, host, listener):
    site_command(tmp_path, "init", "--broker", f"mqtts://{host}")
    assert f"listener {listener}\n" in (tmp_path / "broker/mosquitto.conf").read_text()


def test_running_init_and_add_again_changes_nothing(site):
    sheet = "Room,Wi-Fi,Wi-Fi password\nLab,Office,12345678\n"
    add_csv(site, sheet)
    for file in ("site.toml", "broker/mosquitto.conf", "devices/lab/device.toml", ".gitignore"):
        with (site.folder / file).open("a") as text:
            text.write("# mine\n")
    before = files_of(site.folder)
    site_command(site.folder, "init", "--broker", site.settings.broker)
    assert add_csv(site, sheet).split() == ["unchanged", "lab"]
    assert files_of(site.folder) == before


@pytest.mark.parametrize("option", [("--broker", URL), ("--name", "other"), ("--existing",)])
def test_init_does_not_turn_a_site_into_another(site, option):
    site_command(site.folder, "add", "lab")
    before = files_of(site.folder)
    site_command(site.folder, "init", *option, status=2)
    assert files_of(site.folder) == before


def test_a_broker_that_hides_its_retained_messages_is_warned_of(caplog):
    site_url("mqtts://example-ats.iot.eu-west-1.amazonaws.com", is_existing=True)  # only reads the text
    assert "AWS IoT Core gives no retained messages" in caplog.text


def test_init_keeps_keys_whose_site_file_is_lost(site):
    (site.folder / "site.toml").unlink()
    before = files_of(site.folder)
    assert "without a site.toml" in site_command(site.folder, "init", "--broker", URL, status=2)
    assert files_of(site.folder) == before


def test_only_given_columns_change_and_rules_merge_by_name(site):
    rules = site.rules_folder / "night.toml"
    rules.write_text('[[rules]]\nname = "late"\nstate = "occupied"\nhours = "20:00-06:00"\n')
    add_csv(site, "Room,Time server,Rules\nLab,ntp.invalid,Night\n")
    path = site.device_config_path("lab")
    mine = '\n[[rules]]\nname = "mine"  # by hand\nevent = "knock"\n'
    path.write_text(path.read_text().replace('"picamera"', '"jetson"  # by hand') + mine)
    rules.write_text('[[rules]]\nname = "late"\nevent = "arrival"\n[[rules]]\nname = "new"\nevent = "fall"\n')

    add_csv(site, "Room,Rules,Mic,Camera\nLab,night.toml,No,\n")
    config = site.device_config("lab")
    assert (config.time_server, config.source, config.microphone) == ("ntp.invalid", "jetson", False)
    events = {rule.name: (rule.event, rule.state) for rule in config.rules}
    assert events == {"late": ("arrival", None), "mine": ("knock", None), "new": ("fall", None)}
    assert path.read_text().count("# by hand") == 2


def test_a_sheet_as_a_spreadsheet_saves_it(site, caplog):
    add_csv(
        site,
        "\ufeffRooms, second floor;;;;\r\n;;;;\r\nROOM NAME;Time Zone;WiFi (SSID);Wi-Fi Password;Wing\r\n"
        'Meeting Room 1;america/new york;"Café ""Nord""; 5G"; it\'s $HOME\\n ;2\r\n;;;;\r\n'
        "Büro 2;;0123;00012345\r\n",
    )
    assert site.device_names == ["buro-2", "meeting-room-1"]
    assert wifi(site, "meeting-room-1") == ('Café "Nord"; 5G', " it's $HOME\\n ")
    assert wifi(site, "buro-2") == ("0123", "00012345")
    places = [
        (config.time_zone, config.wifi_country) for config in map(site.device_config, site.device_names)
    ]
    assert places == [("Europe/Berlin", "DE"), ("America/New_York", "US")]
    assert "'Wing'" in caplog.text
    assert "$HOME" not in caplog.text


def test_spaces_that_only_pad_the_columns_are_not_part_of_a_password(site):
    add_csv(site, 'Room, Wi-Fi, Password\nLab, Office, "one, two, three"\n')
    assert wifi(site, "lab") == ("Office", "one, two, three")


@pytest.mark.parametrize(
    ("column", "row", "cause"),
    [
        ("Password", "B,Office,1.23E+11", "rounded number"),
        ("Password", "B,Office,#NAME?", "rounded number or an error"),
        ("Password", "B,Office,1234567", "8 to 63"),
        ("Password", "B,Office,secret,word", "more cells"),
        ("Password", "B,,12345678", "no network"),
        ("Password", ",Office,12345678", "names no room"),
        ("Password", "BÜRO,,", "both be the device buro"),
        ("Password", "会议室,,", "cannot become"),
        ("Password", "Roomseer,,", "name of an account"),
        ("Time zone", "B,,Mars", "no time zone"),
        ("Country", "B,,Atlantis", "no country"),
        ("Rules", "B,,../site", "no rules/"),
        ("Time server", "B,,$(reboot)", "time_server"),
        ("Camera", "B,,no", "not yes or no"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_written(site, column, row, cause):
    before = files_of(site.folder)
    (line,) = add_csv(site, f"Room,Wi-Fi,{column}\nBuro,,\n{row}\n", status=2).splitlines()
    assert "rooms.csv, row 3" in line
    assert cause in line
    assert files_of(site.folder) == before


def test_an_unknown_device_gets_a_suggestion(tmp_path):
    with pytest.raises(InputError, match="Write kitchen"):
        make_site(tmp_path, ["kitchen"]).device_config("kichen")


def test_secrets_are_private_and_git_does_not_see_them(tmp_path, monkeypatch):
    monkeypatch.setattr("roomseer_deploy.site.backup_file.SCRYPT_COST", 2)
    monkeypatch.setenv("ROOMSEER_PASSPHRASE", "several words")
    umask = os.umask(0)
    try:
        site = make_site(tmp_path, ["lab"], source="rtsp://me:secret@127.0.0.1/")
    finally:
        os.umask(umask)
    (tmp_path / "Rooms.CSV").write_text("Room,Wi-Fi,Password\nLab,Office,12345678\n")
    site_command(tmp_path, "add", "--csv", tmp_path / "Rooms.CSV")
    site_command(tmp_path, "backup", "--out", tmp_path / "hq.backup")

    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    seen = subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=tmp_path, text=True)
    assert {line[3:] for line in seen.splitlines()} == {".gitignore", "ca.crt", "site.toml"}
    for folder in (site.secrets_folder, site.broker_folder, site.devices_folder):
        for path in (folder, *folder.rglob("*")):
            assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path


def test_the_site_keys_are_in_no_folder_that_leaves_the_workstation(tmp_path):
    site = make_site(tmp_path, ["lab"])
    leaving = b"".join([*files_of(site.broker_folder).values(), *files_of(site.devices_folder).values()])
    secrets = [content for path, content in files_of(site.secrets_folder).items() if path.suffix != ".pub"]
    assert len(secrets) == 7
    assert not any(secret.strip() in leaving for secret in secrets)


@pytest.mark.parametrize("command", ["init", "add", "backup", "restore", "revoke", "renew", "move"])
def test_help_has_an_example(tmp_path, command):
    assert f"Example: roomseer site {command}" in " ".join(site_command(tmp_path, command, "--help").split())
