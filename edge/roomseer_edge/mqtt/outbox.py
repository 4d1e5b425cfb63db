"""Events and alerts wait on disk until the broker has acknowledged them."""

import logging
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from roomseer_edge.errors import InputError

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
MAX_LETTERS = 20_000
"""About 10 MB: weeks of a busy room."""
RETRY_DISK_S = 60.0

_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS letters (
        number INTEGER PRIMARY KEY, is_alert INTEGER NOT NULL, topic TEXT NOT NULL, payload TEXT NOT NULL
    );
    CREATE TABLE IF NOT EXISTS tally AS SELECT 0 AS dropped;
    PRAGMA user_version = {FORMAT_VERSION};
"""
_DROP_OVERFLOW = """
    DELETE FROM letters WHERE number IN (
        SELECT number FROM letters ORDER BY is_alert, number LIMIT max((SELECT count(*) FROM letters) - ?, 0)
    )
"""
Result = TypeVar("Result")


@dataclass(frozen=True)
class Letter:
    number: int
    topic: str
    payload: str


class Outbox:
    """When it is full the oldest event goes, and an alert only if no event is left.

    On a full or failing disk it carries on in memory, until the disk takes writes again.
    """

    def __init__(self, state_dir: Path, max_letters: int = MAX_LETTERS) -> None:
        self.path = state_dir / "outbox.sqlite"
        self._max_letters = max_letters
        self._database = self._disk = _open(self.path)
        self._retry_disk_at_s = 0.0
        self._last_number = self._scalar("SELECT coalesce(max(number), 0) FROM letters")

    def __len__(self) -> int:
        return self._scalar("SELECT count(*) FROM letters")

    @property
    def dropped(self) -> int:
        """How many letters it has ever had no room for."""
        return self._scalar("SELECT dropped FROM tally")

    @property
    def is_on_disk(self) -> bool:
        return self._database is self._disk

    def add(self, topic: str, payload: str, is_alert: bool) -> None:
        self._last_number += 1

        def insert(database: sqlite3.Connection) -> None:
            database.execute(
                "INSERT INTO letters VALUES (?, ?, ?, ?)", (self._last_number, is_alert, topic, payload)
            )
            if overflow := database.execute(_DROP_OVERFLOW, (self._max_letters,)).rowcount:
                database.execute("UPDATE tally SET dropped = dropped + ?", (overflow,))

        self._transact(insert)

    def after(self, number: int, limit: int) -> list[Letter]:
        """The oldest letters beyond a number."""
        query = "SELECT number, topic, payload FROM letters WHERE number > ? ORDER BY number LIMIT ?"
        return self._transact(
            lambda database: [Letter(*row) for row in database.execute(query, (number, limit))]
        )

    def remove(self, number: int) -> None:
        self._transact(lambda database: database.execute("DELETE FROM letters WHERE number = ?", (number,)))

    def close(self) -> None:
        self._return_to_disk()
        if waiting := len(self):
            fate = f"wait in {self.path} for the next run" if self.is_on_disk else "could not all be saved"
            logger.warning("%d undelivered messages %s.", waiting, fate)
        self._database.close()
        self._disk.close()

    def _scalar(self, query: str) -> int:
        return int(self._transact(lambda database: database.execute(query).fetchone()[0]))

    def _transact(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        if time.monotonic() > self._retry_disk_at_s:
            self._return_to_disk()
        try:
            with self._database:
                return work(self._database)
        except sqlite3.DatabaseError as error:
            logger.warning("%s: %s. Messages wait in memory until it can be written.", self.path, error)
            self._move_to_memory()
            with self._database:
                return work(self._database)

    def _move_to_memory(self) -> None:
        self._database = sqlite3.connect(":memory:")
        self._database.executescript(_SCHEMA)
        self._retry_disk_at_s = time.monotonic() + RETRY_DISK_S
        _copy_rows(self._disk, self._database)

    def _return_to_disk(self) -> None:
        if not self.is_on_disk:
            self._retry_disk_at_s = time.monotonic() + RETRY_DISK_S
            with suppress(sqlite3.DatabaseError):
                self._database.backup(self._disk)
                self._database.close()
                self._database = self._disk


def _open(path: Path) -> sqlite3.Connection:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            return _connect(path)
        except sqlite3.OperationalError:  # locked or out of reach, which is no sign of damage
            raise
        except sqlite3.DatabaseError:
            return _start_again(path)
    except (OSError, sqlite3.Error) as error:
        if "locked" in str(error):
            raise InputError(path, "is in use by another run", "Stop it, or give another --device") from error
        raise InputError(path, f"cannot open the outbox ({error})", "Give another --state-dir") from error


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=1)
    try:
        # Two runs would send each other's messages twice, so the lock is taken for good.
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise InputError(path, "was written by a newer roomseer", "Upgrade, or give another --state-dir")
        if database.execute("PRAGMA quick_check").fetchone()[0] != "ok":
            raise sqlite3.DatabaseError("it is damaged")
        if not version:  # an outbox that exists needs no write, and so opens on a full disk
            database.executescript(_SCHEMA)
    except (sqlite3.Error, InputError):
        database.close()
        raise
    return database


def _start_again(path: Path) -> sqlite3.Connection:
    """Set a damaged outbox aside, and keep what can still be read of it."""
    aside = path.replace(path.with_name(f"outbox-damaged-{int(time.time())}.sqlite"))
    database = _connect(path)
    with closing(sqlite3.connect(aside)) as damaged:
        saved = _copy_rows(damaged, database)
    logger.warning("%s was damaged, and is now %s. %d of its messages were saved.", path, aside.name, saved)
    return database


def _copy_rows(source: sqlite3.Connection, target: sqlite3.Connection) -> int:
    """As many as can be read. Returns the number of letters copied."""
    with target, suppress(sqlite3.DatabaseError):
        target.executemany("INSERT INTO letters VALUES (?, ?, ?, ?)", source.execute("SELECT * FROM letters"))
        target.execute("UPDATE tally SET dropped = ?", source.execute("SELECT dropped FROM tally").fetchone())
    return int(target.execute("SELECT count(*) FROM letters").fetchone()[0])
