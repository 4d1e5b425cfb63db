"""Reading and writing a broker's retained messages."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from roomseer_edge.mqtt.address import BrokerAddress
from roomseer_edge.mqtt.connection import Answer, Connection, Happening, Outcome, Received

PATIENCE_S = 10.0


class BrokerError(Exception):
    def __init__(self, address: BrokerAddress, cause: object) -> None:
        super().__init__(f"Broker {address}: {cause}")


def read_retained(address: BrokerAddress, filters: Sequence[str], echo_topic: str) -> dict[str, bytes]:
    """MQTT does not mark their end, so a message is sent after them, to a topic that a filter matches."""
    retained, echo = {}, secrets.token_hex(8).encode()
    with closing(Connection(address, filters, is_quiet=True)) as connection:
        _await_login(connection)
        connection.publish(echo_topic, echo)
        for happening in _happenings(connection):
            if isinstance(happening, Received) and happening.payload == echo:
                break
            if isinstance(happening, Received) and happening.was_retained:
                retained[happening.topic] = happening.payload
    return retained


def write_retained(address: BrokerAddress, payloads: Mapping[str, str]) -> list[str]:
    """An empty payload clears its topic. Returns the topics that were refused."""
    refused = []
    with closing(Connection(address, is_quiet=True)) as connection:
        _await_login(connection)
        for topic, payload in payloads.items():
            connection.publish(topic, payload, retain=True)
            answer = next(happening for happening in _happenings(connection) if isinstance(happening, Answer))
            if answer.outcome is Outcome.REFUSED:
                refused.append(topic)
            elif answer.outcome is not Outcome.TAKEN:
                raise BrokerError(address, f"{answer.reason}.")
    return refused


def _await_login(connection: Connection) -> None:
    connection.wait_for_first_attempt(PATIENCE_S)
    if not connection.is_up:
        raise BrokerError(connection.address, connection.fault or "it does not answer.")


def _happenings(connection: Connection) -> Iterator[Happening]:
    deadline_s = time.monotonic() + PATIENCE_S
    while (left_s := deadline_s - time.monotonic()) > 0:
        yield from connection.poll(left_s)
    raise BrokerError(connection.address, "it does not answer. Check its access rules.")
