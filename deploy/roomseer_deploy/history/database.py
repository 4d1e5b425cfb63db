"""The history's file, whose times are seconds since 1970. `schema/N/` brings it to version N."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.storage import keep_out_of_git
from roomseer_edge.core.errors import InputError

FORMAT_VERSION = 3
HEADROOM_PAGES = 512
_BUSY_S = 30
_SCHEMA_FOLDER = Path(__file__).with_name("schema")


def history_file(site: Site) -> Path:
    return site.dashboard_folder / "history.sqlite"


def lock_file(site: Site) -> Path:
    """A running dashboard holds it."""
    return site.dashboard_folder / "lock"


@contextmanager
def open_history(site: Site) -> Iterator[sqlite3.Connection]:
    """What is pending at the end is committed."""
    with closing(connect_history(site)) as history, history:
        yield history


def connect_history(site: Site) -> sqlite3.Connection:
    """For one thread at a time. The history is made if need be, and an older one gains the new tables."""
    path = history_file(site)
    if not path.exists():
        keep_out_of_git(path.parent)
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
        version = _version(history)
        if version > FORMAT_VERSION:
            raise InputError(path, "was written by a newer roomseer", "Upgrade this one")
        if version < FORMAT_VERSION:
            _add_tables(history)
        history.execute("PRAGMA secure_delete = ON")  # what has expired is really gone
        on_failure.pop_all()
        return history


def _add_tables(history: sqlite3.Connection) -> None:
    """Once, even if two programs open the history together. `executescript` would give up the lock."""
    history.execute("PRAGMA journal_mode = WAL")
    with history:
        history.execute("BEGIN IMMEDIATE")
        for version in range(_version(history) + 1, FORMAT_VERSION + 1):
            for statement in _schema(version):
                history.execute(statement)
            history.execute(f"PRAGMA user_version = {version}")


def _version(history: sqlite3.Connection) -> int:
    return int(history.execute("PRAGMA user_version").fetchone()[0])


def _schema(version: int) -> Iterator[str]:
    statement = ""
    for path in sorted(_SCHEMA_FOLDER.glob(f"{version}/*.sql")):
        for line in path.read_text("utf-8").splitlines(keepends=True):
            if sqlite3.complete_statement(statement := statement + line):
                yield statement
                statement = ""
