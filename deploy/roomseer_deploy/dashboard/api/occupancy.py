"""The route of `occupancy.csv`."""

import sqlite3
import time
from collections.abc import Iterator, Sequence

from fastapi import APIRouter
from fastapi.responses import Response

from roomseer_deploy.dashboard.api.common import Day
from roomseer_deploy.dashboard.api.exports import CsvExport, Period, local_time
from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.history.days import spans_between
from roomseer_deploy.site.room_details import RoomDetails

_COLUMNS = "room start end seconds occupancy people activity"
_UNKNOWN = "unknown", None, None


class OccupancyApi:
    """The handler of the export of occupancy."""

    def __init__(self, overview: Overview) -> None:
        self._overview = overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/export/occupancy.csv")(self.export)
        return router

    def export(self, room: str | None = None, first: Day = None, last: Day = None) -> Response:
        return CsvExport("occupancy", _COLUMNS, _rows).response(self._overview, room, first, last)


def _rows(history: sqlite3.Connection, room: RoomDetails, period: Period) -> Iterator[Sequence[object]]:
    """They leave no gap, and reach to each end of the period that is given and has passed."""
    start_s, end_s = period.bounds_s(room.zone)
    spans = [tuple(span) for span in spans_between(history, room.name, start_s, end_s)]
    if period.last:
        until_s = min(end_s, time.time())
        spans.append((until_s, until_s, *_UNKNOWN))
    reached_s = round(start_s if period.first or not spans else spans[0][0])
    for first_s, last_s, *reading in spans:
        for until_s, cells in ((round(first_s), _UNKNOWN), (round(last_s), reading)):
            if until_s > reached_s:
                times = local_time(reached_s, room.zone), local_time(until_s, room.zone)
                yield room.name, *times, until_s - reached_s, *cells
                reached_s = until_s
