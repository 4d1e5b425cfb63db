"""Feed a board from a broker, and show it."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import closing

from rich.live import Live
from rich.text import Text

from roomseer_cli.display import print_json_line
from roomseer_cli.watch import views
from roomseer_deploy.fleet.board import DeviceMessage, StatusBoard
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import (
    ALERTS,
    AVAILABILITY,
    EVENTS,
    HEALTH,
    LIVE,
    ONLINE,
    REPORT,
    SET,
    STATE,
    topic_prefix,
)
from roomseer_edge.mqtt.connection import Answer, Connected, Connection, PublishOutcome, Received

REFRESH_S = 0.25
ASK_FOR_LIVE_EVERY_S = 20.0
_TOPICS = (STATE, HEALTH, AVAILABILITY, ALERTS, f"{EVENTS}/+")


def follow(address: BrokerAddress, site: str, device: str, jsonl: bool) -> None:
    """`site` and `device` may be `+`, for all."""
    filters = [topic_prefix(site, device) + topic for topic in _TOPICS]
    with closing(Connection(address, filters, is_quiet=True)) as connection:
        connection.wait_for_first_attempt()
        if fault := connection.fault:
            raise InputError(f"Broker {address}", fault.cause, fault.remedy)
        session = _Session(connection)
        if sys.stdout.isatty() and not jsonl:
            _show_screen(session)
        else:
            connection.is_quiet = False
            _print_lines(session, jsonl)


class _Session:
    def __init__(self, connection: Connection) -> None:
        self.board = StatusBoard()
        self._connection = connection
        self._asked_s = -math.inf
        self._is_refused = False

    @property
    def heading(self) -> Text:
        title = f"Broker {self._connection.address}"
        if not self._connection.is_up:
            return Text(f"{title}: {self._connection.fault or 'connecting'}", "bold red")
        if self.board.malformed:
            title += f" · {self.board.malformed} malformed messages ignored"
        if self._is_refused:
            title += " · it refuses commands, so states come within 30 s and scores once a minute"
        return Text(title, "dim")

    def news(self) -> Iterator[DeviceMessage]:
        """All that comes within one refresh."""
        end_s = time.monotonic() + REFRESH_S
        while (left_s := end_s - time.monotonic()) > 0:
            for event in self._connection.poll(left_s):
                if isinstance(event, Answer):
                    self._is_refused = event.outcome is PublishOutcome.REFUSED
                elif isinstance(event, Connected):
                    self.board.note_new_connection()
                    self._asked_s = -math.inf
                elif news := self._take(event):
                    yield news
        yield from self.board.changes(time.monotonic())
        if len(self.board.devices) == 1:
            self._ask_for_live_scores()
        else:
            for name in self.board.names_to_ask(time.monotonic()):
                self._ask(name, REPORT)

    def _take(self, message: Received) -> DeviceMessage | None:
        return self.board.take(message.topic, message.payload, message.was_retained, time.monotonic())

    def _ask_for_live_scores(self) -> None:
        ((name, device),) = self.board.devices.items()
        if device.status != ONLINE:
            self._asked_s = -math.inf
        elif time.monotonic() > self._asked_s + ASK_FOR_LIVE_EVERY_S:
            self._asked_s = time.monotonic()
            self._ask(name, LIVE)

    def _ask(self, name: str, command: str) -> None:
        self._connection.publish(f"{topic_prefix(*name.split('/'))}{SET}/{command}", "{}")


def _show_screen(session: _Session) -> None:
    with Live(auto_refresh=False) as live:
        while True:
            list(session.news())
            live.update(views.screen(session.board, session.heading), refresh=True)


def _print_lines(session: _Session, jsonl: bool) -> None:
    printed_rules = None
    while True:
        for news in session.news():
            if jsonl:
                print_json_line(topic_prefix(*news.device.split("/")) + news.topic, news.payload)
            else:
                rules = session.board.devices[news.device].latest[HEALTH].get("rules")
                with_rules, printed_rules = len(session.board.devices) == 1 and rules != printed_rules, rules
                print(views.line(news, with_rules), flush=True)
