"""Publish a device's messages: events and alerts at least once and in order, the rest as the latest value."""

import json
import logging
import time
from collections.abc import Callable

from roomseer_edge.messages import ALERTS, AVAILABILITY, SET, Command, Message
from roomseer_edge.mqtt.address import BrokerAddress
from roomseer_edge.mqtt.connection import Connection
from roomseer_edge.mqtt.outbox import Outbox

logger = logging.getLogger(__name__)

PATIENCE_S = 5.0
"""How long the start waits for the broker, and the end for its next acknowledgement."""
MAX_UNANSWERED = 200
RETRY_REFUSED_S = 30.0


class Publisher:
    def __init__(self, address: BrokerAddress, prefix: str, outbox: Outbox) -> None:
        self._prefix = prefix
        self.outbox = outbox
        self._retained: dict[str, str] = {}
        self._unanswered: dict[int, int | None] = {}
        """Each ticket's letter in the outbox; None for a message that is not kept there."""
        self._commands: list[Command] = []
        self._last_sent_number = 0
        self._retry_at_s: float | None = None
        self._connection = Connection(address, prefix.strip("/"), prefix + AVAILABILITY, owner=self)
        self._wait_while(lambda: not self._connection.is_up and not self._connection.fault)

    def send(self, message: Message) -> None:
        topic = self._prefix + message.topic
        payload = message.payload if isinstance(message.payload, str) else json.dumps(message.payload)
        if message.is_retained:
            self._retained[topic] = payload
            self._send_retained(topic)
        elif message.must_arrive:
            self.outbox.add(topic, payload, is_alert=message.topic == ALERTS)
            self._send_letters()
        elif self._connection.is_up:
            self._unanswered[self._connection.publish(topic, payload, retain=False)] = None

    def poll(self) -> list[Command]:
        """Do what is due, and hand over the commands that have come."""
        self._connection.poll()
        if self._retry_at_s and time.monotonic() > self._retry_at_s and not self._unanswered:
            self._last_sent_number, self._retry_at_s = 0, None
            self._send_letters()
        commands, self._commands = self._commands, []
        return commands

    def close(self) -> None:
        """Return once everything is delivered, or is safe in the outbox."""
        self._connection.poll()
        self._wait_while(lambda: self._connection.is_up and bool(self._unanswered))
        self._connection.close()
        self.outbox.close()

    def on_message(self, topic: str, payload: bytes, was_retained: bool) -> None:
        self._commands.append(Command(topic.rpartition("/")[2], payload, was_retained))

    def on_connected(self) -> None:
        self._connection.subscribe(f"{self._prefix}{SET}/+")
        # The broker may have restarted empty, or have published the will meanwhile.
        for topic in self._retained:
            self._send_retained(topic)
        self._send_letters()

    def on_answer(self, ticket: int, refusal: str | None) -> None:
        self._waiting_since_s = time.monotonic()
        number = self._unanswered.pop(ticket, None)
        if refusal and self._retry_at_s is None:
            logger.warning("The broker refuses messages under %s: %s.", self._prefix, refusal)
            self._retry_at_s = time.monotonic() + RETRY_REFUSED_S
        if number is not None and not refusal:
            self.outbox.remove(number)
        self._send_letters()

    def _send_retained(self, topic: str) -> None:
        if self._connection.is_up:
            self._unanswered[self._connection.publish(topic, self._retained[topic], retain=True)] = None

    def _send_letters(self) -> None:
        if self._connection.is_up:
            room = max(MAX_UNANSWERED - len(self._unanswered), 0)
            for letter in self.outbox.after(self._last_sent_number, room):
                self._unanswered[self._connection.publish(letter.topic, letter.payload, retain=False)] = (
                    letter.number
                )
                self._last_sent_number = letter.number

    def _wait_while(self, condition: Callable[[], bool]) -> None:
        self._waiting_since_s = time.monotonic()
        while condition() and time.monotonic() < self._waiting_since_s + PATIENCE_S:
            self._connection.poll(wait_s=0.1)
