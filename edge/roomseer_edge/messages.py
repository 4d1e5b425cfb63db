"""What a device says. The schemas of the payloads are in `schemas/`."""

from dataclasses import dataclass
from typing import Any

SCHEMA_VERSION = 1
AVAILABILITY, STATE, EVENTS, ALERTS, HEALTH = "availability", "state", "events", "alerts", "health"
ONLINE, OFFLINE = "online", "offline"

Payload = dict[str, Any]


@dataclass(frozen=True)
class Message:
    topic: str
    """Below `roomseer/<site>/<device>/`."""
    payload: Payload | str

    @property
    def is_retained(self) -> bool:
        """A retained message is outdated by the next on its topic. Any other must arrive, however late."""
        return self.topic in (AVAILABILITY, STATE, HEALTH)


def topic_prefix(site: str, device: str) -> str:
    return f"roomseer/{site}/{device}/"
