"""The routes for monitoring: /metrics and /healthz."""

from fastapi import APIRouter

from roomseer_deploy.dashboard.monitor import Monitor
from roomseer_deploy.dashboard.notices.notifier import Notifier
from roomseer_deploy.site.folder import Site


class MetricsApi:
    """The handlers of /metrics and /healthz."""

    def __init__(self, site: Site, monitor: Monitor, notifier: Notifier) -> None:
        self._site, self._monitor, self._notifier = site, monitor, notifier

    def router(self) -> APIRouter:
        return APIRouter()
