"""The history's file and its tables. Times are seconds since 1970."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.storage import write_private
from roomseer_edge.core.errors import InputError

FORMAT_VERSION = 2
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
-- The last alert that has been read from each device's journal, and the time before which none is wanted.
CREATE TABLE IF NOT EXISTS journals (device TEXT PRIMARY KEY, alert_id TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS beginning AS SELECT (julianday() - julianday('1970-01-01')) * 86400 AS time_s;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def history_file(site: Site) -> Path:
    return site.folder / "dashboard" / "history.sqlite"


@contextmanager
def open_history(site: Site) -> Iterator[sqlite3.Connection]:
    """What is pending at the end is committed."""
    with closing(connect_history(site)) as history, history:
        yield history


def connect_history(site: Site) -> sqlite3.Connection:
    """For one thread at a time. The history is made if need be, and an older one gains the new tables."""
    path = history_file(site)
    if not path.exists():
        write_private(path.with_name(".gitignore"), "*\n")
        path.touch(0o600)  # SQLite gives its journals the same mode
    try:
        return _connect(path)
    except sqlite3.OperationalError as error:
        # Readers share an index of the log, which a full disk has no room for. An empty log needs none.
        log = path.with_name(f"{path.name}-wal")
        with suppress(sqlite3.Error):
            if not (log.exists() and log.stat().st_size):
                return _connect(path, "?immutable=1")
        raise InputError(path, f"cannot be opened ({error})", "Free some space on its disk") from None
    except sqlite3.DatabaseError as error:
        raise InputError(path, f"cannot be read ({error})", "Move it away to start a new one") from None


def _connect(path: Path, options: str = "") -> sqlite3.Connection:
    with ExitStack() as on_failure:
        history = sqlite3.connect(path.as_uri() + options, timeout=_BUSY_S, uri=True, check_same_thread=False)
        on_failure.callback(history.close)
        history.row_factory = sqlite3.Row
        (version,) = history.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(path, "was written by a newer roomseer", "Upgrade this one")
        if version < FORMAT_VERSION:
            history.executescript(_SCHEMA)
        history.execute("PRAGMA secure_delete = ON")  # what has expired is really gone
        on_failure.pop_all()
        return history
