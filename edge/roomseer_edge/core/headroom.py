"""Room that an SQLite database takes in advance, so that it can still write when its disk has filled."""

import sqlite3
from contextlib import suppress

LOG_PAGES = 256
_CHECKPOINT_PAGES = LOG_PAGES // 2


def reserve_headroom(database: sqlite3.Connection, pages: int = LOG_PAGES) -> None:
    """Leave so many free pages in the file, and grow its write-ahead log to match.

    SQLite reuses both and gives neither back, although it deletes the log with the last connection. Where the
    disk has no room even now, the database goes without.
    """
    (page_bytes,) = database.execute("PRAGMA page_size").fetchone()
    database.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
    with suppress(sqlite3.OperationalError):
        with database:
            database.execute("CREATE TABLE IF NOT EXISTS ballast (zeros BLOB)")
            database.execute("INSERT INTO ballast VALUES (zeroblob(?))", (pages * page_bytes,))
        with database:
            database.execute("DELETE FROM ballast")
        database.execute("PRAGMA wal_checkpoint")
