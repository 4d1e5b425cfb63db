"""The running dashboard's way into its history, which a full disk cannot stop."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from roomseer_deploy.history.database import connect_history
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.headroom import reserve_headroom

logger = logging.getLogger(__name__)

MAX_WAITING = 100_000
"""Beyond so many statements, the expendable ones are dropped."""
HEADROOM_PAGES = 512
_UNWRITABLE = (
    "The history cannot be written. Alerts are still sent on, and are recorded when it can be. "
    "Free some space on its disk."
)


class HistoryWriter:
    """Writes the history in batches, which wait in memory for as long as its disk refuses them.

    Any thread may use it, inside a `batch`.
    """

    def __init__(self, site: Site, retry_s: float) -> None:
        self.fault: str | None = None
        """What to tell the user, if the disk refused the last batch."""
        self._site, self._retry_s = site, retry_s
        self._history = connect_history(site)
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
        if not self._waiting:
            return
        try:
            if self.fault:  # it may have been opened for reading alone
                failed, self._history = self._history, connect_history(self._site)
                failed.close()
            with self._history:
                for statement, values in self._waiting:
                    self._history.execute(statement, values)
        except (sqlite3.OperationalError, InputError) as error:
            if not self.fault:
                logger.warning("%s (%s)", _UNWRITABLE, error)
            self.fault = _UNWRITABLE
            self._retry_at_s = time.monotonic() + self._retry_s
        else:
            if self.fault:
                logger.warning("The history can be written again.")
            self._waiting, self.fault = [], None
