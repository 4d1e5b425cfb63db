import json

import jinja2
import pytest

from roomseer_deploy.fleet.attention import faults
from roomseer_deploy.fleet.device import Report
from roomseer_edge.config.rules import Rule
from roomseer_edge.mqtt.former_zones import former_zones
from roomseer_edge.mqtt.home_assistant import discovery

LABELS = {"presence": ["nobody"], "sounds": ["speech", "alarm"], "activity": ["working"], "events": ["knock"]}
ZONES = ["table", "items", "door-2", "'\") }}{{ 1 + 1 }}"]


def announced(labels=LABELS, has_camera=True, zones=ZONES, former=(), rules=()):
    (payload,) = discovery("hq", "r1", labels, "1.0", has_camera, True, zones, former, rules).values()
    return json.loads(payload)["components"]


def rendered(entity, payload, key="value_template", **variables):
    template = jinja2.Template(announced()[entity][key], undefined=jinja2.StrictUndefined)
    return template.render(value_json=payload, **variables).strip()


@pytest.mark.parametrize(
    ("entity", "field", "shown_by_value"),
    [
        ("occupancy", "occupied", {True: "ON", False: "OFF"}),
        ("people", "people", {0: "0", 3: "3"}),
        ("activity", "activity", {"working": "working"}),
        ("sound", "sound", {"speech": "speech"}),
        ("pause", "paused", {True: "ON", False: "OFF"}),
        ("camera", "camera", {"ok": "ok", "dark": "dark"}),
        ("microphone", "microphone", {"failed": "failed"}),
    ],
)
def test_state_is_shown_and_null_is_unknown_rather_than_empty(entity, field, shown_by_value):
    assert announced()[entity]["state_topic"] == "roomseer/hq/r1/state"
    for value, shown in {**shown_by_value, None: "None"}.items():
        assert rendered(entity, {field: value}) == shown


@pytest.mark.parametrize("zone", ZONES)
def test_a_zone_is_occupied_empty_or_unknown(zone):
    def shown(zones):
        return [rendered(f"{key}.{zone}", {"zones": zones}) for key in ("occupancy", "people")]

    assert (shown({zone: 2}), shown({zone: 0})) == (["ON", "2"], ["OFF", "0"])
    assert shown({zone: None}) == shown({}) == shown(None) == ["None", "None"]


def test_the_entities_of_a_removed_zone_are_removed_until_it_is_back(tmp_path):
    def removed(*zones):
        components = announced(zones=zones, former=former_zones(tmp_path, zones))
        return {key for key, component in components.items() if component.keys() == {"platform"}}

    assert removed("table", "door") == set()
    assert removed("table") == removed("table") == {"occupancy.door", "people.door"}
    assert removed("door", "table") == set()


def test_the_temperature_is_unknown_without_a_thermometer():
    assert [rendered("temperature", {"temperature_c": each}) for each in (51.5, None)] == ["51.5", "None"]


@pytest.mark.parametrize(
    ("health", "is_problem"),
    [
        ({"problems": [], "temperature_c": None, "updates": None}, False),
        ({"sensors": {"camera": "dark", "microphone": "muted"}}, False),
        ({"problems": ["A screen shows people, who...", "The clock jumped back by 9 s."]}, False),
        ({"updates": {"bundle": {"state": "probation"}, "refused": None}}, False),
        ({"problems": ["A screen shows people, who...", 'The camera has failed: "{{ 1 }}".']}, True),
        ({"temperature_c": 80.0}, True),
        ({"updates": {"settings": {"state": "reverted"}}}, True),
    ],
)
def test_a_problem_is_what_the_dashboard_calls_one(health, is_problem):
    assert rendered("problem", health) == ("ON" if is_problem else "OFF")
    attributes = json.loads(rendered("problem", health, "json_attributes_template"))
    assert attributes == {"problems": list(faults(Report(**health), 0, {}))}


def test_released_entities_keep_their_ids():
    for key in ("occupancy", "people", "activity", "sound", "events", "alerts", "pause", "model"):
        assert announced()[key]["unique_id"] == f"roomseer-2-hq-r1-{key}"


def test_an_event_fires_at_its_start_only():
    start = {"id": "a-1", "type": "knock", "phase": "start", "confidence": 0.9, "time": "then", "late": False}
    assert json.loads(rendered("events", start))["event_type"] in announced()["events"]["event_types"]
    assert rendered("events", {**start, "phase": "end"}) == ""


@pytest.mark.parametrize(("ruled", "listed"), [("knock", ["knock"]), ("fall", ["fall", "knock"])])
def test_a_fall_is_listed_and_shown_only_if_a_rule_uses_it(ruled, listed):
    entity = announced({"events": ["fall", "knock"]}, rules=[Rule(name="r", event=ruled)])["events"]
    start = {"id": "a-1", "phase": "start", "confidence": 0.9, "time": "then", "late": False}
    template = jinja2.Template(entity["value_template"])
    shown = [name for name in ("fall", "knock") if template.render(value_json=start | {"type": name})]
    assert entity["event_types"] == shown == listed


def test_a_late_alert_keeps_its_time_and_its_words():
    alert = {"id": "a-2", "rule": "r", "message": 'Say "{{ 1 + 1 }}"\n', "time": "then", "late": True}
    (event_type,) = announced()["alerts"]["event_types"]
    assert json.loads(rendered("alerts", alert)) == {"event_type": event_type, **alert}


def test_a_repeat_fires_only_if_it_was_missed():
    fired, this = [], {"attributes": {}}
    for number, is_repeat in [(1, False), (2, False), *((number, True) for number in (1, 2, 3, 4, 3, 4))]:
        alert = {"id": f"a-{number}", "previous": f"a-{number - 1}" if number > 1 else None}
        alert |= {"rule": "r", "message": "", "time": "then", "late": True, "repeat": is_repeat}
        if event := rendered("alerts", alert, this=this):
            this["attributes"] = json.loads(event)
            fired.append(number)
    assert fired == [1, 2, 3, 4]


def test_the_pause_switch_is_retained_and_the_model_version_comes_from_health():
    pause = announced()["pause"]
    assert (pause["command_topic"], pause["retain"]) == ("roomseer/hq/r1/set/pause", True)
    assert announced()["model"]["state_topic"] == "roomseer/hq/r1/health"
    assert rendered("model", {"bundle": "2.1"}) == "2.1"


def test_entities_that_the_device_cannot_feed_are_removed():
    components = announced({"presence": ["nobody"], "sounds": ["speech"]}, has_camera=False, zones=["a"])
    removed = {key for key, component in components.items() if component.keys() == {"platform"}}
    assert removed == {"occupancy", "people", "activity", "events", "occupancy.a", "people.a"}


def test_no_two_devices_share_an_id():
    names = [("a-b", "c"), ("a", "b-c"), ("a", "b"), ("a", "b-people")]
    announcements = [
        discovery(*name, LABELS, "1.0", True, True, ["people", "b-people"]).popitem() for name in names
    ]
    entities = [
        entity for _, payload in announcements for entity in json.loads(payload)["components"].values()
    ]
    assert len(dict(announcements)) == len(names)
    assert len({entity["unique_id"] for entity in entities}) == len(entities)


def test_the_device_name_fills_a_level_of_the_discovery_topic():
    (topic,) = discovery("hq", "r1", LABELS, "1.0", True, True)
    assert topic == "homeassistant/device/r1/roomseer-hq/config"
