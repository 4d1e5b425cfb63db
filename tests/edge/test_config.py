import pytest

from roomseer_edge.config import Config
from roomseer_edge.errors import InputError
from roomseer_edge.mqtt.address import BrokerAddress
from roomseer_edge.settings.tasks import enabled_tasks


def read(tmp_path, text):
    (tmp_path / "device.toml").write_text(text, encoding="utf-8")
    return Config.read(tmp_path / "device.toml")


def test_a_file_from_notepad_is_read_with_paths_from_its_folder(tmp_path):
    config = read(tmp_path, '\ufeffdevice = 101\r\nsource = 1\r\nbundle = "a.zip"\r\n')
    assert (config.device, config.source, config.bundle) == ("101", "1", tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('brokr = "x"', "unknown key brokr. Write broker"),
        ('[[rules]]\nname = "a"\nevnt = "knock"', "Write event"),
        ('device = "a/#"', "letters, digits"),
        ("device = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_a_rule_that_could_never_fire_is_refused(tmp_path, starter):
    with pytest.raises(InputError, match="no event nock"):
        enabled_tasks(read(tmp_path, '[[rules]]\nname = "a"\nevent = "nock"'), starter)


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
    ],
)
def test_a_bad_broker_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="not a broker URL") as refusal:
        BrokerAddress.parse(url)
    assert "cret" not in str(refusal.value)
