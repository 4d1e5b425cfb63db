"""The entities by which Home Assistant shows how a device is doing."""

from roomseer_edge.core.attention import HOT_C, REMARKS
from roomseer_edge.core.messages import AVAILABILITY, HEALTH, UPDATES, Payload

EXPIRE_AFTER_S = 240
"""Four reports."""
_CONSTANTS = f"{{% set remarks, hot_c, kinds = {REMARKS!r}, {HOT_C}, {UPDATES!r} -%}}"
_FIND_FAULTS = """{% set found, updates = namespace(faults=[]), value_json.get('updates') or {} -%}
{% for text in value_json.get('problems') or [] if not text.startswith(remarks) -%}
{% set found.faults = found.faults + [text] %}{% endfor -%}
{% if (value_json.get('temperature_c') or 0) >= hot_c -%}
{% set found.faults = found.faults + ['The device is overheating.'] %}{% endif -%}
{% for kind in kinds if updates.get(kind, {}).get('state') in ('failed', 'reverted') -%}
{% set found.faults = found.faults + ['The ' ~ kind ~ ' update did not hold.'] %}{% endfor -%}
"""


def health_entities(prefix: str) -> dict[str, Payload]:
    diagnostic = {
        "availability_topic": prefix + AVAILABILITY,
        "state_topic": prefix + HEALTH,
        "entity_category": "diagnostic",
    }
    return {
        "model": {
            "platform": "sensor",
            "name": "Model version",
            **diagnostic,
            "value_template": "{{ value_json.bundle }}",
        },
        "temperature": {
            "platform": "sensor",
            "name": "Processor temperature",
            **diagnostic,
            "expire_after": EXPIRE_AFTER_S,
            "value_template": "{{ value_json.get('temperature_c') }}",
            "device_class": "temperature",
            "unit_of_measurement": "°C",
            "state_class": "measurement",
        },
        "problem": {
            "platform": "binary_sensor",
            "device_class": "problem",
            **diagnostic,
            "expire_after": EXPIRE_AFTER_S,
            "value_template": _of_faults("'ON' if found.faults else 'OFF'"),
            "json_attributes_topic": prefix + HEALTH,
            "json_attributes_template": _of_faults("{'problems': found.faults} | tojson"),
        },
    }


def _of_faults(expression: str) -> str:
    return f"{_CONSTANTS}{_FIND_FAULTS}{{{{ {expression} }}}}"
