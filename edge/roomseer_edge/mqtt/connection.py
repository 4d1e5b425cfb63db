"""A connection to a broker that keeps itself up, and reports to the thread that polls it."""

import logging
import math
import queue
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from roomseer_edge.messages import OFFLINE
from roomseer_edge.mqtt.address import BrokerAddress

logger = logging.getLogger(__name__)

KEEPALIVE_S = 30
MAX_RECONNECT_DELAY_S = 30
FIRST_ANSWER_S = 2.0


class Owner(Protocol):
    def on_connected(self) -> None: ...

    def on_message(self, topic: str, payload: bytes, was_retained: bool) -> None: ...

    def on_answer(self, ticket: int, refusal: str | None) -> None:
        """The broker has taken, or refused, the message for which `publish` returned this ticket."""


class Connection:
    """paho's thread only queues what happens, so no fault of ours can kill it and nothing needs a lock."""

    def __init__(self, address: BrokerAddress, client_id: str, will_topic: str, owner: Owner) -> None:
        self._address = address
        self._client_id = client_id
        self._will_topic = will_topic
        self._owner = owner
        self.is_up = False
        self.fault: str | None = None
        """Why the connection is down, once an attempt has failed."""
        self._protocol_is_agreed = False
        self._answer_within_s = FIRST_ANSWER_S
        self._answer_due_s = math.inf
        self._open(MQTTProtocolVersion.MQTTv5)

    def publish(self, topic: str, payload: str, retain: bool) -> int:
        """If the link drops first, paho sends the message again when it is back."""
        return self._client.publish(topic, payload, qos=1, retain=retain).mid

    def subscribe(self, topic_filter: str) -> None:
        self._client.subscribe(topic_filter, qos=1)

    def poll(self, wait_s: float = 0.0) -> None:
        try:
            self._happenings.get(timeout=wait_s)()
            while True:
                self._happenings.get_nowait()()
        except queue.Empty:
            if time.monotonic() > self._answer_due_s:
                self._try_other_protocol()

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _open(self, protocol: MQTTProtocolVersion) -> None:
        # A new queue, so that what the previous client still reports is never read.
        happenings: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._happenings = happenings

        def queued(handler: Callable[..., None]) -> Callable[..., None]:
            return lambda _client, _userdata, *details: happenings.put(partial(handler, *details))

        client = self._client = Client(CallbackAPIVersion.VERSION2, self._client_id, protocol=protocol)
        client.on_connect = queued(self._on_connect)
        client.on_connect_fail = queued(partial(self._note_fault, "it cannot be reached" + self._tls_hint))
        client.on_socket_open = queued(self._on_socket_open)
        client.on_disconnect = queued(self._on_disconnect)
        client.on_publish = queued(self._on_publish)
        client.on_message = queued(self._on_message)
        client.will_set(self._will_topic, OFFLINE, qos=1, retain=True)
        client.reconnect_delay_set(1, MAX_RECONNECT_DELAY_S)
        if self._address.username:
            client.username_pw_set(self._address.username, self._address.password)
        if self._address.tls:
            client.tls_set()
        client.connect_async(self._address.host, self._address.port, KEEPALIVE_S)
        client.loop_start()

    @property
    def _tls_hint(self) -> str:
        return ", or its certificate is not trusted" if self._address.tls else ""

    def _on_socket_open(self, _socket: Any) -> None:
        if not self._protocol_is_agreed:
            self._answer_due_s = min(self._answer_due_s, time.monotonic() + self._answer_within_s)

    def _on_connect(self, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason == "Unsupported protocol version" and not self._protocol_is_agreed:
            return
        self._protocol_is_agreed, self._answer_due_s = True, math.inf
        if reason.is_failure:
            self._note_fault(f"it refused the connection: {str(reason).lower()}")
            return
        if self.fault:
            logger.warning("Broker %s: connected.", self._address)
        self.is_up, self.fault = True, None
        self._owner.on_connected()

    def _on_disconnect(self, _flags: Any, _reason: ReasonCode, _properties: Any) -> None:
        self.is_up = False
        if self._protocol_is_agreed and not self.fault:
            self._note_fault("the connection was lost")

    def _on_message(self, message: MQTTMessage) -> None:
        self._owner.on_message(message.topic, bytes(message.payload), message.retain)

    def _on_publish(self, ticket: int, reason: ReasonCode, _properties: Any) -> None:
        self._owner.on_answer(ticket, str(reason).lower() if reason.is_failure else None)

    def _try_other_protocol(self) -> None:
        """A 3.1.1 broker may refuse MQTT 5, hang up or keep silent. So may a slow one, hence the way back."""
        protocol = MQTTProtocolVersion.MQTTv311
        if self._client.protocol == protocol:
            protocol = MQTTProtocolVersion.MQTTv5
            self._answer_within_s = min(2 * self._answer_within_s, KEEPALIVE_S)
            self._note_fault("it does not answer as an MQTT broker")
        self._answer_due_s = math.inf
        self.close()
        self._open(protocol)

    def _note_fault(self, fault: str) -> None:
        if fault != self.fault:
            logger.warning("Broker %s: %s. Events and alerts wait in the outbox.", self._address, fault)
        self.fault = fault
