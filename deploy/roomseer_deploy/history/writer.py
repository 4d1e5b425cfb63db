"""The running dashboard's way into its history, which a full disk cannot stop."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product

from roomseer_deploy.history.database import HEADROOM_PAGES, connect_history
from roomseer_deploy.history.forgetting import erase_records, forgetting_times_s, remembered_from_s
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.headroom import reserve_headroom

logger = logging.getLogger(__name__)

MAX_WAITING = 100_000
"""Beyond so many statements, the expendable ones are dropped."""
_UNWRITABLE = (
    "The history cannot be written. Alerts are still sent on, and are recorded when it can be. "
    "Free some space on its disk."
)


class HistoryWriter:
    """Writes the history in batches, which wait in memory for as long as its disk refuses them.

    Any thread may use it, inside a `batch`. If another program has forgotten a room, the next batch erases
    the room again, along with what it has just written from memory, and tells the listeners.
    """

    def __init__(self, site: Site, retry_s: float) -> None:
        self.fault: str | None = None
        """What to tell the user, if the disk refused the last batch."""
        self._site, self._retry_s = site, retry_s
        self._history = connect_history(site)
        self._forgotten_s = forgetting_times_s(self._history)
        self._listeners: list[Callable[[str], object]] = []
        self._waiting: list[tuple[str, tuple[object, ...]]] = []
        self._retry_at_s = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """What is written inside reaches the disk together, or not at all."""
        with self._lock:
            yield
            if time.monotonic() >= self._retry_at_s:
                self._commit()

    def on_forgetting(self, listener: Callable[[str], object]) -> None:
        """For whatever holds a room's records in memory. It is called with the room's name, in a batch."""
        self._listeners.append(listener)

    def remembered_from_s(self, device: str) -> float:
        return remembered_from_s(self._forgotten_s, device)

    def read(self, query: str, *values: object) -> list[sqlite3.Row]:
        """It does not see what still waits."""
        return self._history.execute(query, values).fetchall()

    def write(self, statement: str, *values: object, is_expendable: bool = False) -> None:
        if not is_expendable or len(self._waiting) < MAX_WAITING:
            self._waiting.append((statement, values))

    def reserve_room(self) -> None:
        reserve_headroom(self._history, HEADROOM_PAGES)

    def close(self) -> None:
        self._commit()
        self._history.close()

    def _commit(self) -> None:
        try:
            if not self._waiting and forgetting_times_s(self._history) == self._forgotten_s:
                return
            if self.fault:  # it may have been opened for reading alone
                failed, self._history = self._history, connect_history(self._site)
                failed.close()
            forgotten_s = self._write_waiting()
        except (sqlite3.OperationalError, InputError) as error:
            if not self.fault:
                logger.warning("%s (%s)", _UNWRITABLE, error)
            self.fault = _UNWRITABLE
            self._retry_at_s = time.monotonic() + self._retry_s
        else:
            if self.fault:
                logger.warning("The history can be written again.")
            self._waiting, self.fault = [], None
            self._forgotten_s = self._forgotten_s | forgotten_s
            for listener, device in product(self._listeners, forgotten_s):
                listener(device)

    def _write_waiting(self) -> dict[str, float]:
        """Returns the rooms that are newly forgotten. Under the lock, none can be while this writes."""
        with self._history as history:
            history.execute("BEGIN IMMEDIATE")
            for statement, values in self._waiting:
                history.execute(statement, values)
            forgotten_s = dict(forgetting_times_s(history).items() - self._forgotten_s.items())
            for device in forgotten_s:
                erase_records(history, device)
        return forgotten_s
