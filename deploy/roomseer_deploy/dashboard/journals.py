"""Reads each device's journal, so that the dashboard gets every alert whatever became of the broker."""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from roomseer_deploy.dashboard.payloads import JournalPage
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_edge.core.messages import ONLINE, Payload

ASK_AGAIN_S = 5.0


@dataclass(frozen=True)
class _Question:
    id: str
    asked_s: float


class JournalReader:
    """Remembers how far each journal has been read, and asks for more when a device's health names more.

    That place is written in the same batch as the alerts, so a crash can only make it read some again.
    """

    def __init__(self, writer: HistoryWriter) -> None:
        self._writer = writer
        self._read_to: dict[str, str | None] = dict(map(tuple, writer.read("SELECT * FROM journals")))
        self._questions: dict[str, _Question] = {}
        writer.on_forgetting(self._forget_room)

    def questions(
        self, rooms: Iterable[Room], within_s: Callable[[str], float], now_s: float
    ) -> Iterator[tuple[str, Payload]]:
        """The commands that are due, by device. A journal that lacks the place looks back by `within_s`."""
        for room in rooms:
            read_to, last = self._read_to.get(room.name), self._questions.get(room.name)
            is_behind = room.status == ONLINE and room.health.last_alert not in (None, read_to)
            if is_behind and not (last and now_s < last.asked_s + ASK_AGAIN_S):
                question = self._questions[room.name] = _Question(secrets.token_hex(8), now_s)
                yield room.name, {"id": question.id, "after": read_to, "or_within_s": within_s(room.name)}

    def take(self, device: str, reply: bytes) -> list[bytes]:
        """The alerts in a reply, as they would have come on `alerts`."""
        try:
            page = JournalPage.model_validate_json(reply)
        except ValueError:
            return []
        if device not in self._questions or page.id != self._questions[device].id:
            return []
        if page.last != self._read_to.get(device):
            del self._questions[device]  # the next page need not wait
            self._read_to[device] = page.last
            self._writer.write("INSERT OR REPLACE INTO journals VALUES (?, ?)", device, page.last)
        return [json.dumps(alert).encode() for alert in page.alerts]

    def _forget_room(self, device: str) -> None:
        """The alerts that follow the place may be forgotten ones, and so may those of an awaited reply."""
        self._read_to.pop(device, None)
        self._questions.pop(device, None)
