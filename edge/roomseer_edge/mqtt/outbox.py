"""Events and alerts wait on disk until the broker has acknowledged them."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

from roomseer_edge.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Letter:
    number: int
    topic: str
    payload: str


class Outbox:
    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "outbox.sqlite"
        try:
            state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(self.path, isolation_level=None, timeout=1)
            # Two runs would send each other's messages twice. The first write takes the lock for good.
            self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if self._database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise InputError(
                    self.path, "was written by a newer roomseer", "Upgrade, or give another --state-dir"
                )
            self._database.executescript(f"""
                CREATE TABLE IF NOT EXISTS letters (
                    number INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, payload TEXT NOT NULL
                );
                PRAGMA user_version = {FORMAT_VERSION};
            """)
        except (OSError, sqlite3.Error) as error:
            if "locked" in str(error):
                raise InputError(
                    self.path, "is in use by another run", "Stop it, or give another --device"
                ) from error
            raise InputError(
                self.path, f"cannot open the outbox ({error})", "Give another --state-dir"
            ) from error

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM letters").fetchone()[0])

    def add(self, topic: str, payload: str) -> None:
        self._database.execute("INSERT INTO letters (topic, payload) VALUES (?, ?)", (topic, payload))

    def after(self, number: int, limit: int) -> list[Letter]:
        """The oldest letters beyond a number."""
        query = "SELECT number, topic, payload FROM letters WHERE number > ? ORDER BY number LIMIT ?"
        return [Letter(*row) for row in self._database.execute(query, (number, limit))]

    def remove(self, number: int) -> None:
        self._database.execute("DELETE FROM letters WHERE number = ?", (number,))

    def close(self) -> None:
        self._database.close()
