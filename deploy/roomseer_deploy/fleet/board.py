"""The latest messages of every device, for `watch` and the dashboard.

Anyone who can publish may have written the input, so none of it is trusted.
"""

import json
import re
from collections import OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from datetime import datetime, timezone

from roomseer_edge.core.messages import ALERTS, AVAILABILITY, EVENTS, HEALTH, OFFLINE, ONLINE, STATE, Payload
from roomseer_edge.mqtt.limits import Rate, TokenBucket
from roomseer_edge.mqtt.outbox import MAX_LETTERS

SILENT = "silent"
SILENT_AFTER_S = 90.0
"""Three heartbeats."""
MAX_PAYLOAD_BYTES = 65_536
MAX_DEVICES = 2000
REPORT_RATE = Rate(per_s=10, burst=MAX_LETTERS)
"""For each device's states, health, events and alerts, each on its own. A whole outbox may come at once."""
REMEMBERED_IDS = 50_000
RECENT = 10

_TOPIC = re.compile(
    rf"roomseer/([\w-]{{1,64}}/[\w-]{{1,64}})/({AVAILABILITY}|{STATE}|{HEALTH}|{ALERTS}|{EVENTS}/[^/]+)",
    re.ASCII,
)


@dataclass(frozen=True)
class DeviceMessage:
    """A parsed message from a device, or a change in its availability."""

    device: str
    """`site/device`"""
    topic: str
    """Below the device's prefix."""
    payload: Payload | str


@dataclass
class BoardEntry:
    """What the status board knows of one device: when it was heard, and its latest state and health."""

    first_seen_s: float
    heard_s: float | None = None
    is_offline: bool = False
    status: str | None = None
    """`online`, `offline` or `silent`."""
    latest: dict[str, Payload] = field(default_factory=lambda: {STATE: {}, HEALTH: {}})
    buckets: dict[str, TokenBucket] = field(
        default_factory=lambda: defaultdict(lambda: TokenBucket(REPORT_RATE))
    )

    def status_at(self, now_s: float) -> str:
        """A broker that lost power together with the device never publishes its will."""
        if self.is_offline:
            return OFFLINE
        since_s = self.first_seen_s if self.heard_s is None else self.heard_s
        return SILENT if now_s - since_s > SILENT_AFTER_S else ONLINE


class StatusBoard:
    """Tracks devices from their messages, and drops those that are malformed, repeated or too frequent."""

    def __init__(self) -> None:
        self.devices: dict[str, BoardEntry] = {}
        self.alerts: deque[DeviceMessage] = deque(maxlen=RECENT)
        self.events: deque[DeviceMessage] = deque(maxlen=RECENT)
        self.malformed = 0
        """With those that were too large, or came too fast."""
        self._seen: OrderedDict[int, None] = OrderedDict()

    def take(
        self, whole_topic: str, content: bytes, was_retained: bool, now_s: float
    ) -> DeviceMessage | None:
        """Returns the message, unless it is malformed or a repeat. Availability comes from `changes`."""
        match = _TOPIC.fullmatch(whole_topic)
        if not match or not content:  # an empty payload clears a retained one
            return None
        name, topic = match.groups()
        payload = None if self._is_flooding(name, topic, now_s) else _parse(topic, content)
        if payload is None:
            self.malformed += 1
            return None
        if name not in self.devices and len(self.devices) >= MAX_DEVICES:
            return None
        device = self.devices.setdefault(name, BoardEntry(now_s))
        if not was_retained:
            device.heard_s = now_s
        if isinstance(payload, str):
            device.is_offline = payload == OFFLINE
            return None
        message = DeviceMessage(name, topic, payload)
        if topic in device.latest:
            if payload == device.latest[topic]:
                return None
            device.latest[topic] = payload
            sent_s = now_s - _age_s(payload)
            device.heard_s = sent_s if device.heard_s is None else max(device.heard_s, sent_s)
        elif self._is_repeat(whole_topic, payload):
            return None
        elif topic == ALERTS:
            self.alerts.append(message)
        elif payload.get("phase") == "start":
            self.events.append(message)
        return message

    def changes(self, now_s: float) -> list[DeviceMessage]:
        """The devices that have become online, offline or silent."""
        changes = []
        for name, device in self.devices.items():
            if (status := device.status_at(now_s)) != device.status:
                device.status = status
                changes.append(DeviceMessage(name, AVAILABILITY, status))
        return changes

    def _is_flooding(self, name: str, topic: str, now_s: float) -> bool:
        if topic == AVAILABILITY or name not in self.devices:
            return False
        return not self.devices[name].buckets[topic.partition("/")[0]].admits(now_s)

    def _is_repeat(self, topic: str, payload: Payload) -> bool:
        key = hash((topic, str(payload.get("id")), str(payload.get("phase"))))
        if key in self._seen:
            return "id" in payload
        self._seen[key] = None
        if len(self._seen) > REMEMBERED_IDS:
            self._seen.popitem(last=False)
        return False


def sent_at(payload: Payload) -> datetime | None:
    """In this computer's time zone."""
    try:
        return datetime.fromisoformat(str(payload.get("time")).replace("Z", "+00:00")).astimezone()
    except (ValueError, OverflowError):
        return None


def _age_s(payload: Payload) -> float:
    """A device whose clock is behind looks silent, but only until its next heartbeat."""
    time = sent_at(payload)
    return max((datetime.now(timezone.utc) - time).total_seconds(), 0.0) if time else 0.0


def _parse(topic: str, content: bytes) -> Payload | str | None:
    if topic == AVAILABILITY:
        return next((word for word in (ONLINE, OFFLINE) if content == word.encode()), None)
    if len(content) > MAX_PAYLOAD_BYTES or content.count(b"[") + content.count(b"{") > 200:
        return None  # no real payload has so many brackets, and nested ones overflow the stack
    try:
        payload = json.loads(content)
        json.dumps(payload, allow_nan=False)
    except ValueError:
        return None
    return payload if isinstance(payload, dict) else None
