"""The JSON API that the dashboard's page calls."""

import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import JSONResponse, Response, StreamingResponse
from pydantic import BaseModel, Field

from roomseer_deploy.dashboard.alerts import Selection, count_unreviewed, find_alerts
from roomseer_deploy.dashboard.database import open_history
from roomseer_deploy.dashboard.days import bounds_s, timeline
from roomseer_deploy.dashboard.exports import Subject, export_csv, recorded_rooms
from roomseer_deploy.dashboard.monitor import Monitor
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.dashboard.timing import DAY_S, Timing
from roomseer_deploy.dashboard.verdicts import record_verdict
from roomseer_deploy.dashboard.webhook import Webhook
from roomseer_deploy.site.folder import Site
from roomseer_edge.config.strict import Name
from roomseer_edge.core.messages import LIVE, MUTE, ONLINE, Payload

MAX_ALERTS = 1000
EARLIEST, LATEST = date(2000, 1, 1), date(2200, 1, 1)
Day = Annotated[date, Query(ge=EARLIEST, le=LATEST)]


class VerdictRequest(BaseModel):
    """The body of a request that marks an alert right or wrong."""

    is_right: bool
    label: Name | None = None


class MuteRequest(BaseModel):
    """The body of a request that mutes one rule of a room."""

    rule: str = Field(min_length=1, max_length=64)
    for_s: int = Field(ge=0, le=7 * DAY_S)


class Api:
    """The handlers of the routes under /api.

    Its large answers are `JSONResponse`s, which spares FastAPI's slow walk over them.
    """

    def __init__(self, site: Site, monitor: Monitor, webhook: Webhook | None, timing: Timing) -> None:
        self._site, self._monitor, self._webhook, self._timing = site, monitor, webhook, timing
        self._overview = monitor.overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/site")(self.site)
        router.get("/rooms")(self.rooms)
        router.get("/devices")(self.devices)
        router.get("/rooms/{name}")(self.room)
        router.get("/rooms/{name}/day")(self.day)
        router.post("/rooms/{name}/live")(self.go_live)
        router.post("/rooms/{name}/mute")(self.mute)
        router.get("/alerts")(self.alerts)
        router.post("/alerts/{number}/verdict")(self.judge)
        router.get("/export/{subject}.csv")(self.export)
        return router

    def site(self) -> Payload:
        with open_history(self._site) as history:
            unreviewed = count_unreviewed(history, time.time() - DAY_S)
        return {
            "name": self._site.name,
            "unreviewed": sum(unreviewed.values()),
            "broker_fault": self._overview.broker_fault,
            "history_fault": self._monitor.history.fault,
            "malformed": self._overview.malformed,
            "webhook": self._webhook
            and {"fault": self._webhook.fault, "waiting": len(self._webhook.notices)},
        }

    def rooms(self) -> Response:
        with open_history(self._site) as history:
            unreviewed = count_unreviewed(history, time.time() - DAY_S)
        rooms = self._each_room(Room.summary)
        return JSONResponse([room | {"unreviewed": unreviewed.get(room["name"], 0)} for room in rooms])

    def devices(self) -> Response:
        return JSONResponse(self._each_room(Room.vitals))

    def room(self, name: str) -> Response:
        with self._overview.lock:
            return JSONResponse(self._room(name).details(time.time()))

    def day(self, name: str, date: Annotated[date | None, Query(ge=EARLIEST, le=LATEST)] = None) -> Response:
        zone = self._room(name).zone
        today = datetime.now(zone).date()
        day = date or today
        with open_history(self._site) as history:
            spans = timeline(history, name, day, zone)
            alerts = find_alerts(history, name, between_s=bounds_s(day, day, zone), limit=MAX_ALERTS)
        first = today - timedelta(days=self._timing.keep_days)
        known = {"zone": zone.key, "today": str(today), "first": str(first), "now_s": time.time()}
        return JSONResponse(spans | known | {"alerts": self._with_rooms(alerts)})

    def go_live(self, name: str) -> None:
        self._monitor.send(self._room(name).name, LIVE, {})

    def mute(self, name: str, request: MuteRequest) -> None:
        room = self._room(name)
        if room.status != ONLINE:
            raise HTTPException(HTTPStatus.CONFLICT, f"{name} is not online. Try again when it is back.")
        reply = self._monitor.ask(name, MUTE, request.model_dump())
        if reply is None:
            raise HTTPException(HTTPStatus.GATEWAY_TIMEOUT, f"{name} did not answer. Try again.")
        if not reply.ok:
            raise HTTPException(HTTPStatus.CONFLICT, f"{name} refused: {reply.error}")
        with self._overview.lock:
            room.muted_until_s[request.rule] = time.time() + request.for_s

    def alerts(
        self,
        show: Selection = "all",
        limit: Annotated[int, Query(ge=1, le=MAX_ALERTS)] = 50,
        also: Annotated[tuple[int, ...], Query()] = (),
    ) -> Response:
        with open_history(self._site) as history:
            return JSONResponse(
                self._with_rooms(find_alerts(history, selection=show, limit=limit, also=also))
            )

    def judge(self, number: Annotated[int, Field(ge=0, lt=2**63)], verdict: VerdictRequest) -> None:
        with open_history(self._site) as history:
            alert = history.execute("SELECT device, id FROM alerts WHERE number = ?", (number,)).fetchone()
        if alert is None:
            raise HTTPException(HTTPStatus.NOT_FOUND, "That alert is no longer in the history.")
        record_verdict(self._site, alert["device"], alert["id"], verdict.is_right, verdict.label)

    def export(
        self, subject: Subject, room: str | None = None, first: Day = EARLIEST, last: Day = LATEST
    ) -> Response:
        with open_history(self._site) as history:
            names = [self._room(room).name] if room else recorded_rooms(history)
        lines = export_csv(
            self._site, subject, {name: self._overview.zone_of(name) for name in names}, (first, last)
        )
        disposition = f'attachment; filename="{room or self._site.name}-{subject}.csv"'
        return StreamingResponse(lines, media_type="text/csv", headers={"Content-Disposition": disposition})

    def _room(self, name: str) -> Room:
        if room := self._overview.rooms.get(name):
            return room
        raise HTTPException(HTTPStatus.NOT_FOUND, "This site has no such room.")

    def _each_room(self, describe: Callable[[Room, float], Payload]) -> list[Payload]:
        now_s = time.time()
        with self._overview.lock:
            return [describe(room, now_s) for room in self._overview.rooms.values()]

    def _with_rooms(self, alerts: list[Payload]) -> list[Payload]:
        now_s = time.time()
        with self._overview.lock:
            for alert in alerts:
                room = self._overview.rooms.get(alert["room"])
                alert["time_zone"] = self._overview.zone_of(alert["room"]).key
                alert["muted_until_s"] = room.mutes(now_s).get(alert["rule"]) if room else None
        return alerts
