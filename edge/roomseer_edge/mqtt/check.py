"""Checks that a broker admits a login, and lets it publish.

This disconnects a running device only on a broker that takes the client id from the certificate.
"""

import json
import time
from contextlib import closing

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.messages import REPLY, SCHEMA_VERSION
from roomseer_edge.mqtt.connection import Answer, Connection, PublishOutcome
from roomseer_edge.mqtt.faults import Fault

PATIENCE_S = 15.0
_SILENT = Fault(f"it did not answer within {PATIENCE_S:.0f} s", "Check the network and DNS")


def check_broker(address: BrokerAddress, prefix: str | None = None) -> Fault | None:
    """Log in under a random client id, with no will. Given a device's prefix, try to publish under it."""
    with closing(Connection(address, is_quiet=True)) as connection:
        connection.wait_for_first_attempt(PATIENCE_S)
        if not connection.is_up:
            return connection.fault or _SILENT
        return _check_access(connection, prefix) if prefix else None


def _check_access(connection: Connection, prefix: str) -> Fault | None:
    connection.publish(f"{prefix}{REPLY}/doctor", json.dumps({"v": SCHEMA_VERSION, "probe": True}))
    deadline_s = time.monotonic() + PATIENCE_S
    while (left_s := deadline_s - time.monotonic()) > 0:
        for answer in connection.poll(left_s):
            if isinstance(answer, Answer):
                refusal = Fault(
                    f"it refuses messages under {prefix} ({answer.reason})",
                    f"Let this user write to {prefix}# in its access rules",
                )
                return None if answer.outcome is PublishOutcome.TAKEN else refusal
    return _SILENT
