"""The notices that a route has yet to take."""

import json
from collections import deque
from collections.abc import Iterator

from roomseer_deploy.dashboard.notices.notice import Notice
from roomseer_deploy.history.writer import HistoryWriter


class NoticeQueue:
    """One route's waiting notices, oldest first.

    They are in memory and the history has their copy, so a full disk holds none up.
    Use it inside a batch. Then no notice is sent before its alert is recorded, which a crash would repeat.
    """

    def __init__(self, history: HistoryWriter, route: str) -> None:
        self._history, self._route = history, route
        query = "SELECT text, dated, about, queued_s FROM notices WHERE route = ? ORDER BY number"
        self._notices = deque(
            Notice(text, when, json.loads(about), queued_s)
            for text, when, about, queued_s in history.read(query, route)
        )
        history.on_forgetting(self._forget_room)

    def __len__(self) -> int:
        return len(self._notices)

    def __iter__(self) -> Iterator[Notice]:
        """Over a copy, so it needs no batch."""
        return iter(self._notices.copy())

    def add(self, notice: Notice) -> None:
        self._notices.append(notice)
        self._history.write(
            "INSERT INTO notices (route, key, device, text, dated, about, queued_s)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            *(self._route, notice.key, notice.device),
            *(notice.text, notice.when, json.dumps(notice.about), notice.queued_s),
        )

    def first(self) -> Notice | None:
        return self._notices[0] if self._notices else None

    def later(self, turn: int) -> Notice | None:
        """One of those behind the first, each in its turn."""
        return self._notices[1 + turn % (len(self) - 1)] if len(self) > 1 else None

    def remove(self, notice: Notice) -> bool:
        """False if it has gone already: it may have expired, or been forgotten, while it was being sent."""
        if is_here := notice in self._notices:
            self._notices.remove(notice)
            self._history.write("DELETE FROM notices WHERE route = ? AND key = ?", self._route, notice.key)
        return is_here

    def _forget_room(self, device: str) -> None:
        self._notices = deque(notice for notice in self._notices if notice.device != device)
