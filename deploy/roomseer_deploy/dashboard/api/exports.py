"""The history as CSV, a room at a time, so that a month of a large site needs little memory."""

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
from roomseer_deploy.history.csv_text import csv_header, csv_rows
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.days import bounds_s
from roomseer_deploy.history.rooms import kept_from_s, recorded_rooms
from roomseer_deploy.site.room_details import RoomDetails


@dataclass(frozen=True)
class Period:
    """The whole days that an export covers. An end that is None is open."""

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
        if first and last and last < first:
            raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, "The period ends before it begins.")
        with open_history(overview.site) as history:
            names = sorted({*recorded_rooms(history), *list(overview.rooms)})
            kept_s = kept_from_s(history)
        if room and room not in names and room not in overview.revoked:
            raise HTTPException(HTTPStatus.NOT_FOUND, "This site has no such room.")
        stem, headers = f"{room or overview.site.name}-{self.subject}", {}
        kept = kept_s and datetime.fromtimestamp(kept_s, overview.details_of(room or "").zone).date()
        if kept and (first or last or kept) < kept:
            stem += f"-kept-only-from-{kept}"
            headers["Roomseer-Kept-From"] = str(kept)
        headers["Content-Disposition"] = f'attachment; filename="{stem}.csv"'
        lines = self._lines(overview, [room] if room else names, Period(first, last))
        return StreamingResponse(lines, media_type="text/csv", headers=headers)

    def _lines(self, overview: Overview, names: list[str], period: Period) -> Iterator[str]:
        yield csv_header(self.columns.split())
        for name in names:
            with open_history(overview.site) as history:  # each step may run on another thread
                text = csv_rows(self.rows(history, overview.details_of(name), period))
            yield text


@lru_cache(maxsize=2)  # a span begins where the last one ended
def local_time(time_s: float, zone: ZoneInfo) -> str:
    return datetime.fromtimestamp(round(time_s), zone).isoformat()
