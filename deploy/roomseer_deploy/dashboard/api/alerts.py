"""The routes of the alerts: finding, judging and exporting them."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field, field_validator

from roomseer_deploy.dashboard.api.common import Day
from roomseer_deploy.dashboard.api.exports import CsvExport, Period, local_time
from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.history.alerts import (
    AlertFilter,
    Selection,
    alerting_devices,
    alerting_rules,
    count_alerts,
    find_alerts,
    last_number,
    numbered_alerts,
)
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.verdicts import record_verdict
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import Payload
from roomseer_edge.core.names import class_name

MAX_ALERTS = 1000
"""In one answer."""
_COLUMNS = "room time rule message event confidence evidence late time_is_estimated verdict label id"


def _filter(room: str | None = None, rule: str | None = None, verdict: Selection = "all") -> AlertFilter:
    return AlertFilter(room, rule, verdict)


Wanted = Annotated[AlertFilter, Depends(_filter)]
Number = Annotated[int, Field(ge=0, le=2**53)]


class VerdictRequest(BaseModel):
    """The body of a request that marks an alert right or wrong, or with null withdraws its verdict."""

    is_right: bool | None
    label: str | None = None

    @field_validator("label")
    @classmethod
    def _as_class_name(cls, label: str | None) -> str | None:
        try:
            return class_name(label, "label") if label and label.strip() else None
        except InputError:
            raise ValueError("A name has up to 64 letters, digits and spaces, and no punctuation.") from None


class AlertsApi:
    """The handlers of the routes under /api/alerts, and of their export."""

    def __init__(self, site: Site, overview: Overview) -> None:
        self._site, self._overview = site, overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/alerts")(self.alerts)
        router.get("/alerts/numbered")(self.numbered)
        router.get("/alerts/count")(self.count)
        router.get("/alerts/choices")(self.choices)
        router.post("/alerts/{number}/verdict")(self.judge)
        router.get("/export/alerts.csv")(self.export)
        return router

    def alerts(
        self,
        wanted: Wanted,
        after: Number | None = None,
        below: Number | None = None,
        below_s: float | None = None,
        limit: Annotated[int, Query(ge=1, le=MAX_ALERTS)] = 50,
    ) -> Response:
        wanted = replace(wanted, after=after, below=below, below_s=below_s)
        with open_history(self._site) as history:
            return JSONResponse(with_rooms(find_alerts(history, wanted, limit=limit), self._overview))

    def numbered(self, number: Annotated[tuple[Number, ...], Query(max_length=MAX_ALERTS)] = ()) -> Response:
        with open_history(self._site) as history:
            return JSONResponse(with_rooms(numbered_alerts(history, number), self._overview))

    def count(self, wanted: Wanted) -> Payload:
        with open_history(self._site) as history:
            return {"last_number": last_number(history), "count": count_alerts(history, wanted)}

    def choices(self) -> Payload:
        """What the list can be filtered by: the rules that have alerts, and each room's title."""
        with open_history(self._site) as history:
            devices, rules = alerting_devices(history), alerting_rules(history)
        with self._overview.lock:
            titles = {
                name: self._overview.details_of(name).title for name in (*devices, *self._overview.rooms)
            }
        return {"rooms": titles, "rules": rules}

    def judge(self, number: Number, verdict: VerdictRequest) -> Payload:
        """It answers with the label as retraining will spell it."""
        with open_history(self._site) as history:
            found = numbered_alerts(history, [number])
        if not found:
            raise HTTPException(HTTPStatus.NOT_FOUND, "That alert is no longer in the history.")
        record_verdict(self._site, found[0]["room"], found[0]["id"], verdict.is_right, verdict.label)
        return {"label": verdict.label}

    def export(self, wanted: Wanted, first: Day = None, last: Day = None) -> Response:
        table = CsvExport("alerts", _COLUMNS, partial(_rows, wanted))
        return table.response(self._overview, wanted.device, first, last)


def with_rooms(alerts: list[Payload], overview: Overview) -> list[Payload]:
    """Adds what the page shows of each alert's room."""
    now_s = time.time()
    with overview.lock:
        for alert in alerts:
            room, details = overview.rooms.get(alert["room"]), overview.details_of(alert["room"])
            alert["room_title"], alert["time_zone"] = details.title, details.zone.key
            alert["is_revoked"] = alert["room"] in overview.revoked
            alert["muted_until_s"] = room.mutes(now_s).get(alert["rule"]) if room else None
    return alerts


def _rows(
    wanted: AlertFilter, history: sqlite3.Connection, room: RoomDetails, period: Period
) -> Iterator[Sequence[object]]:
    for alert in reversed(
        find_alerts(history, replace(wanted, device=room.name), period.bounds_s(room.zone))
    ):
        event = alert["event"] or {}
        evidence = ", ".join(f"{cue} {score:g}" for cue, score in event.get("evidence", {}).items())
        yield (
            *(room.name, local_time(alert["time_s"], room.zone), alert["rule"], alert["message"]),
            *(event.get("type"), event.get("confidence"), evidence),
            *(alert[key] for key in ("late", "is_time_estimated", "verdict", "label", "id")),
        )
