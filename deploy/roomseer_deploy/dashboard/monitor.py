"""The thread that follows the broker: it keeps the overview current, and feeds the history."""

import json
import math
import queue
import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing, suppress

from roomseer_deploy.dashboard.journals import JournalReader
from roomseer_deploy.dashboard.notices.notifier import Notifier
from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.dashboard.payloads import Reply
from roomseer_deploy.dashboard.recorder import Recorder
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.fleet.safekeeping import KEPT
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.messages import (
    ALERTS,
    AVAILABILITY,
    HEALTH,
    JOURNAL,
    MAX_COMMAND_BYTES,
    MUTE,
    PAUSE,
    REPLY,
    REPORT,
    SET,
    STATE,
    Payload,
    topic_prefix,
)
from roomseer_edge.mqtt.connection import Connected, Connection, Received

REPLY_S = 8.0
_BATCH_S = 0.1
_REREAD_EVERY_S = 0.5
_TIDY_EVERY_S = 3600.0
_LIVE_TOPICS = (
    AVAILABILITY,
    STATE,
    HEALTH,
    *(f"{REPLY}/{name}" for name in (MUTE, PAUSE, JOURNAL)),
    *(f"{SET}/{name}" for name in KEPT),
)


class Monitor:
    """Follows the site's broker, and passes its messages to the overview, the history and the notices.

    `run` is for one thread; any other may publish commands and await their replies.
    """

    def __init__(
        self,
        site: Site,
        timing: Timing,
        history: HistoryWriter,
        notifier: Notifier,
        on_retained_change: Callable[[], None],
    ) -> None:
        self.overview, self.history = Overview(site), history
        self.is_ready = threading.Event()
        """The first attempt to reach the broker is over."""
        self._site, self._timing, self._on_retained_change = site, timing, on_retained_change
        self._recorder, self._journals = Recorder(history, timing), JournalReader(history)
        self._notifier = notifier
        ((self._client_id,),) = history.read("SELECT client_id FROM session")
        for room in self.overview.rooms.values():
            room.last_seen_s = self._recorder.last_recorded_s(room.name)
        self._operator, self._consumer = site.operator_addresses()[0], site.consumer_address()
        self._commands: queue.SimpleQueue[tuple[str, str | bytes]] = queue.SimpleQueue()
        self._awaited: dict[tuple[str, str], Future[Reply]] = {}
        self._done_s: dict[str, float] = {}

    def publish(self, topic: str, payload: str | bytes) -> None:
        """Not retained."""
        self._commands.put((topic, payload))

    def send(self, device: str, name: str, fields: Payload) -> None:
        self.publish(f"{topic_prefix(self._site.name, device)}{SET}/{name}", json.dumps(fields))

    def ask(self, device: str, name: str, fields: Payload) -> Reply | None:
        return self.await_reply(device, lambda its_id: self.send(device, name, {"id": its_id, **fields}))

    def await_reply(self, device: str, send: Callable[[str], None]) -> Reply | None:
        """`send` gives the device a command with the id that it is passed. None if no answer comes."""
        key = device, secrets.token_hex(8)
        answer = self._awaited[key] = Future()
        try:
            send(key[1])
            wait([answer], REPLY_S)
            return answer.result() if answer.done() else None
        finally:
            self._awaited.pop(key, None)

    def run(self, stop: threading.Event) -> None:
        # Only alerts wait at the broker. Old states would crowd them out, and then pass for news.
        prefix = topic_prefix(self._site.name, "+")
        live_filters, alert_filters = [prefix + topic for topic in _LIVE_TOPICS], [prefix + ALERTS]
        with (
            closing(Connection(self._operator, [*live_filters, *self.overview.pushes.topic_filters])) as live,
            closing(
                Connection(self._consumer, alert_filters, self._client_id, is_quiet=True, is_persistent=True)
            ) as alerts,
        ):
            while not stop.wait(_BATCH_S):
                self._step(live, alerts)
        with self.history.batch():
            self._recorder.record(self.overview.rooms.values(), math.inf)

    def _step(self, live: Connection, alerts: Connection) -> None:
        for _ in range(self._commands.qsize()):
            live.publish(*self._commands.get())
        alert_events, live_events = alerts.poll(), live.poll()
        messages = [each for each in (*alert_events, *live_events) if isinstance(each, Received)]
        if Connected() in (*alert_events, *live_events):
            self._on_retained_change()
        with self.history.batch():
            with self.overview.lock:
                if self._is_due("reread", _REREAD_EVERY_S):
                    self.overview.reread_site()
                for event in (*(each for each in alert_events if each != Connected()), *live_events):
                    if isinstance(event, Received):
                        self._take(event)
                        if self._is_live_pause(event):
                            live.subscribe(event.topic)  # only this shows whether the broker retained it
                    elif isinstance(event, Connected):
                        self.overview.note_new_connection()
                self._review(live, alerts)
            if self._is_due("tidy", _TIDY_EVERY_S):
                self._recorder.expire(time.time())
                self.history.reserve_room()
        for message in messages:  # even if the disk refused them: the devices' journals still have them
            message.acknowledge()
        if all(connection.is_up or connection.fault for connection in (live, alerts)):
            self.is_ready.set()

    def _take(self, message: Received) -> None:
        if self.overview.pushes.take(message):
            return
        _, _, device, topic = message.topic.split("/", 3)
        if topic.startswith(f"{SET}/"):
            self._on_retained_change()
        if topic == f"{REPLY}/{JOURNAL}":
            for payload in self._journals.take(device, message.payload):
                self._take(Received(topic_prefix(self._site.name, device) + ALERTS, payload, False))
        elif topic.startswith(f"{REPLY}/"):
            with suppress(ValueError, KeyError):
                reply = Reply.model_validate_json(message.payload[: 4 * MAX_COMMAND_BYTES])
                self._awaited.pop((device, reply.id)).set_result(reply)
        elif raised := self.overview.take(message):
            room, alert = raised
            if when := self._recorder.add_alert(room.name, alert, time.time(), room.clock_skew_s):
                self._notifier.add_alert(room, alert, *when)

    def _is_live_pause(self, message: Received) -> bool:
        _, _, device, topic = message.topic.split("/", 3)
        return topic == f"{SET}/{PAUSE}" and not message.was_retained and device in self.overview.rooms

    def _review(self, live: Connection, alerts: Connection) -> None:
        overview, recorder = self.overview, self._recorder
        fault = live.fault or alerts.fault
        overview.broker_fault = str(fault) if fault else None
        overview.update_statuses(live.is_up)
        for device in overview.names_to_ask():
            self.send(device, REPORT, {})
        rooms = overview.rooms.values()
        recorder.record(rooms, time.time())
        for device, question in self._journals.questions(rooms, recorder.memory_s, time.monotonic()):
            self.send(device, JOURNAL, question)
        if self._is_due("step", self._timing.step_s) and self.is_ready.is_set():
            self._notifier.watch(live.is_up and alerts.is_up, rooms, time.monotonic())

    def _is_due(self, chore: str, every_s: float) -> bool:
        if is_due := time.monotonic() >= self._done_s.get(chore, -math.inf) + every_s:
            self._done_s[chore] = time.monotonic()
        return is_due
