"""The latest messages of every device, for `watch` and the dashboard.

Anyone who can publish may have written the input, so none of it is trusted.
"""

import json
import re
from collections import OrderedDict, defaultdict, deque
from dataclasses import dataclass

from roomseer_deploy.fleet.contact import Contact
from roomseer_edge.core.messages import ALERTS, AVAILABILITY, EVENTS, HEALTH, OFFLINE, ONLINE, STATE, Payload
from roomseer_edge.mqtt.limits import Rate, TokenBucket
from roomseer_edge.mqtt.outbox import MAX_LETTERS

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


class StatusBoard:
    """Tracks devices from their messages, and drops those that are malformed, repeated or too frequent."""

    def __init__(self) -> None:
        self.devices: dict[str, Contact] = {}
        self.alerts: deque[DeviceMessage] = deque(maxlen=RECENT)
        self.events: deque[DeviceMessage] = deque(maxlen=RECENT)
        self.malformed = 0
        """With those that were too large, or came too fast."""
        self.reviewed_s = 0.0
        """When the devices' statuses were last decided."""
        self._seen: OrderedDict[int, None] = OrderedDict()
        self._buckets: dict[tuple[str, str], TokenBucket] = defaultdict(lambda: TokenBucket(REPORT_RATE))

    def take(
        self, whole_topic: str, content: bytes, was_retained: bool, now_s: float
    ) -> DeviceMessage | None:
        """Returns the message, unless it is malformed or a repeat. Availability comes from `changes`."""
        match = _TOPIC.fullmatch(whole_topic)
        if not match:
            return None
        name, topic = match.groups()
        payload = None if self._is_flooding(name, topic, now_s) else _parse(topic, content)
        if payload is None:
            self.malformed += bool(content)  # an empty payload clears a retained one
            if device := self.devices.get(name):
                device.doubt(topic)
                if topic == AVAILABILITY and not content:  # as `site revoke` leaves it
                    device.note_availability(is_online=False, is_live=True, now_s=now_s)
            return None
        if name not in self.devices and len(self.devices) >= MAX_DEVICES:
            return None
        device = self.devices.setdefault(name, Contact(now_s))
        if isinstance(payload, str):
            device.note_availability(payload == ONLINE, not was_retained, now_s)
            return None
        message = DeviceMessage(name, topic, payload)
        if topic in device.latest:
            return message if device.note_report(topic, payload, not was_retained, now_s) else None
        # Alerts and events are no sign of life: they may have waited at the broker.
        if self._is_repeat(whole_topic, payload):
            return None
        if topic == ALERTS:
            self.alerts.append(message)
        elif payload.get("phase") == "start":
            self.events.append(message)
        return message

    def changes(self, now_s: float) -> list[DeviceMessage]:
        """The devices that have become online, offline or silent."""
        changes, self.reviewed_s = [], now_s
        for name, device in self.devices.items():
            if (status := device.status_at(now_s)) != device.status:
                device.status = status
                changes.append(DeviceMessage(name, AVAILABILITY, status))
        return changes

    def note_new_connection(self) -> None:
        for device in self.devices.values():
            device.note_new_connection()

    def names_to_ask(self, now_s: float) -> list[str]:
        """The devices that have to prove that they are online, each once for each connection."""
        names = [name for name, device in self.devices.items() if device.is_to_be_asked]
        for name in names:
            self.devices[name].asked_s = now_s
        return names

    def _is_flooding(self, name: str, topic: str, now_s: float) -> bool:
        if topic == AVAILABILITY or name not in self.devices:
            return False
        return not self._buckets[name, topic.partition("/")[0]].admits(now_s)

    def _is_repeat(self, topic: str, payload: Payload) -> bool:
        key = hash((topic, str(payload.get("id")), str(payload.get("phase"))))
        if key in self._seen:
            return "id" in payload
        self._seen[key] = None
        if len(self._seen) > REMEMBERED_IDS:
            self._seen.popitem(last=False)
        return False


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
