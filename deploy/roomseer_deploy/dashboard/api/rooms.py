"""The routes of the rooms: how they are now, and their days."""

import time
from datetime import datetime, timedelta
from http import HTTPStatus

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, Field

from roomseer_deploy.dashboard.api.alerts import MAX_ALERTS, with_rooms
from roomseer_deploy.dashboard.api.common import Day, known_room
from roomseer_deploy.dashboard.monitor import Monitor
from roomseer_deploy.dashboard.push_progress import room_updates
from roomseer_deploy.dashboard.rule_states import written_rules
from roomseer_deploy.dashboard.timing import Timing
from roomseer_deploy.history.alerts import AlertFilter, count_alerts, count_unreviewed, find_alerts
from roomseer_deploy.history.database import open_history
from roomseer_deploy.history.days import DAY_S, bounds_s, timeline
from roomseer_deploy.history.zones import has_zone_spans
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.messages import LIVE, MUTE, ONLINE, Payload


class MuteRequest(BaseModel):
    """The body of a request that mutes one rule of a room."""

    rule: str = Field(min_length=1, max_length=64)
    for_s: int = Field(ge=0, le=7 * DAY_S)


class RoomsApi:
    """The handlers of the routes under /api/rooms."""

    def __init__(self, site: Site, monitor: Monitor, timing: Timing) -> None:
        self._site, self._monitor, self._timing, self._overview = site, monitor, timing, monitor.overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api/rooms")
        router.get("")(self.rooms)
        router.get("/{name}")(self.room)
        router.get("/{name}/day")(self.day)
        router.post("/{name}/live")(self.go_live)
        router.post("/{name}/mute")(self.mute)
        return router

    def rooms(self) -> Response:
        with open_history(self._site) as history:
            unreviewed = count_unreviewed(history)
        now_s, overview = time.time(), self._overview
        with overview.lock:
            rooms = [room.summary(now_s) for room in (*overview.rooms.values(), *overview.revoked.values())]
        return JSONResponse([room | {"unreviewed": unreviewed.get(room["name"], 0)} for room in rooms])

    def room(self, name: str) -> Response:
        room = known_room(self._overview, name)
        with open_history(self._site) as history:
            unreviewed = count_alerts(history, AlertFilter(name, verdict="unreviewed"))
        rules, today = written_rules(self._site, name), datetime.now(room.zone).date()
        days = {"today": str(today), "first": str(today - timedelta(days=self._timing.keep_days))}
        with self._overview.lock:
            more = {"unreviewed": unreviewed, "updates": [each.described() for each in room_updates(room)]}
            return JSONResponse(room.details(time.time(), rules) | days | more)

    def day(self, name: str, date: Day = None) -> Response:
        zone = known_room(self._overview, name).zone
        day = date or datetime.now(zone).date()
        with open_history(self._site) as history:
            spans = timeline(history, name, day, zone)
            has_zones = has_zone_spans(history, name)
            alerts = find_alerts(history, AlertFilter(name), bounds_s(day, day, zone), MAX_ALERTS)
        known = {"zone": zone.key, "now_s": time.time(), "has_zones": has_zones}
        return JSONResponse(spans | known | {"alerts": with_rooms(alerts, self._overview)})

    def go_live(self, name: str) -> None:
        self._monitor.send(known_room(self._overview, name).name, LIVE, {})

    def mute(self, name: str, request: MuteRequest) -> Payload:
        room = known_room(self._overview, name)
        if room.status != ONLINE:
            raise HTTPException(HTTPStatus.CONFLICT, f"{name} is not online. Try again when it is back.")
        reply = self._monitor.ask(name, MUTE, request.model_dump())
        if reply is None:
            raise HTTPException(HTTPStatus.GATEWAY_TIMEOUT, f"{name} did not answer. Try again.")
        if not reply.ok:
            raise HTTPException(HTTPStatus.CONFLICT, f"{name} refused: {reply.error}")
        with self._overview.lock:
            room.muted_until_s[request.rule] = time.time() + request.for_s
        return {"warning": reply.warning}
