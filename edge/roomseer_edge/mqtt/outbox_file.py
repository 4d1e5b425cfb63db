"""The outbox's copy on disk."""

import json
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import astuple, dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import sync_folder
from roomseer_edge.core.headroom import LOG_PAGES, reserve_headroom
from roomseer_edge.core.messages import ALERTS
from roomseer_edge.mqtt.journal import Delivery

FORMAT_VERSION = 1
FILE_PAGES = 3000
"""With headroom the file is this large: room for a full journal, and for a thousand letters besides."""

# The lock is taken for good: two runs would send each other's messages twice. A commit usually appends one
# small page to the log and syncs once, which is the least wear that is safe against a power cut.
_SETTINGS = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = 1024; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -256;
    BEGIN EXCLUSIVE; COMMIT;
"""
_SCHEMA = "CREATE TABLE entries (number INTEGER PRIMARY KEY, content BLOB)"
"""The content is a topic, a newline and a payload in zlib's format, which carries a checksum."""
_JOURNAL_SCHEMA = "CREATE TABLE IF NOT EXISTS journal (number INTEGER PRIMARY KEY, content BLOB)"
"""The content is a `Delivery`'s fields as JSON, in zlib's format."""
_NOTES = 0
"""The number of the entry that is no letter. In a short outbox it shares their page, and costs no write."""
_NOT_DAMAGE = ("disk I/O error", "disk is full", "unable to open", "locked")
_MAX_FAILED_READS = 2000
_DAMAGED_FILE = "outbox-damaged.sqlite"
_SUFFIXES = ("", "-wal")

FILE_ERRORS = (OSError, sqlite3.Error, UnicodeDecodeError)  # SQLite's messages quote damaged bytes


@dataclass(frozen=True, slots=True)
class Letter:
    """One message in the outbox. Numbers rise in the order of sending."""

    number: int
    topic: str
    payload: str

    @property
    def is_alert(self) -> bool:
        return self.topic.split("/", 3)[-1] == ALERTS

    def text(self, is_late: bool) -> str:
        """The payload as it is published."""
        return json.dumps(json.loads(self.payload) | {"late": is_late})


@dataclass
class Notes:
    """What the outbox stores besides letters: how many it has dropped, and which events are still open."""

    dropped: int = 0
    ends_owed: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For each open event's id, the topic and payload that will close it if this run does not."""


Contents = tuple[list[Letter], Notes]


def is_damage(error: Exception) -> bool:
    """As opposed to a disk that is full, failing or out of reach. Python 3.10 has no error codes."""
    return not isinstance(error, OSError) and not any(phrase in str(error) for phrase in _NOT_DAMAGE)


class OutboxFile:
    """The SQLite file that holds an outbox. Only one process can have it open."""

    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._database = _connect(path)
        self._journal_rows: dict[Delivery, int] = {}

    def read(self) -> Contents:
        """Takes the lock, and checks every page and every entry."""
        self._database.executescript(_SETTINGS)
        if self._database.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("its pages are inconsistent")
        tables = self._database.execute("SELECT sql FROM sqlite_master").fetchall()
        if not tables:
            self._database.execute(_SCHEMA)
        elif (_SCHEMA,) not in tables:
            raise sqlite3.DatabaseError("its table is altered")
        entries = [_unpack(row) for row in self._database.execute("SELECT * FROM entries ORDER BY number")]
        if not all(entries):
            raise sqlite3.DatabaseError("a checksum is wrong")
        return _contents(list(filter(None, entries)), self._path)

    def read_journal(self) -> list[Delivery]:
        """Call it after `read`."""
        self._database.execute(_JOURNAL_SCHEMA)
        rows = self._database.execute("SELECT * FROM journal ORDER BY number")
        try:
            self._journal_rows = {Delivery(*json.loads(zlib.decompress(row))): number for number, row in rows}
        except (zlib.error, TypeError) as error:
            raise sqlite3.DatabaseError("a checksum is wrong") from error
        return list(self._journal_rows)

    def reserve_room(self) -> None:
        (pages,) = self._database.execute("PRAGMA page_count").fetchone()
        reserve_headroom(self._database, max(FILE_PAGES - pages, LOG_PAGES))

    def write(
        self, added: Collection[Letter], removed: Collection[int], notes: Notes, journal: Iterable[Delivery]
    ) -> None:
        """All or nothing, and on the disk when it returns."""
        entries = [*added, Letter(_NOTES, "", json.dumps({"version": FORMAT_VERSION, **vars(notes)}))]
        with self._database as database:
            database.executemany("DELETE FROM entries WHERE number = ?", ([n] for n in removed))
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", map(_pack, entries))
            rows = {each: self._journal_rows.get(each) or self._append(each) for each in journal}
            gone = set(self._journal_rows.values()) - set(rows.values())
            database.executemany("DELETE FROM journal WHERE number = ?", ([n] for n in gone))
        self._journal_rows = rows

    def _append(self, delivery: Delivery) -> int:
        content = zlib.compress(json.dumps(astuple(delivery)).encode())
        return self._database.execute("INSERT INTO journal (content) VALUES (?)", [content]).lastrowid or 0

    def close(self) -> None:
        self._database.close()


