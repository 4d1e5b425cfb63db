"""The routes of how rooms are used."""

import html
import sqlite3
import time
from http import HTTPStatus
from typing import Literal

from fastapi import APIRouter, HTTPException
from fastapi.responses import HTMLResponse, JSONResponse, Response

from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.rooms import recorded_rooms
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_deploy.usage.formats import as_csv
from roomseer_deploy.usage.page import as_document, as_fragment
from roomseer_deploy.usage.period import ReportPeriod, read_day
from roomseer_deploy.usage.summary import Usage, summarise
from roomseer_edge.core.errors import InputError


class UsageApi:
    """The handlers of /api/usage."""

    def __init__(self, overview: Overview) -> None:
        self._overview = overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/usage")(self.fragment)
        router.get("/usage/rooms")(self.rooms)
        router.get("/usage.{suffix}")(self.download)
        return router

    def rooms(self) -> Response:
        with open_history(self._overview.site) as history:
            rooms = self._rooms(history)
        return JSONResponse([{"name": room.name, "title": room.title, "floor": room.floor} for room in rooms])

    def fragment(self, first: str, last: str, room: str = "", floor: str = "") -> Response:
        """A refusal is HTML too, and takes the place of the figures."""
        try:
            return HTMLResponse(as_fragment(self._usage(first, last, room, floor)))
        except InputError as error:
            return HTMLResponse(f'<p class="nothing">{html.escape(str(error))}</p>')

    def download(
        self, suffix: Literal["html", "csv"], first: str, last: str, room: str = "", floor: str = ""
    ) -> Response:
        try:
            usage, site_name = self._usage(first, last, room, floor), self._overview.site.name
        except InputError as error:
            raise HTTPException(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
        content = as_csv(usage) if suffix == "csv" else as_document(usage, site_name)
        disposition = f'attachment; filename="{usage.period.file_stem(site_name)}.{suffix}"'
        return Response(content, media_type=f"text/{suffix}", headers={"Content-Disposition": disposition})

    def _usage(self, first: str, last: str, name: str, floor: str) -> Usage:
        site = self._overview.site
        period = ReportPeriod(read_day(first), read_day(last), site.settings.working_hours)
        with open_history(site) as history:
            rooms = [
                room for room in self._rooms(history) if name in ("", room.name) and floor in ("", room.floor)
            ]
            if (name or floor) and not rooms:
                raise InputError(name or floor, "is no room or floor of this site", "Choose another")
            return summarise(history, period, rooms, self._overview.rooms, time.time())

    def _rooms(self, history: sqlite3.Connection) -> list[RoomDetails]:
        names = set(recorded_rooms(history))
        with self._overview.lock:
            return [self._overview.details_of(name) for name in names.union(self._overview.rooms)]
