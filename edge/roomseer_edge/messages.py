"""What a device says. The schemas of the payloads are in `schemas/`."""

import json
from dataclasses import dataclass
from typing import Any

SCHEMA_VERSION = 1
MAX_COMMAND_BYTES = 1024
AVAILABILITY, STATE, EVENTS, ALERTS, HEALTH = "availability", "state", "events", "alerts", "health"
SET, REPLY, KEYBOARD = "set", "reply", "keyboard"
ONLINE, OFFLINE = "online", "offline"

Payload = dict[str, Any]


@dataclass(frozen=True)
class Message:
    topic: str
    """Below `roomseer/<site>/<device>/`."""
    payload: Payload | str

    @property
    def is_retained(self) -> bool:
        return self.topic in (AVAILABILITY, STATE, HEALTH)

    @property
    def must_arrive(self) -> bool:
        """However late. Any other message is soon outdated."""
        return self.topic.partition("/")[0] in (EVENTS, ALERTS)


@dataclass(frozen=True)
class Command:
    """A message to the device, under `set/`."""

    name: str
    id: str | None = None
    """Given by a sender who wants a reply."""

    @classmethod
    def parse(cls, name: str, payload: bytes) -> "Command":
        try:
            return cls(name, str(json.loads(payload[:MAX_COMMAND_BYTES])["id"]))
        except (ValueError, LookupError, TypeError, RecursionError):
            return cls(name)


def topic_prefix(site: str, device: str) -> str:
    return f"roomseer/{site}/{device}/"
