"""A broker on loopback for the length of the demo, and a subscriber to it."""

import asyncio
import json
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from amqtt.broker import Broker
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.messages import AVAILABILITY, OFFLINE
from roomseer_edge.device.sender import Show

_PATIENCE_S = 10


@contextmanager
def embedded_broker() -> Iterator[BrokerAddress]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = BrokerAddress(*probe.getsockname())
    # amqtt speaks only MQTT 3.1.1, and logs the device's first try at MQTT 5 as an error.
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": str(address)}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
    }
    started, done = threading.Event(), threading.Event()

    async def serve() -> None:
        broker = Broker(settings)
        await broker.start()
        started.set()
        await asyncio.to_thread(done.wait)
        await broker.shutdown()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    try:
        if not started.wait(_PATIENCE_S):
            raise TimeoutError("the built-in broker did not start")
        yield address
    finally:
        done.set()
        thread.join(_PATIENCE_S)


@contextmanager
def subscriber(address: BrokerAddress, show: Show) -> Iterator[None]:
    """Show every message, until the device has gone offline."""
    subscribed, offline = threading.Event(), threading.Event()

    def on_message(_client: Client, _userdata: Any, message: MQTTMessage) -> None:
        text = message.payload.decode()
        show(message.topic, text if message.topic.endswith(AVAILABILITY) else json.loads(text))
        if text == OFFLINE:
            offline.set()

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = on_message
    client.on_subscribe = lambda *_: subscribed.set()
    client.connect(address.host, address.port)
    client.subscribe("roomseer/#", qos=1)
    client.loop_start()
    try:
        subscribed.wait(_PATIENCE_S)
        yield
        offline.wait(_PATIENCE_S)
    finally:
        client.disconnect()
        client.loop_stop()
