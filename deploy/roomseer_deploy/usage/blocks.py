"""Tables that hold a room's records as arrays, since a year of 500 rooms is too many rows to read quickly."""

import math
import sqlite3
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roomseer_deploy.history.days import DAY_S

Records = NDArray[np.void]
BLOCK_S = 32 * DAY_S


@dataclass(frozen=True)
class BlockTable:
    """A table of records in the order of their field `start_s`. A row holds one room's for `BLOCK_S`."""

    name: str
    dtype: np.dtype[Any]

    def read(
        self, history: sqlite3.Connection, device: str, start_s: float = 0, end_s: float = math.inf
    ) -> Records:
        """Those that start in the period."""
        records = self._blocks(history, device, start_s, end_s)
        first, beyond = np.searchsorted(records["start_s"], (start_s, end_s))
        return records[first:beyond]

    def replace(
        self, history: sqlite3.Connection, device: str, start_s: float, end_s: float, records: Records
    ) -> None:
        """Puts `records` in the place of those that start in the period."""
        old = self._blocks(history, device, start_s, end_s)
        earlier, later = old[old["start_s"] < start_s], old[old["start_s"] >= end_s]
        new = np.concatenate([earlier, records, later])
        if new.tobytes() == old.tobytes():
            return
        history.execute(f"DELETE FROM {self.name} WHERE {_OVERLAPS}", _arguments(device, start_s, end_s))
        blocks = new["start_s"] // BLOCK_S
        rows = ((device, int(block), new[blocks == block].tobytes()) for block in np.unique(blocks))
        history.executemany(f"INSERT INTO {self.name} VALUES (?, ?, ?)", rows)

    def erase_before(self, history: sqlite3.Connection, device: str, time_s: float) -> None:
        self.replace(history, device, 0, time_s, np.empty(0, self.dtype))

    def first_s(self, history: sqlite3.Connection, device: str) -> float | None:
        query = f"SELECT records FROM {self.name} WHERE device = ? ORDER BY block LIMIT 1"
        row = history.execute(query, (device,)).fetchone()
        return float(np.frombuffer(row[0], self.dtype)[0]["start_s"]) if row else None

    def _blocks(self, history: sqlite3.Connection, device: str, start_s: float, end_s: float) -> Records:
        query = f"SELECT records FROM {self.name} WHERE {_OVERLAPS} ORDER BY block"
        rows = history.execute(query, _arguments(device, start_s, end_s))
        return np.frombuffer(bytearray().join(records for (records,) in rows), self.dtype)


_OVERLAPS = "device = ? AND block > ? AND block < ?"


def _arguments(device: str, start_s: float, end_s: float) -> tuple[str, float, float]:
    return device, start_s / BLOCK_S - 1, end_s / BLOCK_S