def salvage(path: Path) -> Contents:
    """What can still be read of a damaged file."""
    with closing(_connect(path)) as database:
        with suppress(*FILE_ERRORS):  # the second setting lets a file that was cut short be read
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA writable_schema = ON;")
        rows = dict([*_readable_rows(database, 1), *_readable_rows(database, -1)])
    return _contents(list(filter(None, map(_unpack, sorted(rows.items())))), path)


def set_aside(path: Path) -> Path:
    """Only the latest damaged file is kept, so a failing card cannot fill itself."""
    aside = path.with_name(_DAMAGED_FILE)
    for suffix in _SUFFIXES:
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").replace(f"{aside}{suffix}")
    return aside


def delete_files(path: Path) -> None:
    """With any that was set aside. Deleting only the rows would leave them readable in free pages."""
    for file, suffix in product((path, path.with_name(_DAMAGED_FILE)), _SUFFIXES):
        Path(f"{file}{suffix}").unlink(missing_ok=True)
    sync_folder(path.parent)


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=0.5)
    database.text_factory = lambda text: text.decode(errors="replace")
    return database


def _readable_rows(database: sqlite3.Connection, way: int) -> Iterator[Any]:
    """Walk up (1) or down (-1) the numbers, stepping over those that cannot be read."""
    beyond = "> ? ORDER BY 1" if way > 0 else "< ? ORDER BY 1 DESC"
    query = f"SELECT number, content FROM entries WHERE number {beyond} LIMIT 1"
    number, failures = -way * 2**62, 0
    while failures < _MAX_FAILED_READS:
        try:
            row = database.execute(query, (number,)).fetchone()
        except FILE_ERRORS:
            number, failures = number + way, failures + 1
            continue
        if row is None or not isinstance(row[0], int) or way * (row[0] - number) <= 0:
            return
        number = row[0]
        yield row


def _pack(entry: Letter) -> tuple[int, bytes]:
    return entry.number, zlib.compress(f"{entry.topic}\n{entry.payload}".encode())


def _unpack(row: Any) -> Letter | None:
    try:
        return Letter(row[0], *zlib.decompress(row[1]).decode().split("\n", 1))
    except (zlib.error, TypeError, ValueError):
        return None


def _contents(entries: list[Letter], path: Path) -> Contents:
    """The version is among the notes, under a checksum, so that damage cannot pass for a newer format."""
    fields: dict[str, Any] = next((json.loads(entry.payload) for entry in entries if not entry.topic), {})
    if fields.pop("version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(path, "was written by a newer roomseer", "Upgrade, or give another --state-dir")
    return [entry for entry in entries if entry.topic], Notes(**fields)
