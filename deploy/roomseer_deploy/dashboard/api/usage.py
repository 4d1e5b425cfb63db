"""The routes of how rooms are used."""

import sqlite3
from collections.abc import Iterator, Sequence

from fastapi import APIRouter
from fastapi.responses import Response

from roomseer_deploy.dashboard.api.common import Day
from roomseer_deploy.dashboard.api.exports import CsvExport, Period, local_time
from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.history.days import spans_between
from roomseer_deploy.site.room_details import RoomDetails

_COLUMNS = "room start end seconds occupancy people activity"


class UsageApi:
    """The handlers of /api/usage, and of the export of occupancy."""

    def __init__(self, overview: Overview) -> None:
        self._overview = overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/export/occupancy.csv")(self.export)
        return router

    def export(self, room: str | None = None, first: Day = None, last: Day = None) -> Response:
        return CsvExport("occupancy", _COLUMNS, _rows).response(self._overview, room, first, last)


def _rows(history: sqlite3.Connection, room: RoomDetails, period: Period) -> Iterator[Sequence[object]]:
    for start_s, end_s, *reading in spans_between(history, room.name, *period.bounds_s(room.zone)):
        start, end = local_time(start_s, room.zone), local_time(end_s, room.zone)
        yield room.name, start, end, round(end_s) - round(start_s), *reading
