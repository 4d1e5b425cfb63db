"""Publish a device's messages: events and alerts at least once and in order, the rest as the latest value."""

import json
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.messages import ALERTS, AVAILABILITY, REPLY, SET, Command, Message
from roomseer_edge.mqtt.bookmark import Bookmark, bookmark_topic
from roomseer_edge.mqtt.command_queue import CommandQueue
from roomseer_edge.mqtt.connection import Answer, Connected, Connection, PublishOutcome, Received
from roomseer_edge.mqtt.outbox import Outbox

logger = logging.getLogger(__name__)

PATIENCE_S = 5.0
"""How long the start waits for the broker, and the end for its next acknowledgement."""
LATE_S = 5.0
MAX_UNANSWERED_LETTERS = 50
MAX_UNANSWERED_REPLIES = 100
"""Further ones are dropped, or on a slow link they would pile up ahead of the alerts."""
RETRY_S = {PublishOutcome.REFUSED: 30.0, PublishOutcome.TOO_LARGE: 300.0, PublishOutcome.HUNG_UP_ON: 300.0}


@dataclass(frozen=True)
class _Sent:
    topic: str
    length: int
    letter_number: int | None = None
    is_late: bool = False
    time_s: float = field(default_factory=time.monotonic)


@dataclass
class _Hold:
    """What the broker refuses on one topic waits, in order, while the other topics go on."""

    answer: Answer
    from_length: int
    until_s: float
    is_released: bool = False
    """It is kept until the broker relents, so that a lasting refusal is logged only once."""


