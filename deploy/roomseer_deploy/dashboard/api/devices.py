"""The routes of the devices: their health, and the pushes to them."""

import time
from itertools import chain

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from roomseer_deploy.dashboard.overview import Overview
from roomseer_deploy.dashboard.push_progress import push_summaries, room_updates


class DevicesApi:
    """The handlers of /api/devices and /api/pushes."""

    def __init__(self, overview: Overview) -> None:
        self._overview = overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/devices")(self.devices)
        router.get("/pushes")(self.pushes)
        return router

    def devices(self) -> Response:
        now_s = time.time()
        with self._overview.lock:
            devices = [
                room.vitals(now_s) | {"updates": [each.described() for each in room_updates(room)]}
                for room in self._overview.rooms.values()
            ]
        return JSONResponse(devices)

    def pushes(self) -> Response:
        overview = self._overview
        with overview.lock:
            updates = chain.from_iterable(map(room_updates, overview.rooms.values()))
            pushes = push_summaries(updates, overview.pushes.by_topic.values(), not overview.broker_fault)
            return JSONResponse({"zone": overview.site.zone.key, "pushes": pushes})
