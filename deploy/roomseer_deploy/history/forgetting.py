"""Erases a room's past from the history. A running dashboard follows suit: see `HistoryWriter`."""

import sqlite3
import time
from collections.abc import Mapping

from roomseer_deploy.history.database import HEADROOM_PAGES, history_file, open_history
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import FailureError
from roomseer_edge.core.headroom import reserve_headroom

_ROOM_TABLES = """
SELECT tables.name FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
WHERE tables.type = 'table' AND columns.name = 'device' AND tables.name != 'forgettings'
"""


def forget_room(site: Site, name: str) -> int:
    """Returns how many records went. Only the room's name and the time of this call are kept."""
    if not history_file(site).exists():
        return 0
    try:
        with open_history(site) as history:
            with history:
                history.execute("BEGIN IMMEDIATE")
                history.execute("INSERT OR REPLACE INTO forgettings VALUES (?, ?)", (name, time.time()))
                erased = erase_records(history, name)
            _wipe_remains(history)
    except sqlite3.Error as error:
        cause = f"{history_file(site)} may still hold the past of {name} ({error})"
        raise FailureError(f"{cause}. Try again, with room on the disk for a copy of that file.") from None
    return erased


def erase_records(history: sqlite3.Connection, device: str) -> int:
    """From every table that has the column `device`, so a new table needs no mention here."""
    tables = [table for (table,) in history.execute(_ROOM_TABLES)]
    return sum(history.execute(f"DELETE FROM {each} WHERE device = ?", (device,)).rowcount for each in tables)


def forgetting_times_s(history: sqlite3.Connection) -> dict[str, float]:
    """When each room was last forgotten, if it ever was."""
    return dict(history.execute("SELECT device, time_s FROM forgettings").fetchall())


def remembered_from_s(forgotten_s: Mapping[str, float], device: str) -> float:
    """Nothing of a room from before this time may be recorded. It is 0 if the room was never forgotten.

    A forgetting that a wrong clock dated in the future must not blank the room until then.
    """
    time_s = forgotten_s.get(device, 0.0)
    return time_s if time_s <= time.time() else 0.0


def _wipe_remains(history: sqlite3.Connection) -> None:
    """`secure_delete` misses the log, and the copies that rows left behind when they moved between pages."""
    history.execute("VACUUM")
    is_log_in_use, _, _ = history.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_log_in_use:
        raise sqlite3.OperationalError("another program keeps reading it")
    reserve_headroom(history, HEADROOM_PAGES)