class Publisher:
    """A device's MQTT client: it sends the device's messages, and collects the commands that are sent to it.

    `announcements` are retained messages on whole topics, which the broker is free to refuse.
    """

    def __init__(
        self,
        address: BrokerAddress,
        prefix: str,
        outbox: Outbox,
        announcements: Mapping[str, str] | None = None,
    ) -> None:
        self.outbox = outbox
        self._prefix = prefix
        self._retained: dict[str, str] = {}
        self._announcements = dict(announcements or {})
        self._unanswered: dict[int, _Sent] = {}
        self._holds: dict[str, _Hold] = {}
        self._fresh: deque[tuple[float, int]] = deque()
        """When each letter that is not late yet was added, and its number."""
        self._commands = CommandQueue()
        self._wanted: dict[str, Callable[[bytes], None]] = {}
        self.proven_s = -math.inf
        """When the last message that the broker took was sent, in monotonic time."""
        client_id = prefix.strip("/").replace("/", ":")
        self._connection = Connection(address, [f"{prefix}{SET}/+"], client_id, prefix + AVAILABILITY)
        outbox.journal.keep_only(prefix + ALERTS)
        _, site, device, _ = prefix.split("/")
        self._bookmark = Bookmark(
            bookmark_topic(site, device), outbox.journal, self._offer, self._connection.subscribe
        )
        self._connection.wait_for_first_attempt(PATIENCE_S)
        self._catch_up(0.0)

    @property
    def fault(self) -> str | None:
        if self._connection.fault:
            return f"Broker {self._connection.address}: {self._connection.fault}"
        refusals = (self._refusal(topic) for topic in self._holds if not self._is_optional(topic))
        return next(refusals, self._commands.fault(time.monotonic()))

    def send(self, message: Message) -> None:
        """An empty message clears what the broker has retained on its topic. The broker may refuse that."""
        topic, payload = self._prefix + message.topic, message.payload
        if message.must_arrive and not isinstance(payload, str):
            number = self.outbox.add(topic, payload).number
            if self._connection.is_up:
                self._fresh.append((time.monotonic(), number))
            self._send_letters()
            return
        text = payload if isinstance(payload, str) else json.dumps(payload)
        if message.is_retained:
            self._retained[topic] = text
        if not self._is_reply(topic) or self._unanswered_replies < MAX_UNANSWERED_REPLIES:
            self._offer(topic, text, retain=message.is_retained or not text)

    def announce(self, announcements: Mapping[str, str]) -> None:
        """Add to the announcements, or replace those on the same topics."""
        for topic, payload in announcements.items():
            if self._announcements.get(topic) != payload:
                self._announcements[topic] = payload
                self._offer(topic, payload, retain=True)

    @property
    def is_up(self) -> bool:
        return self._connection.is_up

    def fetch(self, topic: str, receive: Callable[[bytes], None]) -> None:
        """`poll` hands over what the broker has retained on a whole topic. Ask again if nothing comes."""
        self._wanted[topic] = receive
        self._connection.subscribe(topic)

    def poll(self, wait_s: float = 0.0) -> list[Command]:
        """Do what is due, and hand over the commands that have come. Any event ends the wait."""
        self._catch_up(0.0 if self._commands.has_any else wait_s)
        return self._commands.take(time.monotonic())

    def close(self) -> None:
        """Return once everything is delivered, or is safe in the outbox."""
        self._catch_up(0.0)
        deadline_s = time.monotonic() + PATIENCE_S
        while self._unanswered and time.monotonic() < deadline_s:
            oldest = next(iter(self._unanswered))
            self._catch_up(0.1)
            if oldest not in self._unanswered:
                deadline_s = time.monotonic() + PATIENCE_S
        self._connection.close()
        self.outbox.close()

    def _catch_up(self, wait_s: float) -> None:
        events = self._connection.poll(wait_s)
        is_new_link = any(isinstance(event, Connected) for event in events)
        for event in events:
            if isinstance(event, Answer):
                self._on_answer(event)
            elif isinstance(event, Received):
                self._on_message(event)
        if is_new_link or not self._connection.is_up:
            self._fresh.clear()
        released = self._release_holds(is_new_link)
        # A new link's broker may have restarted empty, or have published the will meanwhile.
        self._send_again(self._retained, None if is_new_link else released)
        if is_new_link:
            self._bookmark.ask()
        if events or released:
            self._send_letters()
        self._send_again(self._announcements, None if is_new_link else released)
        self.outbox.save_if_due()

    def _on_message(self, message: Received) -> None:
        if receive := self._wanted.pop(message.topic, None):
            self._connection.unsubscribe(message.topic)
            receive(message.payload)
        if message.topic.startswith(self._prefix):
            command = Command(message.topic.rpartition("/")[2], message.payload, message.was_retained)
            self._commands.add(command, time.monotonic())
        elif message.topic == self._bookmark.topic and message.was_retained:
            self._bookmark.read(message.payload)

    def _on_answer(self, answer: Answer) -> None:
        sent = self._unanswered.pop(answer.ticket)
        hold = self._holds.get(sent.topic)
        if answer.outcome is PublishOutcome.TAKEN:
            self.proven_s = sent.time_s
            if sent.letter_number is not None:
                self.outbox.confirm(sent.letter_number, sent.is_late)
            elif sent.topic == self._bookmark.topic:
                self._bookmark.note_taken()
            # A shorter letter proves nothing, but a shorter state has replaced the one that was refused.
            if hold and hold.is_released and (sent.letter_number is None or sent.length >= hold.from_length):
                del self._holds[sent.topic]
        elif answer.outcome is not PublishOutcome.UNKNOWN:
            if sent.letter_number is not None:
                self._fresh.clear()  # it will be late, and so will those that wait behind it
            # If its size may be the cause, shorter messages on the topic must not wait behind it for ever.
            from_length = 0 if answer.outcome is PublishOutcome.REFUSED else sent.length
            if hold and not hold.is_released:
                from_length = min(from_length, hold.from_length)
            self._holds[sent.topic] = _Hold(answer, from_length, time.monotonic() + RETRY_S[answer.outcome])
            if not hold:
                logger.warning("%s", self._refusal(sent.topic))

    def _is_reply(self, topic: str) -> bool:
        return topic.startswith(f"{self._prefix}{REPLY}/")

    @property
    def _unanswered_replies(self) -> int:
        return sum(self._is_reply(sent.topic) for sent in self._unanswered.values())

    def _is_optional(self, topic: str) -> bool:
        is_command = topic.startswith(f"{self._prefix}{SET}/")
        return is_command or topic in (*self._announcements, self._bookmark.topic)

    def _refusal(self, topic: str) -> str:
        reason = self._holds[topic].answer.reason
        remedy = "Check its access rules and limits"
        return f"Broker {self._connection.address}: it refuses messages on {topic} ({reason}). {remedy}."

    def _release_holds(self, is_new_link: bool) -> set[str]:
        released = set()
        for topic, hold in self._holds.items():
            may_have_new_rules = is_new_link and hold.answer.outcome is not PublishOutcome.HUNG_UP_ON
            if may_have_new_rules or (not hold.is_released and time.monotonic() > hold.until_s):
                hold.is_released = True
                released.add(topic)
        return released

    def _is_held(self, topic: str, payload: str) -> bool:
        hold = self._holds.get(topic)
        return hold is not None and not hold.is_released and len(payload) >= hold.from_length

    def _send_again(self, retained: Mapping[str, str], only_topics: set[str] | None) -> None:
        for topic, payload in retained.items():
            if only_topics is None or topic in only_topics:
                self._offer(topic, payload, retain=True)

    def _offer(self, topic: str, payload: str, retain: bool) -> None:
        if self._connection.is_up and not self._is_held(topic, payload):
            ticket = self._connection.publish(topic, payload, retain)
            self._unanswered[ticket] = _Sent(topic, len(payload))

    def _send_letters(self) -> None:
        if not self._connection.is_up:
            return
        if not self._is_on_its_way(self._bookmark.topic):
            self._bookmark.advance()
        if self._bookmark.is_awaited:
            return
        while self._fresh and self._fresh[0][0] < time.monotonic() - LATE_S:
            self._fresh.popleft()
        fresh = {number for _, number in self._fresh}
        on_their_way = {sent.letter_number for sent in self._unanswered.values()} - {None}
        for letter in self.outbox:
            if letter.number in on_their_way or self._is_held(letter.topic, letter.payload):
                continue
            # One alert at a time: only the last can then come again unmarked, and its id is easy to compare.
            waits_its_turn = letter.is_alert and self._is_on_its_way(letter.topic)
            if waits_its_turn or len(on_their_way) >= MAX_UNANSWERED_LETTERS:
                break
            on_their_way.add(letter.number)
            is_late = letter.number not in fresh
            ticket = self._connection.publish(letter.topic, letter.text(is_late))
            self._unanswered[ticket] = _Sent(letter.topic, len(letter.payload), letter.number, is_late)

    def _is_on_its_way(self, topic: str) -> bool:
        return any(sent.topic == topic for sent in self._unanswered.values())
