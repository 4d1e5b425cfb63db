"""The records that pushes keep on the broker, and whether each push goes on."""

import time
from contextlib import suppress
from dataclasses import dataclass

from roomseer_deploy.fleet.board import MAX_PAYLOAD_BYTES
from roomseer_deploy.fleet.push_record import HEARTBEAT_S, PushRecord, records_topic
from roomseer_deploy.site.folder import Site
from roomseer_edge.mqtt.connection import Received

LOST_AFTER_S = 8 * HEARTBEAT_S


@dataclass(frozen=True)
class HeardRecord:
    """A push's latest record, and how and when it came, by the monotonic clock."""

    record: PushRecord
    heard_s: float
    was_retained: bool

    def state(self, has_broker: bool) -> str:
        """As the record says, but it is `running` only while it is repeated: else `lost`, or `unknown`."""
        if self.record.state != "running":
            return self.record.state
        if has_broker and time.monotonic() > self.heard_s + LOST_AFTER_S:
            return "lost"
        return "running" if has_broker and not self.was_retained else "unknown"


class Pushes:
    """What pushes say of themselves on the broker. It is used under the overview's lock."""

    def __init__(self, site: Site) -> None:
        self._folder = records_topic(site.name)
        self.topic_filters = [f"{self._folder}+"]
        self.by_topic: dict[str, HeardRecord] = {}

    def take(self, message: Received) -> bool:
        """Returns whether the message was one of its own."""
        if not message.topic.startswith(self._folder):
            return False
        known = self.by_topic.get(message.topic)
        if not message.payload:
            self.by_topic.pop(message.topic, None)
        elif not known or known.record.state == "running":  # a broker that crashed may have lost the end
            with suppress(ValueError):
                record = PushRecord.model_validate_json(message.payload[:MAX_PAYLOAD_BYTES])
                self.by_topic[message.topic] = HeardRecord(record, time.monotonic(), message.was_retained)
        return True
