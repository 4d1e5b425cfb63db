"""The routes of `occupancy.csv` and `zones.csv`."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response

from roomseer_deploy.dashboard.api.common import Day
from roomseer_deploy.dashboard.api.exports import CsvExport, Period, local_time
from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.history.days import spans_between
from roomseer_deploy.history.zones import zone_spans_between
from roomseer_deploy.site.room_details import RoomDetails

Row = Sequence[object]


class OccupancyApi:
    """The handlers of the exports of occupancy, by room and by zone."""

    def __init__(self, overview: Overview) -> None:
        self._overview = overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/export/occupancy.csv")(self.export_rooms)
        router.get("/export/zones.csv")(self.export_zones)
        return router

    def export_rooms(self, room: str | None = None, first: Day = None, last: Day = None) -> Response:
        export = CsvExport("occupancy", "room start end seconds occupancy people activity", _room_rows)
        return export.response(self._overview, room, first, last)

    def export_zones(self, room: str | None = None, first: Day = None, last: Day = None) -> Response:
        export = CsvExport("zones", "room zone start end seconds occupancy people", _zone_rows)
        return export.response(self._overview, room, first, last)


def _room_rows(history: sqlite3.Connection, room: RoomDetails, period: Period) -> Iterator[Row]:
    spans = [tuple(span) for span in spans_between(history, room.name, *period.bounds_s(room.zone))]
    return ((room.name, *row) for row in _without_gaps(spans, ("unknown", None, None), room, period))


def _zone_rows(history: sqlite3.Connection, room: RoomDetails, period: Period) -> Iterator[Row]:
    for zone, counts in sorted(zone_spans_between(history, room.name, *period.bounds_s(room.zone)).items()):
        spans = [(start_s, end_s, _occupancy(people), people) for start_s, end_s, people in counts]
        yield from ((room.name, zone, *row) for row in _without_gaps(spans, ("unknown", None), room, period))


def _occupancy(people: int | None) -> str:
    return "unknown" if people is None else "occupied" if people else "empty"


def _without_gaps(
    spans: Sequence[tuple[Any, ...]], unknown: Row, room: RoomDetails, period: Period
) -> Iterator[Row]:
    """Rows of a start, an end, the seconds between and a span's other cells, or else those of `unknown`.

    They reach to each end of the period that is given and has passed.
    """
    start_s, end_s = period.bounds_s(room.zone)
    if period.last:
        until_s = min(end_s, time.time())
        spans = [*spans, (until_s, until_s, *unknown)]
    reached_s = round(start_s if period.first or not spans else spans[0][0])
    for first_s, last_s, *reading in spans:
        for until_s, cells in ((round(first_s), unknown), (round(last_s), reading)):
            if until_s > reached_s:
                times = local_time(reached_s, room.zone), local_time(until_s, room.zone)
                yield *times, until_s - reached_s, *cells
                reached_s = until_s
