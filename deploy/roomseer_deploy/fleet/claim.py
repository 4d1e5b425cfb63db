"""The claim by which one push holds a site at a time, from whichever workstation.

A push announces itself on the broker, and turns away every claim that comes after its own. The broker gives
all of them the same order, so exactly one goes on. Nothing is retained: a push that dies holds nothing.
"""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from roomseer_deploy.fleet.brokers import broker_error
from roomseer_deploy.fleet.session import Fleet, surveyed
from roomseer_deploy.site.broker_process import with_advice
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import FailureError
from roomseer_edge.core.messages import printable
from roomseer_edge.mqtt.connection import Connection, Received
from roomseer_edge.updates.chunks import shelf_topic

OBJECTION_S = 1.0
"""For a push that holds the site to turn a new one away."""
_POLL_S = 0.05


@contextmanager
def held(site: Site, purpose: str) -> Iterator[Fleet]:
    """The surveyed fleet, for this push alone. `purpose` is what a push that is turned away is told of it."""
    topic = f"{shelf_topic(site.name)}claims/"
    with closing(Connection(site.operator_addresses()[0], [f"{topic}#"], is_quiet=True)) as connection:
        connection.wait_for_first_attempt()
        if not connection.is_up:
            raise with_advice(broker_error(connection), site)
        with closing(_Claim(connection, topic, purpose)) as claim, surveyed(site) as fleet:
            if (rival := claim.await_objection()) is not None:
                raise FailureError(
                    f"Another push, of {rival}, holds this site. Nothing was sent: try again when it ends."
                )
            yield fleet


class _Claim(threading.Thread):
    """It answers from a thread, since its push may be busy or waiting for the user."""

    def __init__(self, connection: Connection, topic: str, purpose: str) -> None:
        super().__init__(name="claim", daemon=True)
        self._connection, self._topic, self._purpose = connection, topic, purpose
        self._own_topic = topic + secrets.token_hex(8)
        self._claimed_s = time.monotonic()
        self._rival: str | None = None
        self._is_over = threading.Event()
        connection.publish(self._own_topic, "claim")
        self.start()

    def await_objection(self) -> str | None:
        """The purpose of the push that came first, if there is one."""
        self._is_over.wait(self._claimed_s + OBJECTION_S - time.monotonic())
        return self._rival

    def run(self) -> None:
        is_announced = False
        while not self._is_over.is_set():
            for message in self._connection.poll(_POLL_S):
                if not isinstance(message, Received):
                    continue
                if message.topic == self._own_topic:
                    is_announced = True
                elif message.topic == f"{self._own_topic}/held":
                    self._rival = printable(message.payload[:200].decode(errors="replace"))
                    self._is_over.set()
                elif is_announced and not message.topic.endswith("/held"):
                    self._connection.publish(f"{message.topic}/held", self._purpose)

    def close(self) -> None:
        self._is_over.set()
        self.join()
