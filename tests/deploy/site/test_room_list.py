"""`site add`, run again, follows the list, the rule files and the site's defaults, and keeps hand edits."""

import pytest

from roomseer_deploy.site.derivation import DERIVED_FILE
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.refreshing import refresh, wanted_config
from roomseer_edge.tasks.registry import wanted_tasks
from support.sites import files_of, make_site, site_command

NIGHT = '[[rules]]\nname = "late"\nstate = "occupied"\nhours = "20:00-06:00"\n'
CROWDED = '[[rules]]\nname = "crowded"\nstate = "people"\nabove = 6\n'
ROW = {"Wi-Fi": "Office", "Wi-Fi password": "correct horse", "Time zone": "", "Rules": "night"}


class Lab:
    """A site with one room."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "devices/lab/device.toml"
        make_site(folder)
        self.write_rules("night", NIGHT)
        self.write_rules("crowded", CROWDED)
        self.add()

    def add(self, changes=None, *options, status=0):
        """Returns the lines that it printed. A cell of None leaves its column out."""
        row = {heading: cell for heading, cell in (ROW | (changes or {})).items() if cell is not None}
        cells = ",".join(f'"{cell}"' for cell in row.values())
        (self.folder / "rooms.csv").write_text(f"Room,{','.join(row)}\nlab,{cells}\n")
        output = site_command(self.folder, "add", "--csv", self.folder / "rooms.csv", *options, status=status)
        return [" ".join(line.split()) for line in output.splitlines()]

    def write_rules(self, name, text):
        (self.folder / "rules" / f"{name}.toml").write_text(text)

    def edit(self, old, new):
        assert old in self.path.read_text()
        self.path.write_text(self.path.read_text().replace(old, new))

    def as_first_released(self):
        self.path.with_name(DERIVED_FILE).unlink()
        self.edit('off_unless_listed = ["speaker"]\n', "")

    @property
    def site(self):
        return Site.open(self.folder)

    @property
    def config(self):
        return self.site.device_config("lab")

    @property
    def rules(self):
        return {rule.name: rule for rule in self.config.rules}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)
    return Lab(tmp_path)


@pytest.fixture(params=["this release", "first release"])
def any_lab(lab, request):
    if request.param == "first release":
        lab.as_first_released()
    return lab


def test_another_rule_file_replaces_the_first(any_lab):
    assert any_lab.add({"Rules": "crowded"}) == ["updated lab", "rule late: removed", "rule crowded: added"]
    assert list(any_lab.rules) == ["crowded"]


def test_a_key_that_is_deleted_from_a_rule_file_goes(lab):
    lab.write_rules("night", NIGHT + "enabled = false\n")
    lab.add()
    assert not lab.rules["late"].enabled
    lab.write_rules("night", NIGHT)
    assert lab.add() == ["updated lab", "rule late, enabled: removed, was false"]
    assert lab.rules["late"].enabled


def test_a_hand_edit_of_a_shared_rule_is_kept_while_the_rest_follows(any_lab):
    any_lab.edit('"20:00-06:00"', '"22:00-06:00"  # the cleaners')
    kept = 'rule late, hours: kept as edited by hand ("22:00-06:00", where it would be "20:00-06:00")'
    assert any_lab.add() == ["unchanged lab", kept]
    any_lab.write_rules("night", NIGHT + "cooldown_s = 5\n")
    assert any_lab.add() == ["updated lab", "rule late, cooldown_s: 5", kept]
    assert (any_lab.rules["late"].hours.text, any_lab.rules["late"].cooldown_s) == ("22:00-06:00", 5)
    assert "# the cleaners" in any_lab.path.read_text()


def test_the_country_follows_the_time_zone(any_lab):
    assert 'wifi_country: "DE" -> "US"' in any_lab.add({"Time zone": "America/New_York"})
    assert any_lab.config.wifi_country == "US"
    any_lab.add()
    assert (any_lab.config.time_zone, any_lab.config.wifi_country) == ("Europe/Berlin", "DE")


@pytest.mark.parametrize("password", ["", None])
def test_an_open_network_has_no_password(any_lab, password):
    lines = any_lab.add({"Wi-Fi": "Guests", "Wi-Fi password": password})
    assert lines == ["updated lab", 'wifi_ssid: "Office" -> "Guests"', "wifi_password: removed"]
    assert (any_lab.config.wifi_ssid, any_lab.config.wifi_password_file) == ("Guests", None)
    assert not any(b"correct horse" in content for content in files_of(any_lab.folder).values())


def test_a_room_that_was_not_revoked_is_not_replaced_in_silence(lab, caplog):
    before = files_of(lab.folder)
    assert "roomseer site replace lab" in site_command(lab.folder, "add", "lab", "--replace", status=2)
    lab.add({}, "--replace")
    assert "none is replaced" in caplog.text
    assert files_of(lab.folder) == before


def test_an_emptied_cell_takes_back_what_it_gave_and_an_absent_column_does_not(lab):
    lab.add({"Time server": "ntp.invalid", "Microphone": "no"})
    lab.add({"Time server": "", "Rules": "", "Wi-Fi password": None})
    config = lab.config
    assert (config.time_server, config.rules, config.microphone) == (None, [], False)
    assert config.read_wifi_password() == "correct horse"


def test_a_released_room_keeps_all_that_its_row_does_not_give(lab):
    lab.as_first_released()
    lab.edit('source = "picamera"', 'time_server = "ntp.invalid"\ntasks = ["presence"]')
    lab.edit('"DE"', '"AT"')
    before = files_of(lab.folder)
    assert refresh(lab.site, ["lab"]) == {}
    assert files_of(lab.folder) == before
    for _ in range(2):
        lab.add({"Time server": "", "Wi-Fi password": "", "Rules": "", "Tasks": "sounds"})
        assert lab.path.read_bytes() == before[lab.path.relative_to(lab.folder)]
    assert lab.config.read_wifi_password() == "correct horse"


def test_each_column_of_a_released_room_is_taken_over_by_the_first_list_that_has_it(lab):
    lab.add({"Camera": "jetson"})
    lab.as_first_released()
    assert lab.add(dict.fromkeys(ROW) | {"Floor": "1"}, "--overwrite") == ["updated lab", 'floor: "1"']
    lab.add(dict.fromkeys(ROW) | {"Time zone": "America/New_York"})
    assert (lab.config.source, lab.config.wifi_country) == ("jetson", "US")
    lab.add({"Wi-Fi password": "battery staple", "Rules": "crowded"})
    assert (lab.config.read_wifi_password(), list(lab.rules)) == ("battery staple", ["crowded"])


def test_a_released_room_names_once_each_rule_that_no_file_accounts_for(lab):
    lab.as_first_released()
    lab.write_rules("night", "# none for now\n")
    assert lab.add() == [
        "unchanged lab",
        "rule late: kept as the room's own, although its rule files lack it",
    ]
    assert lab.add() == ["unchanged lab"]


def test_a_cell_that_says_none_is_not_overruled_in_silence(lab):
    lab.as_first_released()
    lab.edit("version = 1", 'version = 1\nrotation = 180\npause_hours = "sat"')
    cells = {"Wi-Fi password": "", "Pause hours": "never", "Rotation": "0"}
    assert sum("kept as edited by hand" in line for line in lab.add(cells)) == 3
    lab.add(cells, "--overwrite")
    assert (lab.config.wifi_password_file, *policy_of(lab.config)) == (None, None, None, 0)


def test_a_network_that_was_set_by_hand_keeps_its_country_and_password(lab):
    lab.edit('"Office"', '"Annex"')
    lab.add({"Wi-Fi": "", "Wi-Fi password": ""})
    assert (lab.config.wifi_country, lab.config.read_wifi_password()) == ("DE", "correct horse")


def test_a_lost_password_file_is_written_again(lab):
    lab.config.wifi_password_file.unlink()
    lab.add()
    assert lab.config.read_wifi_password() == "correct horse"


@pytest.mark.parametrize("rules", ["night, crowded", "crowded", ""])
def test_the_comment_on_what_follows_the_rules_stays_with_it(lab, rules):
    masks = "\n# The neighbour asked for this.\n[privacy_masks]\nwindow = [0, 0, 0.5, 0.5]\n"
    lab.edit(NIGHT, NIGHT + masks)
    lab.write_rules("night", NIGHT + "cooldown_s = 5\n")
    lab.add({"Rules": rules})
    assert lab.path.read_text().endswith(masks)


@pytest.mark.parametrize(
    "written", [NIGHT.rstrip(), 'rules = [{name = "late", state = "occupied", hours = "20:00-06:00"}]']
)
def test_a_rule_joins_a_file_whose_last_line_is_not_ended(lab, written):
    lab.edit(NIGHT, written)
    lab.add({"Rules": "night, crowded"})
    assert list(lab.rules) == ["late", "crowded"]


def test_hand_edits_hold_until_they_are_overwritten(lab):
    lab.edit('"Office"', '"Annex"')
    lab.edit(NIGHT, "")
    lab.edit("version = 1", 'version = 1\ntime_server = "ntp.invalid"')
    changes = {"Wi-Fi password": "battery staple"}
    assert [line.partition(":")[0] for line in lab.add(changes)[1:]] == [
        "wifi_ssid",
        "wifi_password",
        "rule late",
    ]
    assert (lab.config.wifi_ssid, lab.config.read_wifi_password(), lab.rules) == (
        "Annex",
        "correct horse",
        {},
    )
    lab.add(changes, "--overwrite")
    assert (lab.config.wifi_ssid, lab.config.read_wifi_password()) == ("Office", "battery staple")
    assert (list(lab.rules), lab.config.time_server) == (["late"], "ntp.invalid")


def test_no_secret_is_printed(lab):
    lab.add({"Camera": "rtsp://me:first-secret@127.0.0.1/", "Calendar": "https://127.0.0.1/first-secret"})
    lab.edit("first-secret", "own-secret")
    secrets = {"Camera": "rtsp://me:secret@127.0.0.1/", "Calendar": "https://127.0.0.1/secret"}
    lines = lab.add(secrets | {"Wi-Fi password": "a new secret"})
    assert lines[1:] == ["calendar: changed", "wifi_password: changed", "source: kept as edited by hand"]
    assert "hunter2" not in str(lab.add({"Camera": "me:hunter2@127.0.0.1/"}, "--overwrite"))


def test_only_a_new_room_has_speaker_off(lab):
    assert wanted_tasks(lab.config) == {"faces", "sounds", "presence", "activity", "events"}
    lab.add({"Tasks": "faces sounds speaker"})
    assert "speaker" in wanted_tasks(lab.config)
    lab.add({"Tasks": ""})
    lab.as_first_released()
    lab.add()
    assert "speaker" in wanted_tasks(lab.config)


def policy_of(config):
    return config.tasks, config.pause_hours and config.pause_hours.text, config.rotation


def test_the_site_s_policy_holds_where_a_row_does_not_say_otherwise(any_lab):
    options = ("--tasks", "presence", "--pause-hours", "sat-sun", "--rotation", "180")
    assert 'tasks: ["presence"]' in site_command(any_lab.folder, "init", *options)
    assert policy_of(any_lab.config) == (["presence"], "sat-sun", 180)
    any_lab.add({"Tasks": "Sounds; Presence", "Pause hours": "never", "Rotation": "0.0"})
    assert policy_of(any_lab.config) == (["sounds", "presence"], None, 0)
    any_lab.add({"Tasks": "", "Pause hours": "-", "Rotation": "90°"})
    assert policy_of(any_lab.config) == (["presence"], "sat-sun", 90)


def test_a_changed_default_or_rule_file_is_followed_without_the_list(lab):
    path = lab.folder / "site.toml"
    path.write_text('tasks = ["presence"]\n' + path.read_text())
    lab.write_rules("night", CROWDED)
    wanted = wanted_config(lab.site, "lab")
    assert lab.config.tasks is None
    assert refresh(lab.site, ["lab"])["lab"].kind == "updated"
    assert lab.config == wanted
    assert (wanted.tasks, list(lab.rules)) == (["presence"], ["crowded"])


def test_a_default_at_the_end_of_the_site_file_is_refused_by_name(lab):
    with (lab.folder / "site.toml").open("a") as file:
        file.write('tasks = ["presence"]\n')
    assert "Move it to the top" in lab.add(status=2)[0]


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("Tasks", "presense", "Write presence"),
        ("Tasks", "presence, activity", "activity reads sounds"),
        ("Pause hours", "evenings", "is no day"),
        ("Rotation", "45", "0, 90, 180 or 270"),
    ],
)
def test_a_bad_policy_is_named_and_nothing_changes(lab, column, cell, cause):
    before = files_of(lab.folder / "devices")
    (line,) = lab.add({column: cell}, status=2)
    assert "row 2" in line and cause in line
    assert files_of(lab.folder / "devices") == before
