"""The thread that follows the broker: it keeps the overview current, and feeds the history."""

import json
import math
import queue
import secrets
import sqlite3
import threading
import time
from concurrent.futures import Future, wait
from contextlib import closing, suppress

from roomseer_deploy.dashboard.database import open_history
from roomseer_deploy.dashboard.notices import Notices
from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.dashboard.payloads import Reply
from roomseer_deploy.dashboard.recorder import Recorder
from roomseer_deploy.dashboard.room import UNSEEN
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.messages import (
    ALERTS,
    AVAILABILITY,
    HEALTH,
    MAX_COMMAND_BYTES,
    MUTE,
    ONLINE,
    REPLY,
    SET,
    STATE,
    UPDATES,
    Payload,
    topic_prefix,
)
from roomseer_edge.mqtt.connection import Connection, Received

REPLY_S = 8.0
_BATCH_S = 0.1
_FORGET_EVERY_S = 3600.0
_LIVE_TOPICS = (AVAILABILITY, STATE, HEALTH, f"{REPLY}/{MUTE}", *(f"{SET}/{name}" for name in UPDATES))


class Monitor:
    """Follows the site's broker, and passes its messages to the overview, the history and the notices.

    `run` is for one thread; any other may `send` and `ask`.
    """

    def __init__(self, site: Site, timing: Timing, has_webhook: bool) -> None:
        self.overview = Overview(site)
        self.is_ready = threading.Event()
        """The first attempt to reach the broker is over."""
        self._site, self._timing, self._has_webhook = site, timing, has_webhook
        self._operator, self._consumer = site.operator_addresses()[0], site.consumer_address()
        self._commands: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
        self._awaited: dict[tuple[str, str], Future[Reply]] = {}
        self._done_s: dict[str, float] = {}

    def send(self, device: str, name: str, fields: Payload) -> None:
        self._commands.put((f"{topic_prefix(self._site.name, device)}{SET}/{name}", json.dumps(fields)))

    def ask(self, device: str, name: str, fields: Payload) -> Reply | None:
        """None if the device does not answer."""
        key = device, secrets.token_hex(8)
        answer = self._awaited[key] = Future()
        self.send(device, name, {"id": key[1], **fields})
        try:
            wait([answer], REPLY_S)
            return answer.result() if answer.done() else None
        finally:
            self._awaited.pop(key, None)

    def run(self, stop: threading.Event) -> None:
        # Only alerts wait at the broker. Old states would crowd them out, and then pass for news.
        prefix = topic_prefix(self._site.name, "+")
        live_filters, alert_filters = [prefix + topic for topic in _LIVE_TOPICS], [prefix + ALERTS]
        with open_history(self._site) as history, closing(Connection(self._operator, live_filters)) as live:
            (client_id,) = history.execute("SELECT client_id FROM session").fetchone()
            alerts = Connection(self._consumer, alert_filters, client_id, is_quiet=True, is_persistent=True)
            with closing(alerts):
                self._follow(history, live, alerts, stop)

    def _follow(
        self, history: sqlite3.Connection, live: Connection, alerts: Connection, stop: threading.Event
    ) -> None:
        recorder = Recorder(history, self._timing)
        notices = Notices(history, self._site.name, self._timing.patience_s) if self._has_webhook else None
        with self.overview.lock:
            for room in self.overview.rooms.values():
                room.last_seen_s = recorder.last_recorded_s(room.name)
        while not stop.wait(_BATCH_S):
            for _ in range(self._commands.qsize()):
                live.publish(*self._commands.get())
            messages = [each for each in (*live.poll(), *alerts.poll()) if isinstance(each, Received)]
            with history:
                with self.overview.lock:
                    for message in messages:
                        self._take(message, recorder, notices)
                    self._review(live, alerts, recorder, notices)
                if self._is_due("forget", _FORGET_EVERY_S):
                    recorder.forget(time.time())
            for message in messages:
                message.acknowledge()
            if all(connection.is_up or connection.fault for connection in (live, alerts)):
                self.is_ready.set()
        recorder.extend_spans(self.overview.rooms.values())

    def _take(self, message: Received, recorder: Recorder, notices: Notices | None) -> None:
        _, _, device, topic = message.topic.split("/", 3)
        if topic.startswith(f"{REPLY}/"):
            with suppress(ValueError, KeyError):
                reply = Reply.model_validate_json(message.payload[: 4 * MAX_COMMAND_BYTES])
                self._awaited.pop((device, reply.id)).set_result(reply)
        elif raised := self.overview.take(message):
            room, alert = raised
            if (when := recorder.add_alert(room.name, alert, time.time())) and notices:
                notices.add_alert(room, alert, *when)

    def _review(
        self, live: Connection, alerts: Connection, recorder: Recorder, notices: Notices | None
    ) -> None:
        overview = self.overview
        fault = live.fault or alerts.fault
        overview.broker_fault = str(fault) if fault else None
        if self._is_due("reread", self._timing.reread_site_s):
            overview.reread_site()
        overview.update_statuses(live.is_up)
        rooms = overview.rooms.values()
        recorder.close_spans(rooms)
        if self._is_due("step", self._timing.step_s):
            recorder.extend_spans(room for room in rooms if room.status == ONLINE)
            if notices and self.is_ready.is_set():
                is_silent = {room.name: room.status != ONLINE for room in rooms if room.status != UNSEEN}
                notices.watch(live.is_up and alerts.is_up, is_silent, time.monotonic())

    def _is_due(self, chore: str, every_s: float) -> bool:
        if is_due := time.monotonic() >= self._done_s.get(chore, -math.inf) + every_s:
            self._done_s[chore] = time.monotonic()
        return is_due
