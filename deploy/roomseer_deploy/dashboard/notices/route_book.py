"""The routes of a running dashboard, which follow the site's files."""

import logging
import time

from roomseer_deploy.dashboard.notices.routes import read_routing
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.routes_file import ROUTES_FILE, WEBHOOK_FILE
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.stamps import stamp_of

logger = logging.getLogger(__name__)


class RouteBook:
    """The last routes that could be read. A mistake at the start is an error, and a later one a warning."""

    def __init__(self, site: Site, reread_s: float) -> None:
        self._folder, self._reread_s = site.folder, reread_s
        self._paths = site.folder / ROUTES_FILE, site.folder / WEBHOOK_FILE, site.devices_folder
        self._stamps, self._read_s = list(map(stamp_of, self._paths)), time.monotonic()
        self.routing = read_routing(site)
        self.fault: str | None = None

    def refresh(self) -> None:
        """At once after an edit, and now and then for the rooms' names, floors and rules."""
        stamps = list(map(stamp_of, self._paths))
        if stamps == self._stamps and time.monotonic() < self._read_s + self._reread_s:
            return
        self._stamps, self._read_s = stamps, time.monotonic()
        try:
            self.routing, self.fault = read_routing(Site.open(self._folder)), None
        except (InputError, OSError) as error:
            fault = f"The earlier routes are still in use. {error}".replace(f"{self._folder}/", "")
            if fault != self.fault:
                logger.warning("%s", fault)
            self.fault = fault
