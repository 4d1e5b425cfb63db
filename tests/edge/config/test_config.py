import pytest

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from roomseer_edge.pipeline.rule_checks import read_config
from roomseer_edge.pipeline.selection import enabled_tasks
from roomseer_edge.sources.opening import open_source
from roomseer_edge.tasks.registry import read_sensors


def read(tmp_path, text):
    (tmp_path / "device.toml").write_text(text, encoding="utf-8")
    return read_config(tmp_path / "device.toml")


def test_a_file_from_notepad_is_read_with_paths_from_its_folder(tmp_path):
    config = read(tmp_path, '\ufeffdevice = 101\r\nsource = 1\r\nbundle = "a.zip"\r\n')
    assert (config.device, config.source, config.bundle) == ("101", "1", tmp_path / "a.zip")


def test_values_may_be_spelt_as_people_spell_them(tmp_path):
    config = read(tmp_path, "microphone = 'Off'\nwifi_country = 'de'\nbundle = 'models\\a.zip'")
    assert (config.microphone, config.wifi_country, config.bundle) == (False, "DE", tmp_path / "models/a.zip")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('brokr = "x"', "unknown key brokr. Write broker"),
        ('[[rules]]\nname = "a"\nevnt = "knock"', "Write event"),
        ('device = "a/#"', "letters, digits"),
        ("device = ", "not valid TOML"),
        ('site = "hq"\ndevice = \u201ckitchen\u201d', "line 2.*curly quotes"),
        ('device =\u00a0"kitchen"', "invisible space"),
        ("device = kitchen", "Put quotes round"),
        ("microphone = False", "lower case"),
        ("microphone_spacing_m = 0,15\n", "point before decimals"),
        ('bundle = "models\\office.zip"', "Write / between folders"),
        ('bundle = "models\\new.zip"', "bundle: a backslash"),
        ('device = "a"\ndevice = "b"', "each key once"),
        (
            '[[rules]]\nname = "a"\nevent = "knock"\ncooldown = 5',
            "rules #1: unknown key cooldown. Write cooldown_s",
        ),
        ('[[rules]]\nname = "a"\nevent = "knock"\nbroker = "x"', "Move it above"),
        ('[[rules]]\nname = "a"', "either `event` or `state`"),
        ('[[rules]]\nname = "a"\nstate = "ocupied"', "Write occupied"),
        ('[[rules]]\nname = "a"\nstate = "people"', "people is a count"),
        (
            '[[rules]]\nname = "a"\nstate = "occupied"\nzone = "dor"\n[zones]\ndoor = [0, 0, 1, 1]',
            "Write door",
        ),
        ('[[rules]]\nname = "alarm"\n[[rules]]\nname = "alarm"', "two rules are named alarm"),
        ('pause_hours = "8pm-6am"', "24-hour times"),
        ('pause_hours = "sat, sun 10:00-12:00"', "may or may not share"),
        ('pause_hours = "mon-fri 09:00-12:00, 13:00-17:00"', "may or may not share the days"),
        ('time_zone = "Berlin"', "such as Europe/Berlin"),
        ("[privacy_masks]\nwindow = [10, 20, 300, 200]", "privacy_masks window: lies outside the picture"),
        ("[privacy_masks]\nwindow = [0.5, 0.5, 0.2, 0.2]", "left, top, right, bottom"),
        ("[privacy_masks]\nwindow = [[0, 0], [1, 0], [0, 0.5], [0.9, 0.6]]", "sides that cross"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[rules]]\nname = "a"\nevent = "nock"', "no event nock. Write knock"),
        ('[[rules]]\nname = "a"\nstate = "camera"\nequals = "coverd"', "never coverd. Write covered"),
        ('tasks = ["sounds"]\n[[rules]]\nname = "a"\nstate = "occupied"', "needs the task `presence`"),
        ('microphone = false\n[[rules]]\nname = "a"\nevent = "knock"', "needs the microphone"),
        ('source = "none"\n[[rules]]\nname = "a"\nstate = "occupied"', "needs the camera"),
        ('tasks = ["sounds"]\n[[rules]]\nname = "a"\nstate = "camera"\nequals = "dark"', "needs the camera"),
    ],
)
def test_a_rule_that_could_never_fire_is_refused(tmp_path, starter, text, cause):
    with pytest.raises(InputError, match=cause):
        enabled_tasks(read(tmp_path, text), starter)


def test_rules_join_the_default_ones_which_can_be_tuned_or_turned_off(tmp_path):
    tables = [
        'name = "late"\nstate = "occupied"',
        'name = "door_slam"\nenabled = false',
        'name = "alarm"\ncooldown_s = 9',
        'name = "glass_break"\nevent = "glass_break"\nmin_confidence = 0.5',
    ]
    config = read(tmp_path, "".join(f"[[rules]]\n{table}\n" for table in tables)).overridden(device="d")
    rules = {rule.name: rule for rule in config.active_rules}
    assert {"glass_break", "camera_failed", "late"} <= rules.keys() - {"door_slam"} == rules.keys()
    assert (rules["alarm"].event, rules["alarm"].cooldown_s) == ("alarm", 9)
    assert (rules["glass_break"].min_confidence, rules["glass_break"].cooldown_s) == (0.5, 5)


def test_a_broker_url_may_hold_credentials_that_are_never_shown():
    address = BrokerAddress.parse("mqtts://room:s%40cret@[::1]")
    assert (address.host, address.port, address.tls, address.password) == ("::1", 8883, True, "s@cret")
    assert "cret" not in f"{address} {address!r}"


@pytest.mark.parametrize(
    "url",
    [
        "",
        "host",
        "http://host",
        "mqtt://",
        "mqtt://host:port",
        "mqtt://a b",
        "mqtt://h:0",
        "mqtt://u:se/cret@h",
        "mqtt://u:secret",
    ],
)
def test_a_bad_broker_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="not a broker URL") as refusal:
        BrokerAddress.parse(url)
    assert "cret" not in str(refusal.value)


@pytest.mark.parametrize(
    "source", ["admin:secret@10.0.0.5/x", "rtsp//admin:secret@cam/x", " rtsp:/admin:secret@cam"]
)
def test_a_mistyped_camera_address_is_refused_without_its_password(source):
    with pytest.raises(InputError) as refusal:
        open_source(source)
    assert "secret" not in str(refusal.value)


def test_a_sensor_that_no_task_reads_is_not_opened():
    source = open_source("picamera").limited_to(read_sensors({"sounds", "events"}, Config()))
    assert source.captures.keys() == {"microphone"}
