"""The thread that copies the broker's pauses and instructions as they change, and puts back lost ones."""

import logging
import threading
from pathlib import Path

from roomseer_deploy.fleet.safekeeping import Safekeeper
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.retained import BrokerError
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

RETRY_S = 5.0
_POLL_S = 0.1


class Guard:
    """Has a `Safekeeper` look at the broker whenever it is woken."""

    def __init__(self, site_folder: Path) -> None:
        self._site_folder, self._safekeeper = site_folder, Safekeeper()
        self._is_due = threading.Event()

    def wake(self) -> None:
        self._is_due.set()

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_POLL_S):
            if self._is_due.is_set():
                self._is_due.clear()
                try:
                    self._safekeeper.look(Site.open(self._site_folder))  # a device may just have been revoked
                except (BrokerError, InputError) as error:
                    logger.debug("%s", error)  # the monitor reports both
                    stop.wait(RETRY_S)
                    self.wake()
