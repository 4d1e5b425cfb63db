"""A connection to a broker that keeps itself up, for a device or a workstation."""

import enum
import itertools
import logging
import queue
import random
import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from paho.mqtt.enums import MQTTProtocolVersion

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.mqtt import faults
from roomseer_edge.mqtt.faults import Fault
from roomseer_edge.mqtt.link import Acknowledged, EventQueue, Link, LinkEnded, LinkEvent, LinkOpened, Login
from roomseer_edge.mqtt.link import Received as Received

logger = logging.getLogger(__name__)

FIRST_RETRY_S, MAX_RETRY_S = 0.5, 30.0
FIRST_ANSWER_S = 2.0
"""A 3.1.1 broker may meet MQTT 5 with silence, so the first attempts do not wait long."""
ANSWER_S = 20.0
"""A broker that is silent for this long has gone, whatever the socket says."""
STEADY_S = 60.0
"""A link that has lasted this long shows that earlier trouble is over."""
STRIKES = 3
_HEADER_BYTES = 10
"""The most that a PUBLISH packet adds to its topic and payload."""


class PublishOutcome(enum.Enum):
    """What became of a published message."""

    TAKEN = enum.auto()
    REFUSED = enum.auto()
    TOO_LARGE = enum.auto()
    HUNG_UP_ON = enum.auto()
    """Several times in a row, which is how some brokers refuse."""
    UNKNOWN = enum.auto()
    """The link was down, or dropped before the answer."""


@dataclass(frozen=True)
class Answer:
    """The outcome of one `publish`, which returned this `ticket`."""

    ticket: int
    outcome: PublishOutcome
    reason: str = ""


@dataclass(frozen=True)
class Connected:
    """The connection is up, and its subscriptions are made."""


ConnectionEvent = Connected | Received | Answer


@dataclass(frozen=True)
class _Sent:
    ticket: int
    content: tuple[str, bytes]


class Connection:
    """An MQTT client that reconnects by itself, and reports what happens through `poll`.

    A thread of its own does all that can block, and only queues events, so nothing needs a lock. Without a
    `client_id` it takes a random one, and so displaces no other client. If it `is_persistent`, the broker
    keeps messages for that id while it is away, and each must be acknowledged.
    """

    def __init__(
        self,
        address: BrokerAddress,
        filters: Sequence[str] = (),
        client_id: str | None = None,
        will_topic: str | None = None,
        is_quiet: bool = False,
        is_persistent: bool = False,
    ) -> None:
        self.address = address
        self.fault: Fault | None = None
        """Why the last attempt failed or the link ended. A clone stays the fault until a link is steady."""
        self.is_quiet = is_quiet
        """Unless it is, each fault is logged once."""
        self._link: Link | None = None
        self._opened_s = self._heard_s = 0.0
        self._tickets = itertools.count(1)
        self._unanswered: dict[int, _Sent] = {}
        self._events: list[ConnectionEvent] = []
        self._logged: set[Fault] = set()
        self._owes_all_clear = False
        self._links_cut_short = 0
        self._hung_up_on: list[tuple[str, bytes]] = []
        self._dialler = _Dialler(
            Login(
                address, client_id or f"roomseer-{secrets.token_hex(6)}", filters, will_topic, is_persistent
            )
        )
        self._dialler.start()

    @property
    def is_up(self) -> bool:
        return self._link is not None

    def wait_for_first_attempt(self, patience_s: float = 3 * ANSWER_S) -> None:
        """Afterwards see `is_up` and `fault`. What happens meanwhile is kept for `poll`."""
        deadline_s = time.monotonic() + patience_s
        while not (self.is_up or self.fault) and (left_s := deadline_s - time.monotonic()) > 0:
            self._read_link_events(left_s)

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> int:
        """With QoS 1, and never a second time. `poll` gives exactly one `Answer` with the returned ticket."""
        ticket = next(self._tickets)
        content = payload.encode() if isinstance(payload, str) else payload
        if not self._link:
            self._events.append(Answer(ticket, PublishOutcome.UNKNOWN, "not connected"))
        elif len(topic.encode()) + len(content) + _HEADER_BYTES > self._link.max_packet_bytes:
            reason = f"larger than its limit of {self._link.max_packet_bytes} bytes"
            self._events.append(Answer(ticket, PublishOutcome.TOO_LARGE, reason))
        else:
            if not self._unanswered:
                self._heard_s = time.monotonic()
            self._unanswered[self._link.publish(topic, content, retain)] = _Sent(ticket, (topic, content))
        return ticket

    def subscribe(self, topic_filter: str) -> None:
        """For this link only. The broker sends what it has retained there."""
        if self._link:
            self._link.subscribe(topic_filter)

    def unsubscribe(self, topic_filter: str) -> None:
        if self._link:
            self._link.unsubscribe(topic_filter)

    def poll(self, wait_s: float = 0.0) -> list[ConnectionEvent]:
        """What has happened since the last call. It waits only until something does."""
        self._read_link_events(0.0 if self._events else wait_s)
        if self._link and self._unanswered and time.monotonic() > self._heard_s + ANSWER_S:
            self._link.abandon()
        if self._link and self._logged and time.monotonic() > self._opened_s + STEADY_S:
            self._logged.clear()
            self._links_cut_short = 0
            if self.fault in (faults.CLONE, faults.LIKELY_CLONE):
                self.fault = None
        events, self._events = self._events, []
        return events

    def close(self) -> None:
        """If something is still unanswered, perhaps `offline`, the will is left to speak."""
        self._dialler.stop(in_good_order=self.is_up and not self._unanswered)
        self._link = None

    def _read_link_events(self, wait_s: float) -> None:
        waiting = self._dialler.events
        try:
            self._note(waiting.get(timeout=wait_s))
        except queue.Empty:
            return
        for _ in range(waiting.qsize()):
            self._note(waiting.get_nowait())

    def _note(self, event: LinkEvent) -> None:
        if isinstance(event, LinkOpened):
            self._on_opened(event.link)
        elif isinstance(event, Acknowledged):
            self._heard_s = time.monotonic()
            sent = self._unanswered.pop(event.message_id)
            if sent.content in self._hung_up_on:
                self._hung_up_on.clear()
            outcome = PublishOutcome.REFUSED if event.refusal else PublishOutcome.TAKEN
            self._events.append(Answer(sent.ticket, outcome, event.refusal or ""))
        elif isinstance(event, LinkEnded):
            self._on_ended(event)
        else:
            self._events.append(event)

    def _on_opened(self, link: Link) -> None:
        self._link, self._opened_s = link, time.monotonic()
        self._events.append(Connected())
        if link.refused_filters:
            refused = " and ".join(link.refused_filters)
            self._set_fault(Fault(f"it refused the subscription to {refused}", "Check its access rules"))
        elif self._links_cut_short >= STRIKES and self.fault != faults.CLONE:
            self._set_fault(faults.LIKELY_CLONE)
        elif self.fault != faults.CLONE:
            self.fault = None
            if self._owes_all_clear:
                logger.warning("Broker %s: connected.", self.address)
            self._owes_all_clear = False

    def _on_ended(self, ended: LinkEnded) -> None:
        self._link = None
        unanswered, self._unanswered = list(self._unanswered.values()), {}
        # Few brokers say that a clone took over. They just hang up, and then take the next call at once.
        is_cut_short = ended.was_hung_up_on and time.monotonic() < self._opened_s + STEADY_S
        self._links_cut_short = self._links_cut_short + 1 if is_cut_short else 0
        if ended.was_hung_up_on and unanswered and self._is_last_strike(unanswered[0].content):
            self._events.append(Answer(unanswered.pop(0).ticket, PublishOutcome.HUNG_UP_ON, "it hangs up"))
            self._links_cut_short = 0
        self._events += [
            Answer(sent.ticket, PublishOutcome.UNKNOWN, ended.fault.cause) for sent in unanswered
        ]
        if not (is_cut_short and self.fault in (faults.CLONE, faults.LIKELY_CLONE)):
            self._set_fault(ended.fault)

    def _is_last_strike(self, content: tuple[str, bytes]) -> bool:
        if content in self._hung_up_on:
            self._links_cut_short = 0
        else:
            self._hung_up_on.clear()
        self._hung_up_on = [*self._hung_up_on[-STRIKES:], content]
        return len(self._hung_up_on) >= STRIKES

    def _set_fault(self, fault: Fault) -> None:
        self.fault = fault
        if fault not in self._logged and not self.is_quiet:
            logger.warning("Broker %s: %s", self.address, fault)
            self._owes_all_clear = True
        self._logged.add(fault)


