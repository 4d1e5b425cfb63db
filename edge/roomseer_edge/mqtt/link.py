"""One network connection to a broker, from its first byte to its last.

Each has a paho client of its own. paho would otherwise keep unanswered messages in memory and send them again
behind the outbox's back, and it hides why an attempt failed.
"""

import math
import queue
import selectors
import socket
import ssl
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from paho.mqtt.client import MQTT_LOG_ERR, Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.messages import OFFLINE
from roomseer_edge.mqtt import faults
from roomseer_edge.mqtt.faults import Fault
from roomseer_edge.mqtt.limits import MAX_PACKET_BYTES, MAX_WAITING_BYTES, MAX_WAITING_MESSAGES

KEEPALIVE_S = 30
SESSION_EXPIRY_S = 90 * 86_400
_TICK_S, _FULL_TICK_S = 0.2, 0.02
_READ_BYTES = 65_536


@dataclass(frozen=True)
class Login:
    """How to connect: the broker, the client id, the subscriptions and the will."""

    address: BrokerAddress
    client_id: str
    filters: Sequence[str]
    will_topic: str | None
    is_persistent: bool = False


@dataclass(frozen=True)
class Received:
    """A message from the broker."""

    topic: str
    payload: bytes
    was_retained: bool
    acknowledge: Callable[[], object] = field(default=lambda: None, compare=False, repr=False)
    """In a persistent session, call it once the message is safe. Until then the broker keeps it."""


@dataclass(frozen=True)
class LinkOpened:
    """The broker has accepted the login, and has answered the subscriptions."""

    link: "Link"


@dataclass(frozen=True)
class Acknowledged:
    """The broker has answered a published message. `refusal` is None if it took it."""

    message_id: int
    refusal: str | None


@dataclass(frozen=True)
class LinkEnded:
    """A link has closed, or could not be opened."""

    fault: Fault
    was_hung_up_on: bool


LinkEvent = LinkOpened | Received | Acknowledged | LinkEnded


# Not a SimpleQueue, which on Python 3.10 can wait for ever when given a short timeout.
class EventQueue(queue.Queue[LinkEvent]):
    """Carries events from the network thread to the caller.

    It never blocks that thread, which stops reading from the broker while `has_room` is false.
    """

    _waiting_bytes = 0

    @property
    def has_room(self) -> bool:
        return self.qsize() < MAX_WAITING_MESSAGES and self._waiting_bytes < MAX_WAITING_BYTES

    def _put(self, event: LinkEvent) -> None:
        super()._put(event)
        self._waiting_bytes += _size_bytes(event)

    def _get(self) -> LinkEvent:
        event = super()._get()
        self._waiting_bytes -= _size_bytes(event)
        return event


def _size_bytes(event: LinkEvent) -> int:
    return len(event.topic) + len(event.payload) if isinstance(event, Received) else 0


class _CuttingClient(Client):
    """A client that drops the rest of an overlong packet, of which paho would hold 256 MB several times over.

    paho has no public way to do so, which is why pyproject.toml bounds its version.
    Hanging up is no answer, since a retained one comes again. Nor is MQTT 5's Maximum Packet Size: once
    Mosquitto 2.0.11 has withheld twenty messages for it, it sends that client no more.
    """

    def _sock_recv(self, bufsize: int) -> bytes:
        del self._in_packet["packet"][MAX_PACKET_BYTES:]
        return super()._sock_recv(min(bufsize, _READ_BYTES))


