"""Every message leaves through here: it is given the time, published, and shown."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from roomseer_edge.core.messages import ALERTS, Message, Payload, iso_time
from roomseer_edge.device.clock import Clock

if TYPE_CHECKING:
    from roomseer_edge.mqtt.publisher import Publisher

Show = Callable[[str, Payload | str], None]
"""Is given the whole topic and the payload of every message."""


@dataclass(frozen=True)
class Sender:
    """Stamps each message with the time, publishes it if there is a broker, and shows it."""

    prefix: str
    clock: Clock
    publisher: "Publisher | None"
    show: Show
    has_sample: Callable[[Payload], bool]
    """Whether statistics are kept for an alert."""

    def send(self, messages: Iterable[Message]) -> None:
        for message in map(self._completed, messages):
            if self.publisher:
                self.publisher.send(message)
            self.show(self.prefix + message.topic, message.payload)

    def _completed(self, message: Message) -> Message:
        if isinstance(message.payload, str):
            return message
        payload = message.payload | {"time": iso_time(self.clock.now()), "clock_synced": self.clock.is_synced}
        if message.must_arrive:
            payload["late"] = False  # until the outbox knows better
        if message.topic == ALERTS:
            payload["sample"] = self.has_sample(payload)
            if self.publisher:
                payload["previous"] = self.publisher.outbox.last_alert_id
        return replace(message, payload=payload)
