"""`test-alert`: checks the whole path, from the operator through the broker and a device to a consumer."""

import json
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from roomseer_deploy.dashboard.payloads import Alert
from roomseer_deploy.fleet.brokers import connected
from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.session import Fleet
from roomseer_edge.core.messages import ALERTS, TEST_ALERT, topic_prefix
from roomseer_edge.mqtt.connection import Received

PATIENCE_S = 20.0


class Arrival(NamedTuple):
    """A test alert that has reached a consumer."""

    device: str
    alert_id: str
    delay_s: float


def arrivals(fleet: Fleet, devices: Sequence[Device]) -> Iterator[Arrival]:
    """Has each device raise a test alert."""
    site, test_id = fleet.site, secrets.token_hex(8)
    awaited = {topic_prefix(site.name, device.name) + ALERTS: device.name for device in devices}
    filters = [topic_prefix(site.name, "+") + ALERTS]
    with connected(site.consumer_address(), filters) as consumer:
        started_s, command = time.monotonic(), json.dumps({"id": test_id}).encode()
        fleet.brokers.publish(
            [(fleet.command_topic(device.name, TEST_ALERT), command) for device in devices], retain=False
        )
        deadline_s = time.monotonic() + PATIENCE_S
        while awaited and time.monotonic() < deadline_s:
            for alert in consumer.poll(0.1):
                if (
                    isinstance(alert, Received)
                    and alert.topic in awaited
                    and test_id.encode() in alert.payload
                ):
                    with suppress(ValueError):  # a dashboard would not take it either
                        alert_id = Alert.model_validate_json(alert.payload).id
                        yield Arrival(awaited.pop(alert.topic), alert_id, time.monotonic() - started_s)
