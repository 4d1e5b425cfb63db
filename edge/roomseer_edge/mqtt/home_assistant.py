"""The message by which Home Assistant discovers a device and its entities."""

import json
from collections.abc import Mapping, Sequence

from roomseer_edge.core.messages import (
    ALERTS,
    AVAILABILITY,
    EVENTS,
    HEALTH,
    PAUSE,
    SET,
    STATE,
    Payload,
    topic_prefix,
)

EXPIRE_AFTER_S = 120
"""Four heartbeats. A broker that lost power with the device never publishes its will."""
_ALERT_TYPE = "alert"
_IS_ON = "{{ {true: 'ON', false: 'OFF'}.get(value_json.get('%s'), 'None') }}"
_START = """{% if value_json.phase == 'start' %}{{ {'event_type': value_json.type, 'id': value_json.id,
'confidence': value_json.confidence, 'time': value_json.time, 'late': value_json.late}
| tojson }}{% endif %}"""
_ALERT = """{{ {'event_type': 'alert', 'id': value_json.id, 'rule': value_json.rule,
'message': value_json.message, 'time': value_json.time, 'late': value_json.late} | tojson }}"""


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
) -> dict[str, str]:
    """The announcement, as topic -> payload. `labels` has the labels of each task that is on."""
    prefix = topic_prefix(site, device)
    entities = _entities(prefix, labels)
    is_fitted = {
        "occupancy": has_camera and "presence" in labels,
        "people": has_camera and "presence" in labels,
        "activity": "activity" in labels,
        "sound": has_microphone and "sounds" in labels,
        "events": bool(_event_types(labels)),
    }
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


def _event_types(labels: Mapping[str, Sequence[str]]) -> list[str]:
    return [*labels.get("events", ()), *(["object"] if "objects" in labels else [])]


def _entities(prefix: str, labels: Mapping[str, Sequence[str]]) -> dict[str, Payload]:
    """Home Assistant reads the text `None` as unknown."""
    available = {"availability_topic": prefix + AVAILABILITY}
    reading = {**available, "state_topic": prefix + STATE, "expire_after": EXPIRE_AFTER_S}

    def sensor(field: str, **settings: object) -> Payload:
        template = f"{{{{ value_json.get('{field}') }}}}"
        return {
            "platform": "sensor",
            "name": field.title(),
            **reading,
            "value_template": template,
            **settings,
        }

    return {
        "occupancy": {
            "platform": "binary_sensor",
            "device_class": "occupancy",
            **reading,
            "value_template": _IS_ON % "occupied",
        },
        "people": sensor("people", state_class="measurement", icon="mdi:account-group"),
        "activity": sensor("activity", device_class="enum", options=list(labels.get("activity", ()))),
        "sound": sensor("sound", device_class="enum", options=list(labels.get("sounds", ()))),
        # Events have no availability: coming back from it is a change of state, which would fire automations.
        "events": {
            "platform": "event",
            "name": "Event",
            "state_topic": f"{prefix}{EVENTS}/+",
            "event_types": _event_types(labels),
            "value_template": _START,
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
            **available,
            "state_topic": prefix + STATE,
            "value_template": _IS_ON % "paused",
            "command_topic": f"{prefix}{SET}/{PAUSE}",
            "retain": True,
            "icon": "mdi:eye-off",
        },
        "model": {
            "platform": "sensor",
            "name": "Model version",
            **available,
            "state_topic": prefix + HEALTH,
            "value_template": "{{ value_json.bundle }}",
            "entity_category": "diagnostic",
        },
    }
