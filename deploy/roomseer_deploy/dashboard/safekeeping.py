"""The thread that copies the broker's pauses and instructions as they change, and puts back lost ones."""

import logging
import math
import threading
import time
from pathlib import Path

from roomseer_deploy.fleet.safekeeping import Safekeeper
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.retained import BrokerError
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

RETRY_S = 5.0
_POLL_S = 0.1


class SafekeepingLoop:
    """A loop that has a `Safekeeper` look at the broker whenever it is woken."""

    def __init__(self, site_folder: Path) -> None:
        self._site_folder, self._safekeeper = site_folder, Safekeeper()
        self._due_s = math.inf

    def wake(self) -> None:
        self._due_s = -math.inf

    def run(self, stop: threading.Event) -> None:
        logged = ""
        while not stop.wait(_POLL_S):
            if time.monotonic() >= self._due_s:
                self._due_s = math.inf
                try:
                    self._safekeeper.look(Site.open(self._site_folder))  # a device may just have been revoked
                    logged = ""
                except (BrokerError, InputError) as error:
                    if str(error) != logged:
                        logged = str(error)
                        logger.warning("The waiting pauses and updates cannot be copied. %s", error)
                    self._due_s = min(self._due_s, time.monotonic() + RETRY_S)
