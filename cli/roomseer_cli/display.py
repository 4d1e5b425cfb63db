"""Messages on a terminal."""

import json
from typing import Any

from roomseer_edge.core.messages import ALERTS, CONVERSATION, HEALTH, REACTION, STATE, Payload
from roomseer_edge.tasks.registry import STATE_FIELDS

_SHOWN_FIELDS = {
    STATE: tuple(STATE_FIELDS),
    CONVERSATION: ("topic", "prompt", "probabilities"),
    ALERTS: ("rule", "message"),
    HEALTH: ("sensors", "fps", "cpu_percent", "bundle"),
    REACTION: ("partner", "predicted", "surprise"),
}
_EVENT_FIELDS = ("phase", "duration_s", "confidence", "ok", "object", "note", "clip")


def print_json_line(topic: str, payload: Payload | str) -> None:
    print(json.dumps({"topic": topic, "payload": payload}), flush=True)


def print_summary(topic: str, payload: Payload | str) -> None:
    if isinstance(payload, str):
        print(f"{'':9} {topic}  {payload}", flush=True)
        return
    fields = _SHOWN_FIELDS.get(topic.split("/", 3)[3], _EVENT_FIELDS)
    summary = " ".join(
        f"{key}={_compact(payload[key])}" for key in fields if payload.get(key) not in (None, [])
    )
    print(f"{payload['t']:7.1f} s {topic}  {summary or 'nothing is known'}", flush=True)


def _compact(value: Any) -> str:
    if isinstance(value, dict):
        return ",".join(f"{key}:{item}" for key, item in value.items() if item) or "none"
    return value if isinstance(value, str) and " " not in value else json.dumps(value)
