"""The routes for monitoring: /metrics for Prometheus, and /healthz for a supervisor."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPStatus

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse, Response
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from roomseer_deploy.dashboard.gauges import GaugeReading, families, room_readings
from roomseer_deploy.dashboard.monitor import Monitor
from roomseer_deploy.dashboard.notices.notifier import Notifier
from roomseer_deploy.history.alerts import count_unreviewed
from roomseer_deploy.history.database import open_history
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.errors import InputError

_TEXT_FORMAT = "text/plain; version=0.0.4"
"""The one that every version of Prometheus reads."""


class MetricsApi(Collector):
    """The handlers of /metrics and /healthz."""

    def __init__(self, site: Site, monitor: Monitor, notifier: Notifier) -> None:
        self._site, self._monitor, self._notifier = site, monitor, notifier
        self._registry = CollectorRegistry()
        self._registry.register(self)

    def router(self) -> APIRouter:
        router = APIRouter()
        router.get("/metrics")(self.metrics)
        router.api_route("/healthz", methods=["GET", "HEAD"])(self.health)
        return router

    def metrics(self) -> Response:
        return Response(generate_latest(self._registry), media_type=_TEXT_FORMAT)

    def health(self) -> Response:
        """It needs no token, so it names no room and no address."""
        checks = {
            "no connection to the broker": self._has_broker,
            "the history cannot be written": not self._monitor.history.fault,
        }
        if causes := [cause for cause, is_well in checks.items() if not is_well]:
            return PlainTextResponse("; ".join(causes) + "\n", HTTPStatus.SERVICE_UNAVAILABLE)
        return PlainTextResponse("ok\n")

    def collect(self) -> list[Metric]:
        return families(self._site.name, self._readings())

    @property
    def _has_broker(self) -> bool:
        return self._monitor.is_ready.is_set() and not self._monitor.overview.broker_fault

    def _readings(self) -> Iterator[GaugeReading]:
        overview = self._monitor.overview
        yield GaugeReading("broker_connected", self._has_broker)
        yield GaugeReading("history_writable", not self._monitor.history.fault)
        for route, count in self._notifier.waiting().items():
            yield GaugeReading("notices_waiting", count, {"route": route})
        with overview.lock:
            names = list(overview.rooms)
            readings = [each for room in overview.rooms.values() for each in room_readings(room)]
        yield from readings
        # The other figures matter most when the disk is in trouble.
        with suppress(sqlite3.Error, InputError), open_history(self._site) as history:
            for name, count in (dict.fromkeys(names, 0) | count_unreviewed(history)).items():
                yield GaugeReading("room_unreviewed_alerts", count, {"room": name})
