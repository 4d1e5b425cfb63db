"""The history's file and its tables. Times are seconds since 1970."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.storage import write_private
from roomseer_edge.core.errors import InputError

FORMAT_VERSION = 1
_BUSY_S = 30
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
-- A stretch in which a room's state did not change. Nothing is known of the time between spans.
CREATE TABLE IF NOT EXISTS spans (
    device TEXT, start_s REAL, end_s REAL NOT NULL, occupancy TEXT NOT NULL, people INTEGER, activity TEXT,
    PRIMARY KEY (device, start_s)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS alerts (
    number INTEGER PRIMARY KEY AUTOINCREMENT, device TEXT NOT NULL, id TEXT NOT NULL, time_s REAL NOT NULL,
    received_s REAL NOT NULL, is_time_estimated INTEGER NOT NULL, payload TEXT NOT NULL, UNIQUE (device, id)
);
CREATE INDEX IF NOT EXISTS alerts_by_time ON alerts (time_s);
CREATE INDEX IF NOT EXISTS alerts_by_room ON alerts (device, time_s);
-- Apart from the alerts, which expire sooner.
CREATE TABLE IF NOT EXISTS verdicts (
    device TEXT, id TEXT, is_right INTEGER NOT NULL, label TEXT, given_s REAL NOT NULL,
    PRIMARY KEY (device, id)
) WITHOUT ROWID;
-- What the webhook has yet to take, and the devices that it has been told are silent.
CREATE TABLE IF NOT EXISTS notices (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, body TEXT NOT NULL, queued_s REAL NOT NULL
);
CREATE TABLE IF NOT EXISTS silences (device TEXT PRIMARY KEY) WITHOUT ROWID;
-- The broker keeps alerts for this id while the dashboard is down.
CREATE TABLE IF NOT EXISTS session AS SELECT 'roomseer-dashboard-' || lower(hex(randomblob(6))) AS client_id;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def history_file(site: Site) -> Path:
    return site.folder / "dashboard" / "history.sqlite"


@contextmanager
def open_history(site: Site) -> Iterator[sqlite3.Connection]:
    """For one thread. It is made if need be, and what is pending at the end is committed."""
    path = history_file(site)
    if not path.exists():
        write_private(path.with_name(".gitignore"), "*\n")
        path.touch(0o600)  # SQLite gives its journals the same mode
    with closing(sqlite3.connect(path, timeout=_BUSY_S)) as history:
        history.row_factory = sqlite3.Row
        try:
            version = history.execute("PRAGMA user_version").fetchone()[0]
        except sqlite3.DatabaseError as error:
            raise InputError(path, f"cannot be read ({error})", "Move it away to start a new one") from None
        if version > FORMAT_VERSION:
            raise InputError(path, "was written by a newer roomseer", "Upgrade this one")
        if version == 0:
            history.executescript(_SCHEMA)
        history.execute("PRAGMA secure_delete = ON")  # what has expired is really gone
        with history:
            yield history
