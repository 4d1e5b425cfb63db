"""What a device says. The schemas of the payloads are in `schemas/`."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

SCHEMA_VERSION = 1
MAX_COMMAND_BYTES = 1024
AVAILABILITY, STATE, EVENTS, ALERTS, HEALTH = "availability", "state", "events", "alerts", "health"
REACTION = "reaction"
CONVERSATION = "conversation"
SET, REPLY = "set", "reply"
PAUSE, MUTE, KEYBOARD, TEACH, COLLECT = "pause", "mute", "keyboard", "teach", "collect"
LIVE, REPORT, TEST_ALERT = "live", "report", "test-alert"
JOURNAL, FORGET = "journal", "forget"
UPDATES = ("bundle", "settings", "credentials")
AS_OF = "as_of_s"
"""The field of a pause that is put back: when it was last seen on the broker, in seconds since 1970."""
ONLINE, OFFLINE = "online", "offline"

Payload = dict[str, Any]
SensorStatus = Literal[
    "opening", "ok", "failed", "absent", "paused", "dark", "covered", "frozen", "moved", "muted"
]


@dataclass(frozen=True)
class Message:
    """Something that a device publishes."""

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
    payload: bytes = b""
    is_replay: bool = False
    """The broker had retained it, and hands it over again at every connect."""

    @property
    def fields(self) -> Payload:
        """Empty unless the payload is a short JSON object."""
        try:
            fields = json.loads(self.payload[:MAX_COMMAND_BYTES])
        except (ValueError, RecursionError):
            return {}
        return fields if isinstance(fields, dict) else {}

    @property
    def id(self) -> str | None:
        """Given by a sender who wants a reply."""
        return str(self.fields["id"]) if "id" in self.fields else None


def topic_prefix(site: str, device: str) -> str:
    return f"roomseer/{site}/{device}/"


def printable(text: str) -> str:
    """What a device says stays text on a terminal: it can hold no escape code."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def iso_time(utc: datetime) -> str:
    return utc.isoformat(timespec="milliseconds").replace("+00:00", "Z")
