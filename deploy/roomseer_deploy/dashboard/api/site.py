"""The route that every view asks: the site's name, and what its banner warns of."""

from fastapi import APIRouter, Request

from roomseer_deploy.dashboard.monitor import Monitor
from roomseer_deploy.dashboard.notices.notifier import Notifier
from roomseer_deploy.history.alerts import count_unreviewed
from roomseer_deploy.history.database import open_history
from roomseer_deploy.site.folder import Site
from roomseer_edge.core.messages import Payload


class SiteApi:
    """The handler of /api/site."""

    def __init__(self, site: Site, monitor: Monitor, notifier: Notifier) -> None:
        self._site, self._monitor, self._notifier = site, monitor, notifier

    def router(self) -> APIRouter:
        router = APIRouter(prefix="/api")
        router.get("/site")(self.site)
        return router

    def site(self, request: Request) -> Payload:
        with open_history(self._site) as history:
            unreviewed = count_unreviewed(history)
        overview = self._monitor.overview
        faults = (
            overview.broker_fault and f"Trouble with the broker: {overview.broker_fault}",
            self._monitor.history.fault,
        )
        return {
            "name": self._site.name,
            "unreviewed": sum(unreviewed.values()),
            "warnings": [*filter(None, faults), *self._notifier.warnings()],
            "malformed": overview.malformed,
            "can_sign_out": request.app.state.has_token,
        }