class Link:
    """One attempt to connect, and the connection that results.

    `run` blocks the network thread. Any thread may call the rest.
    """

    def __init__(self, login: Login, protocol: MQTTProtocolVersion, events: EventQueue) -> None:
        self._login = login
        self._events = events
        self._is_mqtt_5 = protocol == MQTTProtocolVersion.MQTTv5
        self._deadline_s = math.inf
        self._socket_error = ""
        self._fault: Fault | None = None
        self._was_opened = False
        self.was_answered = False
        self.may_want_other_protocol = False
        """The broker was reached, and then hung up or kept silent."""
        self.was_told_wrong_protocol = False
        self.max_packet_bytes = math.inf
        self.refused_filters: list[str] = []
        client = self._client = _CuttingClient(
            CallbackAPIVersion.VERSION2,
            login.client_id,
            clean_session=None if self._is_mqtt_5 else not login.is_persistent,
            protocol=protocol,
            reconnect_on_failure=False,
            manual_ack=login.is_persistent,
        )
        # One at a time keeps the order and any broker's quota, and shows which message a broker chokes on.
        client.max_inflight_messages = 1
        self._bell, self._bell_push = socket.socketpair()
        client.on_socket_register_write = self._ring  # or `publish` writes on its caller's thread
        client.on_log = self._on_log
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_publish = self._on_publish
        client.on_message = self._on_message
        client.on_disconnect = self._on_disconnect

    def run(self, answer_within_s: float) -> LinkEnded:
        address = self._login.address
        try:
            self._connect()
            self._deadline_s = min(self._deadline_s, time.monotonic() + answer_within_s)
            self.may_want_other_protocol = True
            # TLS 1.3 refuses a client certificate after the handshake, and a write would lose the reason.
            listens_first = address.tls
            while self._exchange(listens_first) and time.monotonic() < self._deadline_s:
                listens_first = False
        except Exception as error:  # paho raises all kinds at a packet that it cannot parse
            self._fault = faults.LOST if self._was_opened else faults.of_error(error, address)
        finally:
            self._release()
        fault = faults.LOST if self._was_opened else faults.of_hang_up(self._socket_error, address)
        return LinkEnded(self._fault or fault, self._was_opened and time.monotonic() < self._deadline_s)

    def publish(self, topic: str, payload: bytes, retain: bool) -> int:
        return self._client.publish(topic, payload, qos=1, retain=retain).mid

    def subscribe(self, topic_filter: str) -> None:
        self._client.subscribe(topic_filter, qos=1)

    def unsubscribe(self, topic_filter: str) -> None:
        self._client.unsubscribe(topic_filter)

    def say_goodbye(self) -> None:
        """Disconnect in good order, so that the broker discards the will."""
        self._client.disconnect()

    def abandon(self) -> None:
        """Drop the connection, so that the broker publishes the will."""
        self._deadline_s = -math.inf

    def _connect(self) -> None:
        address = self._login.address
        if self._login.will_topic:
            self._client.will_set(self._login.will_topic, OFFLINE, qos=1, retain=True)
        if address.username:
            self._client.username_pw_set(address.username, address.read_password())
        if address.tls:
            self._client.tls_set_context(address.read_tls_context())
        session: dict[str, Any] = {}
        if self._login.is_persistent and self._is_mqtt_5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval = SESSION_EXPIRY_S
            session = {"clean_start": False, "properties": properties}
        self._client.connect(address.host, address.port, KEEPALIVE_S, **session)
        # Or a message that follows an acknowledgement waits 40 ms for the broker's delayed TCP ACK.
        wire: Any = self._client.socket()
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    def _exchange(self, listens_first: bool) -> bool:
        """False once the link is over. paho's own loop would listen on a TCP port in order to wake itself."""
        client = self._client
        wire: Any = client.socket()
        if wire is None:
            return False
        may_read = self._events.has_room
        has_decrypted = may_read and isinstance(wire, ssl.SSLSocket) and wire.pending() > 0
        may_write = client.want_write() and not listens_first
        wait_s = 0 if has_decrypted else _TICK_S if may_read else _FULL_TICK_S
        with selectors.PollSelector() as selector:
            if not listens_first:
                selector.register(self._bell, selectors.EVENT_READ)
            if may_read or may_write:
                selector.register(wire, selectors.EVENT_READ * may_read | selectors.EVENT_WRITE * may_write)
            ready = {key.fileobj: events for key, events in selector.select(wait_s)}
        if self._bell in ready:
            self._bell.recv(4096)
        steps = [client.loop_read] if has_decrypted or ready.get(wire, 0) & selectors.EVENT_READ else []
        return all(
            step() == MQTTErrorCode.MQTT_ERR_SUCCESS for step in (*steps, client.loop_write, client.loop_misc)
        )

    def _ring(self, *_: Any) -> None:
        with suppress(OSError):
            self._bell_push.send(b"!", socket.MSG_DONTWAIT)

    def _release(self) -> None:
        for end in filter(None, (self._client.socket(), self._bell, self._bell_push)):
            end.close()

    def _on_log(self, _client: Client, _userdata: Any, level: int, text: str) -> None:
        """In TLS 1.3 a client certificate is refused after the handshake, and paho only logs that."""
        if level == MQTT_LOG_ERR:
            self._socket_error += text

    def _on_connect(
        self, client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, limits: Any
    ) -> None:
        if reason == "Unsupported protocol version":
            self.was_told_wrong_protocol = True
            return
        self.was_answered, self.may_want_other_protocol = True, False
        self.max_packet_bytes = getattr(limits, "MaximumPacketSize", math.inf)
        if reason.is_failure:
            self._fault = faults.of_refusal(str(reason), self._login.address)
        elif self._login.filters:
            self._deadline_s += KEEPALIVE_S
            client.subscribe([(topic_filter, 1) for topic_filter in self._login.filters])
        else:
            self._open()

    def _on_subscribe(
        self, _client: Client, _userdata: Any, _id: int, reasons: Any, _properties: Any
    ) -> None:
        if not self._was_opened:
            pairs = zip(self._login.filters, reasons, strict=False)
            self.refused_filters = [topic_filter for topic_filter, reason in pairs if reason.is_failure]
            self._open()

    def _open(self) -> None:
        if self._deadline_s > -math.inf:
            self._was_opened, self._deadline_s = True, math.inf
            self._events.put(LinkOpened(self))

    def _on_publish(
        self, _client: Client, _userdata: Any, message_id: int, reason: ReasonCode, _: Any
    ) -> None:
        self._events.put(Acknowledged(message_id, str(reason).lower() if reason.is_failure else None))

    def _on_message(self, client: Client, _userdata: Any, message: MQTTMessage) -> None:
        acknowledge = partial(client.ack, message.mid, message.qos)
        self._events.put(Received(message.topic, bytes(message.payload), bool(message.retain), acknowledge))

    def _on_disconnect(
        self, _client: Client, _userdata: Any, _flags: Any, reason: ReasonCode, _: Any
    ) -> None:
        if reason == "Session taken over":
            self._fault = faults.CLONE
        elif reason == "Keep alive timeout":
            self.abandon()
