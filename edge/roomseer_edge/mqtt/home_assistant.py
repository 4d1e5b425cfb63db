"""The message by which Home Assistant discovers a device and its entities."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import get_args

from roomseer_edge.config.rules import Rule
from roomseer_edge.core.messages import (
    ALERTS,
    AVAILABILITY,
    EVENTS,
    PAUSE,
    SET,
    STATE,
    Payload,
    SensorStatus,
    topic_prefix,
)
from roomseer_edge.mqtt.health_entities import health_entities
from roomseer_edge.tasks.declaration import StateField
from roomseer_edge.tasks.registry import TASKS, declared

EXPIRE_AFTER_S = 120
"""Four heartbeats. A broker that lost power with the device never publishes its will."""
_ALERT_TYPE = "alert"
_IS_ON = "{{ {true: 'ON', false: 'OFF'}.get(value_json.get('%s'), 'None') }}"
_LISTED_ONLY_WITH_A_RULE = {"fall"}
"""It misses many falls and invents others, so nobody should come upon it and take it for a safeguard."""
_START = """{% if value_json.phase == 'start' and value_json.type in LISTED %}{{ {
'event_type': value_json.type, 'id': value_json.id, 'confidence': value_json.confidence,
'time': value_json.time, 'late': value_json.late} | tojson }}{% endif %}"""
# A repeat counts only if it follows the alert that was shown last, for then it was certainly missed.
_ALERT = """{% set shown = this.attributes.get('id') if this is defined else none %}
{%- if not value_json.get('repeat') or (shown and shown == value_json.get('previous')) -%}
{{ {'event_type': 'alert', 'id': value_json.id, 'rule': value_json.rule, 'message': value_json.message,
'time': value_json.time, 'late': value_json.late} | tojson }}{% endif %}"""


def discovery_topic(site: str, device: str) -> str:
    """The device's name fills a level of its own, so that a broker's access rule can match it."""
    return f"homeassistant/device/{device}/roomseer-{site}/config"


def discovery(
    site: str,
    device: str,
    labels: Mapping[str, Sequence[str]],
    software: str,
    has_camera: bool,
    has_microphone: bool,
    zones: Collection[str] = (),
    former_zones: Collection[str] = (),
    rules: Collection[Rule] = (),
) -> dict[str, str]:
    """The announcement, as topic -> payload. `labels` has the labels of each task that is on."""
    prefix = topic_prefix(site, device)
    sensors = {"camera": has_camera, "microphone": has_microphone}
    unlisted = _LISTED_ONLY_WITH_A_RULE - {rule.event for rule in rules}
    published = [name for task in declared(labels) for name in task.event_types(labels[task.name])]
    event_types = [name for name in published if name not in unlisted]
    entities, is_fitted = {}, {"events": bool(event_types)}
    for task in TASKS.values():
        is_on = task.name in labels and all(map(sensors.get, task.sensors))
        for field in task.state:
            if field.entity:
                entities[field.entity.key] = _state_entity(prefix, field, labels.get(task.name, ()))
                is_fitted[field.entity.key] = is_on
                for zone in (*former_zones, *zones) if field.has_zones else ():
                    key = f"{field.entity.key}.{zone}"  # no name holds a dot, so no two ids coincide
                    entities[key], is_fitted[key] = _zone_entity(prefix, field, zone), is_on and zone in zones
    entities |= {sensor: _status_entity(prefix, sensor) for sensor in sensors}
    entities |= _device_entities(prefix, event_types) | health_entities(prefix)
    # Names may hold hyphens and underscores, so the site's length keeps a-b/c apart from a/b-c.
    identifier = f"roomseer-{len(site)}-{site}-{device}"
    components = {
        # A component with nothing but its platform removes an entity that an earlier announcement made.
        key: {**entity, "unique_id": f"{identifier}-{key}"}
        if is_fitted.get(key, True)
        else {"platform": entity["platform"]}
        for key, entity in entities.items()
    }
    payload = {
        "device": {"identifiers": [identifier], "name": device, "model": "roomseer", "sw_version": software},
        "origin": {"name": "roomseer", "sw_version": software},
        "qos": 1,
        "components": components,
    }
    return {discovery_topic(site, device): json.dumps(payload, separators=(",", ":"))}


def _state_entity(prefix: str, field: StateField, labels: Sequence[str]) -> Payload:
    """Home Assistant reads the text `None` as unknown."""
    assert field.entity
    sensor = {
        "platform": "sensor",
        "name": field.name.replace("_", " ").capitalize(),
        "value_template": f"{{{{ value_json.get('{field.name}') }}}}",
    }
    by_kind: dict[str, Payload] = {
        "flag": {"platform": "binary_sensor", "value_template": _IS_ON % field.name},
        "count": {**sensor, "state_class": "measurement"},
        "class": {**sensor, "device_class": "enum", "options": list(labels)},
        "detail": sensor,
    }
    return {**by_kind[field.kind], **_from_state(prefix), **field.entity.settings}


def _zone_entity(prefix: str, field: StateField, zone: str) -> Payload:
    """The room's entity, for the people in one zone."""
    assert field.entity
    people = f"{{% set people = (value_json.get('zones') or {{}}).get({json.dumps(zone)}) %}}"
    shown = "'None' if people is none else 'ON' if people else 'OFF'" if field.kind == "flag" else "people"
    return _state_entity(prefix, field, ()) | {
        "name": f"{field.entity.key.capitalize()} in {zone}",
        "value_template": f"{people}{{{{ {shown} }}}}",
    }


def _status_entity(prefix: str, sensor: str) -> Payload:
    return {
        "platform": "sensor",
        "name": f"{sensor.capitalize()} status",
        **_from_state(prefix),
        "value_template": f"{{{{ value_json.get('{sensor}') }}}}",
        "device_class": "enum",
        "options": list(get_args(SensorStatus)),
        "entity_category": "diagnostic",
    }


def _from_state(prefix: str) -> Payload:
    return {
        "availability_topic": prefix + AVAILABILITY,
        "state_topic": prefix + STATE,
        "expire_after": EXPIRE_AFTER_S,
    }


def _device_entities(prefix: str, event_types: list[str]) -> dict[str, Payload]:
    return {
        # Events have no availability: coming back from it is a change of state, which would fire automations.
        "events": {
            "platform": "event",
            "name": "Event",
            "state_topic": f"{prefix}{EVENTS}/+",
            "event_types": event_types,
            "value_template": _START.replace("LISTED", json.dumps(event_types, ensure_ascii=False)),
        },
        "alerts": {
            "platform": "event",
            "name": "Alert",
            "state_topic": prefix + ALERTS,
            "event_types": [_ALERT_TYPE],
            "value_template": _ALERT,
            "icon": "mdi:alert",
        },
        "pause": {
            "platform": "switch",
            "name": "Pause",
            "availability_topic": prefix + AVAILABILITY,
            "state_topic": prefix + STATE,
            "value_template": _IS_ON % "paused",
            "command_topic": f"{prefix}{SET}/{PAUSE}",
            "retain": True,
            "icon": "mdi:eye-off",
        },
    }
