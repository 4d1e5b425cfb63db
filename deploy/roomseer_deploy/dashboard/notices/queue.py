"""The notices that the webhook has yet to take."""

import time
from collections import deque
from typing import NamedTuple

from roomseer_deploy.history.writer import HistoryWriter


class Notice(NamedTuple):
    """One message for the webhook."""

    key: str
    body: str
    queued_s: float


class NoticeQueue:
    """Oldest first. They are in memory and the history has their copy, so a full disk holds none up."""

    def __init__(self, history: HistoryWriter, keep_s: float) -> None:
        self._history, self._keep_s = history, keep_s
        rows = history.read("SELECT key, body, queued_s FROM notices ORDER BY number")
        self._notices = deque(map(Notice._make, rows))

    def __len__(self) -> int:
        return len(self._notices)

    def add(self, notice: Notice) -> None:
        """Call it inside a batch."""
        self._notices.append(notice)
        self._history.write("INSERT INTO notices (key, body, queued_s) VALUES (?, ?, ?)", *notice)

    def first(self) -> Notice | None:
        with self._history.batch():  # so not before its alert is recorded, or a crash would post it twice
            while self._notices and self._notices[0].queued_s < time.time() - self._keep_s:
                self._notices.popleft()
            return self._notices[0] if self._notices else None

    def later(self, turn: int) -> Notice | None:
        """One of those behind the first, each in its turn."""
        with self._history.batch():
            return self._notices[1 + turn % (len(self) - 1)] if len(self) > 1 else None

    def remove(self, notice: Notice) -> None:
        with self._history.batch():
            self._notices.remove(notice)
            self._history.write("DELETE FROM notices WHERE key = ?", notice.key)
