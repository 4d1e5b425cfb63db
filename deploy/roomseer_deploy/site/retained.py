"""Reading and writing a broker's retained messages."""

import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from roomseer_edge.mqtt.faults import LOST

PATIENCE_S = 10.0
_SILENT = "it does not answer. Check its access rules."


class BrokerError(Exception):
    """The broker could not be reached, or did not do what was asked."""

    def __init__(self, address: BrokerAddress, cause: object) -> None:
        super().__init__(f"Broker {address}: {cause}")


class RetainedLink:
    """One unbroken connection, so that what is written goes to the very broker that was read."""

    def __init__(self, address: BrokerAddress, filters: Sequence[str] = ()) -> None:
        self._connection = Connection(address, filters, is_quiet=True)
        self._links = 0
        self._connection.wait_for_first_attempt(PATIENCE_S)
        if not self._connection.is_up:
            self.close()
            raise BrokerError(address, self._connection.fault or "it does not answer.")

    def read(self, echo_topic: str, lag_s: float) -> dict[str, bytes]:
        events = self._unbroken(up_to_echo(self._connection, echo_topic, lag_s))
        return {
            each.topic: each.payload for each in events if isinstance(each, Received) and each.was_retained
        }

    def write(self, payloads: Iterable[tuple[str, str | bytes]]) -> list[str]:
        """An empty payload clears its topic. Returns the topics that were refused."""
        refused = []
        for topic, payload in payloads:
            answer = self._answer(self._connection.publish(topic, payload, retain=True))
            if answer.outcome is PublishOutcome.REFUSED:
                refused.append(topic)
            elif answer.outcome is not PublishOutcome.TAKEN:
                raise BrokerError(self._connection.address, f"{answer.reason}.")
        return refused

    def close(self) -> None:
        self._connection.close()

    def _answer(self, ticket: int) -> Answer:
        deadline_s = time.monotonic() + PATIENCE_S
        while (left_s := deadline_s - time.monotonic()) > 0:
            for event in self._unbroken(self._connection.poll(left_s)):
                if isinstance(event, Answer) and event.ticket == ticket:
                    return event
        raise BrokerError(self._connection.address, _SILENT)

    def _unbroken(self, events: Iterable[ConnectionEvent]) -> list[ConnectionEvent]:
        events = list(events)
        self._links += events.count(Connected())
        if self._links > 1:
            raise BrokerError(self._connection.address, LOST)
        return events


def read_retained(
    address: BrokerAddress, filters: Sequence[str], echo_topic: str, lag_s: float = 0.0
) -> dict[str, bytes]:
    with closing(RetainedLink(address, filters)) as link:
        return link.read(echo_topic, lag_s)


def write_retained(address: BrokerAddress, payloads: Mapping[str, str]) -> list[str]:
    with closing(RetainedLink(address)) as link:
        return link.write(payloads.items())


def up_to_echo(connection: Connection, echo_topic: str, lag_s: float) -> Iterator[ConnectionEvent]:
    """All that happens until the retained messages have come.

    MQTT does not mark their end, so a message is sent after them, to a topic that a filter matches.
    Where they can lag behind that echo, they are awaited until none has come for `lag_s`.
    """
    echo, has_returned = secrets.token_hex(8).encode(), False
    ticket: int | None = connection.publish(echo_topic, echo)
    deadline_s = time.monotonic() + PATIENCE_S
    while ticket is not None or not has_returned:  # a link that closes unanswered is logged as broken
        if (left_s := deadline_s - time.monotonic()) <= 0:
            raise BrokerError(connection.address, _SILENT)
        for event in connection.poll(left_s):
            if isinstance(event, Connected):  # the echo may have been lost with the previous link
                ticket = connection.publish(echo_topic, echo)
            elif isinstance(event, Answer) and event.ticket == ticket:
                ticket = None
            elif isinstance(event, Received):
                has_returned |= event.payload == echo
                deadline_s = time.monotonic() + PATIENCE_S if event.was_retained else deadline_s
            yield event
    quiet_at_s = time.monotonic() + lag_s
    while (left_s := quiet_at_s - time.monotonic()) > 0:
        for event in connection.poll(left_s):
            if isinstance(event, Received) and event.was_retained:
                quiet_at_s = time.monotonic() + lag_s
            yield event
