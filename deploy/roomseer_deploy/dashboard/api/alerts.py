"""The routes of the alerts: finding, judging and exporting them."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field

from roomseer_deploy.dashboard.api.common import Day
from roomseer_deploy.dashboard.api.exports import CsvExport, Period, local_time
from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.history.alerts import Selection, find_alerts
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.verdicts import record_verdict
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_edge.config.strict import Name
from roomseer_edge.core.messages import Payload

MAX_ALERTS = 1000
_COLUMNS = "room time rule message event confidence evidence late time_is_estimated verdict label id"


class VerdictRequest(BaseModel):
    """The body of a request that marks an alert right or wrong."""

    is_right: bool
    label: Name | None = None


class AlertsApi:
    """The handlers of the routes under /api/alerts, and of their export."""

    def __init__(self, site: Site, overview: Overview) -> None:
        self._site, self._overview = site, overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/alerts")(self.alerts)
        router.post("/alerts/{number}/verdict")(self.judge)
        router.get("/export/alerts.csv")(self.export)
        return router

    def alerts(
        self,
        show: Selection = "all",
        limit: Annotated[int, Query(ge=1, le=MAX_ALERTS)] = 50,
        also: Annotated[tuple[int, ...], Query()] = (),
    ) -> Response:
        with open_history(self._site) as history:
            return JSONResponse(
                with_rooms(find_alerts(history, selection=show, limit=limit, also=also), self._overview)
            )

    def judge(self, number: Annotated[int, Field(ge=0, lt=2**63)], verdict: VerdictRequest) -> None:
        with open_history(self._site) as history:
            alert = history.execute("SELECT device, id FROM alerts WHERE number = ?", (number,)).fetchone()
        if alert is None:
            raise HTTPException(HTTPStatus.NOT_FOUND, "That alert is no longer in the history.")
        record_verdict(self._site, alert["device"], alert["id"], verdict.is_right, verdict.label)

    def export(self, room: str | None = None, first: Day = None, last: Day = None) -> Response:
        return CsvExport("alerts", _COLUMNS, _rows).response(self._overview, room, first, last)


def with_rooms(alerts: list[Payload], overview: Overview) -> list[Payload]:
    """Adds what the page shows of each alert's room."""
    now_s = time.time()
    with overview.lock:
        for alert in alerts:
            room, details = overview.rooms.get(alert["room"]), overview.details_of(alert["room"])
            alert["room_title"], alert["time_zone"] = details.title, details.zone.key
            alert["muted_until_s"] = room.mutes(now_s).get(alert["rule"]) if room else None
    return alerts


def _rows(history: sqlite3.Connection, room: RoomDetails, period: Period) -> Iterator[Sequence[object]]:
    for alert in reversed(find_alerts(history, room.name, between_s=period.bounds_s(room.zone))):
        event = alert["event"] or {}
        evidence = ", ".join(f"{cue} {score:g}" for cue, score in event.get("evidence", {}).items())
        yield (
            *(room.name, local_time(alert["time_s"], room.zone), alert["rule"], alert["message"]),
            *(event.get("type"), event.get("confidence"), evidence),
            *(alert[key] for key in ("late", "is_time_estimated", "verdict", "label", "id")),
        )
