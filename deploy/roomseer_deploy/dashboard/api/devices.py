"""The route of the devices: their health, and their updates."""

import time

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from roomseer_deploy.dashboard.overview import Overview


class DevicesApi:
    """The handler of /api/devices."""

    def __init__(self, overview: Overview) -> None:
        self._overview = overview

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/devices")(self.devices)
        return router

    def devices(self) -> Response:
        now_s = time.time()
        with self._overview.lock:
            return JSONResponse([room.vitals(now_s) for room in self._overview.rooms.values()])
