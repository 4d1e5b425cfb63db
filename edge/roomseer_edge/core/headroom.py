"""Room that an SQLite database takes in advance, so that it can still write when its disk has filled."""

import shutil
import sqlite3
from contextlib import suppress

LOG_PAGES = 256
_CHECKPOINT_PAGES = LOG_PAGES // 2


def reserve_headroom(database: sqlite3.Connection, pages: int = LOG_PAGES) -> None:
    """Leave so many free pages in the file, and grow its write-ahead log to match.

    SQLite reuses both and gives neither back, although it deletes the log with the last connection. Where the
    disk is short of room even now, the database goes without.
    """
    (page_bytes,) = database.execute("PRAGMA page_size").fetchone()
    _, _, path = database.execute("PRAGMA database_list").fetchone()
    database.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
    if shutil.disk_usage(path).free < 3 * pages * page_bytes:
        return  # a log that cannot be moved into the file would fill the disk for good
    with suppress(sqlite3.OperationalError):
        with database:
            database.execute("CREATE TABLE IF NOT EXISTS ballast (zeros BLOB)")
            database.execute("INSERT INTO ballast VALUES (zeroblob(?))", (pages * page_bytes,))
        with database:
            database.execute("DELETE FROM ballast")
        database.execute("PRAGMA wal_checkpoint")
