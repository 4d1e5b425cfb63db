"""Reading and writing a broker's retained messages."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.mqtt.connection import (
    Answer,
    Connected,
    Connection,
    ConnectionEvent,
    PublishOutcome,
    Received,
)

PATIENCE_S = 10.0
_SILENT = "it does not answer. Check its access rules."


class BrokerError(Exception):
    """The broker could not be reached, or did not do what was asked."""

    def __init__(self, address: BrokerAddress, cause: object) -> None:
        super().__init__(f"Broker {address}: {cause}")


def read_retained(address: BrokerAddress, filters: Sequence[str], echo_topic: str) -> dict[str, bytes]:
    with closing(Connection(address, filters, is_quiet=True)) as connection:
        _await_login(connection)
        messages = (each for each in up_to_echo(connection, echo_topic) if isinstance(each, Received))
        return {message.topic: message.payload for message in messages if message.was_retained}


def up_to_echo(connection: Connection, echo_topic: str) -> Iterator[ConnectionEvent]:
    """All that happens until the retained messages have come.

    MQTT does not mark their end, so a message is sent after them, to a topic that a filter matches.
    """
    echo, has_returned = secrets.token_hex(8).encode(), False
    connection.publish(echo_topic, echo)
    deadline_s = time.monotonic() + PATIENCE_S
    while not has_returned:
        if (left_s := deadline_s - time.monotonic()) <= 0:
            raise BrokerError(connection.address, _SILENT)
        for event in connection.poll(left_s):
            if isinstance(event, Connected):  # the echo may have been lost with the previous link
                connection.publish(echo_topic, echo)
            elif isinstance(event, Received):
                has_returned |= event.payload == echo
                deadline_s = time.monotonic() + PATIENCE_S if event.was_retained else deadline_s
            yield event


def write_retained(address: BrokerAddress, payloads: Mapping[str, str]) -> list[str]:
    """An empty payload clears its topic. Returns the topics that were refused."""
    refused = []
    with closing(Connection(address, is_quiet=True)) as connection:
        _await_login(connection)
        for topic, payload in payloads.items():
            connection.publish(topic, payload, retain=True)
            answer = next(event for event in _events(connection) if isinstance(event, Answer))
            if answer.outcome is PublishOutcome.REFUSED:
                refused.append(topic)
            elif answer.outcome is not PublishOutcome.TAKEN:
                raise BrokerError(address, f"{answer.reason}.")
    return refused


def _await_login(connection: Connection) -> None:
    connection.wait_for_first_attempt(PATIENCE_S)
    if not connection.is_up:
        raise BrokerError(connection.address, connection.fault or "it does not answer.")


def _events(connection: Connection) -> Iterator[ConnectionEvent]:
    deadline_s = time.monotonic() + PATIENCE_S
    while (left_s := deadline_s - time.monotonic()) > 0:
        yield from connection.poll(left_s)
    raise BrokerError(connection.address, _SILENT)
