"""The history as CSV, a room at a time, so that a month of a large site needs little memory."""

import csv
import io
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import lru_cache
from http import HTTPStatus
from zoneinfo import ZoneInfo

from fastapi import HTTPException
from fastapi.responses import StreamingResponse

from roomseer_deploy.dashboard.api.common import EARLIEST, LATEST
from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.days import bounds_s
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_edge.core.spreadsheet import as_text

_BYTE_ORDER_MARK = "\ufeff"
"""Without it Excel does not read UTF-8."""


@dataclass(frozen=True)
class Period:
    """Whole days. An end that is None is open."""

    first: date | None
    last: date | None

    def bounds_s(self, zone: ZoneInfo) -> tuple[float, float]:
        return bounds_s(self.first or EARLIEST, self.last or LATEST, zone)


@dataclass(frozen=True)
class CsvExport:
    """One table of the history."""

    subject: str
    columns: str
    """With spaces between."""
    rows: Callable[[sqlite3.Connection, RoomDetails, Period], Iterable[Sequence[object]]]

    def response(
        self, overview: Overview, room: str | None, first: date | None, last: date | None
    ) -> StreamingResponse:
        with open_history(overview.site) as history:
            names = recorded_rooms(history)
        if room and room not in names and room not in overview.rooms:
            raise HTTPException(HTTPStatus.NOT_FOUND, "This site has no such room.")
        disposition = f'attachment; filename="{room or overview.site.name}-{self.subject}.csv"'
        lines = self._lines(overview, [room] if room else sorted(names), Period(first, last))
        return StreamingResponse(lines, media_type="text/csv", headers={"Content-Disposition": disposition})

    def _lines(self, overview: Overview, names: list[str], period: Period) -> Iterator[str]:
        yield _BYTE_ORDER_MARK + _as_csv([self.columns.split()])
        for name in names:
            with open_history(overview.site) as history:  # each step may run on another thread
                text = _as_csv(self.rows(history, overview.details_of(name), period))
            yield text


def recorded_rooms(history: sqlite3.Connection) -> list[str]:
    """Every room that has any history, even if it has been revoked."""
    queries = (f"SELECT DISTINCT device FROM {table}" for table in ("spans", "alerts"))
    return list({device for query in queries for (device,) in history.execute(query)})


@lru_cache(maxsize=2)  # a span begins where the last one ended
def local_time(time_s: float, zone: ZoneInfo) -> str:
    return datetime.fromtimestamp(round(time_s), zone).isoformat()


def _as_csv(rows: Iterable[Sequence[object]]) -> str:
    """All text is quoted, since some spreadsheets also split at semicolons."""
    text = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
    return text.getvalue()