class _Dialler(threading.Thread):
    """Opens one link after another."""

    def __init__(self, login: Login) -> None:
        super().__init__(name="mqtt", daemon=True)  # nothing can interrupt a DNS query
        self.events = EventQueue()
        self._login = login
        self._link: Link | None = None
        self._is_stopping = threading.Event()
        self._speaks_mqtt_5 = False

    def run(self) -> None:
        attempts = 0
        while not self._is_stopping.is_set():
            began_s, backoff = time.monotonic(), 2 ** min(attempts, 10)
            self.events.put(self._dial(answer_within_s=min(FIRST_ANSWER_S * backoff, ANSWER_S)))
            if time.monotonic() > began_s + STEADY_S:
                attempts, backoff = 0, 1
            attempts += 1
            # After a power cut, a site's devices must not all call at once.
            self._is_stopping.wait(min(FIRST_RETRY_S * backoff, MAX_RETRY_S) * random.uniform(0.5, 1))

    def stop(self, in_good_order: bool) -> None:
        self._is_stopping.set()
        if self._link:
            if in_good_order:
                self._link.say_goodbye()
                self.join(FIRST_ANSWER_S)
            self._link.abandon()

    def _dial(self, answer_within_s: float) -> LinkEnded:
        """On 3.1.1 refusals go unseen, so a broker known to speak MQTT 5 is never offered less."""
        for protocol in (MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311):
            link = self._link = Link(self._login, protocol, self.events)
            if self._is_stopping.is_set():
                return LinkEnded(faults.LOST, was_hung_up_on=False)
            ended = link.run(ANSWER_S if self._speaks_mqtt_5 else answer_within_s)
            self._speaks_mqtt_5 |= link.was_answered and protocol == MQTTProtocolVersion.MQTTv5
            if not link.was_told_wrong_protocol and (self._speaks_mqtt_5 or not link.may_want_other_protocol):
                break
        return ended
