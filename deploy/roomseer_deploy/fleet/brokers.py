"""The operator's connections to a site's broker, and to its former one while devices are moving."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

from roomseer_deploy.fleet.shelf_messages import ECHO
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.retained import BrokerError, up_to_echo
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.errors import InputError
from roomseer_edge.mqtt.connection import (
    Answer,
    Connected,
    Connection,
    ConnectionEvent,
    PublishOutcome,
    Received,
)
from roomseer_edge.updates.chunks import shelf_topic

BROKER_S = 60.0
_POLL_S = 0.05
Publication = tuple[str, bytes]


class Brokers:
    """Publishes to all of a site's brokers, and sends again whatever a broken link may have lost.

    They are numbered from 0, which is the present one. `on_message` gets that number with each message, and
    `on_link` is called each time that the present broker has been reached.
    """

    def __init__(
        self,
        site: Site,
        connections: Sequence[Connection],
        on_message: Callable[[int, Received], None],
        on_link: Callable[[], None],
    ) -> None:
        self._site, self._connections = site, connections
        self._on_message, self._on_link = on_message, on_link
        self._unanswered: dict[tuple[int, int], tuple[str, bytes, bool]] = {}
        self._shelved: dict[str, bytes] = {}
        """What has been put on the shelf, in case the broker crashes during the push."""

    def read_retained(self) -> None:
        """Returns when all that the brokers retain has gone to `on_message`."""
        shelf = shelf_topic(self._site.name)
        for number, connection in enumerate(self._connections):
            try:
                echo_topic = f"{shelf}{secrets.token_hex(8)}/{ECHO}"
                for event in up_to_echo(connection, echo_topic, self._site.settings.retained_lag_s):
                    self._note(number, event)
            except BrokerError:
                cause = f"this account cannot read and write {shelf}#"
                raise InputError(
                    f"Broker {connection.address}", cause, "Allow that in its access rules"
                ) from None

    def ask_for_retained(self, topic: str) -> None:
        """Have the present broker send what it retains there."""
        self._connections[0].subscribe(topic)

    def publish(self, publications: Iterable[Publication], retain: bool) -> None:
        """Returns when every broker has taken them all."""
        for topic, payload in publications:
            if topic.startswith(shelf_topic(self._site.name)):
                self._shelved[topic] = payload
            for number, connection in enumerate(self._connections):
                self._unanswered[number, connection.publish(topic, payload, retain)] = topic, payload, retain
        if not self.wait_while_falling(lambda: len(self._unanswered), BROKER_S):
            raise broker_error(self._connections[0])

    def wait_until(self, condition: Callable[[], object], patience_s: float) -> bool:
        deadline_s = time.monotonic() + patience_s
        while not condition():
            if time.monotonic() > deadline_s:
                return False
            self.poll()
        return True

    def wait_while_falling(self, count: Callable[[], int], patience_s: float) -> bool:
        """Wait for a count to reach zero. Each fall renews the patience, so a large fleet needs no more."""
        while left := count():
            if not self.wait_until(lambda: count() < left, patience_s):
                return False
        return True

    def poll(self) -> None:
        for number, connection in enumerate(self._connections):
            for event in connection.poll(_POLL_S if number == 0 else 0):
                self._note(number, event)

    def _note(self, number: int, event: ConnectionEvent) -> None:
        if isinstance(event, Received):
            self._on_message(number, event)
        elif isinstance(event, Connected):
            self._send_again(number)
        else:
            self._note_answer(number, event)

    def _note_answer(self, number: int, answer: Answer) -> None:
        if answer.outcome is PublishOutcome.UNKNOWN:  # it goes again on the next link
            return
        sent = self._unanswered.pop((number, answer.ticket), None)
        if sent and answer.outcome is not PublishOutcome.TAKEN:
            address, cause = self._connections[number].address, f"it refuses {sent[0]} ({answer.reason})"
            raise InputError(f"Broker {address}", cause, "Check its access rules and limits")

    def _send_again(self, number: int) -> None:
        """The broker may have restarted, and lost even what it had answered."""
        unanswered = [self._unanswered.pop(key) for key in list(self._unanswered) if key[0] == number]
        shelved = [(topic, payload, True) for topic, payload in self._shelved.items()]
        for sent in dict.fromkeys([*shelved, *unanswered]):
            self._unanswered[number, self._connections[number].publish(*sent)] = sent
        if number == 0:
            self._on_link()


@contextmanager
def connected(address: BrokerAddress, filters: Sequence[str]) -> Iterator[Connection]:
    """A connection that is up and has all its subscriptions, or else an InputError that says why not."""
    with closing(Connection(address, filters, is_quiet=True)) as connection:
        connection.wait_for_first_attempt()
        if connection.fault or not connection.is_up:
            raise broker_error(connection)
        yield connection


def broker_error(connection: Connection) -> InputError:
    fault = connection.fault
    cause, remedy = (
        (fault.cause, fault.remedy) if fault else ("it does not answer", "Check that it is running")
    )
    return InputError(f"Broker {connection.address}", cause, remedy)
