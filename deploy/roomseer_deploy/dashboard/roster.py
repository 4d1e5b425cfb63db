"""The rooms that a site's folder lists, read again whenever its files change."""

import logging
import os
from collections import Counter
from contextlib import suppress

from roomseer_deploy.fleet.device import trusted_keys
from roomseer_deploy.site.folder import DEVICE_FILE, SITE_FILE, Site
from roomseer_deploy.site.room_details import ROOM_FILE, RoomDetails, room_details
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.stamps import Stamp, stamp_of

logger = logging.getLogger(__name__)


class Roster:
    """A site's rooms as its folder has them. A file that cannot be read counts as it was before."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self._details: dict[str, RoomDetails] = {}
        self._site_stamp: Stamp = None
        self._room_stamps: dict[str, tuple[Stamp, Stamp]] = {}
        self._read_rooms(self._stamp_rooms())

    def details_of(self, name: str) -> RoomDetails:
        """Of any name, since the history outlives a room."""
        return self._details.get(name) or RoomDetails(name, name, self.site.zone)

    def refresh(self) -> bool:
        """True if anything has changed."""
        site_stamp, room_stamps = stamp_of(self.site.folder / SITE_FILE), self._stamp_rooms()
        if (site_stamp, room_stamps) == (self._site_stamp, self._room_stamps):
            return False
        self._site_stamp = site_stamp
        try:
            self.site = Site.open(self.site.folder)
        except InputError as error:
            logger.warning("%s", error)
        self._read_rooms(room_stamps)
        return True

    def _stamp_rooms(self) -> dict[str, tuple[Stamp, Stamp]]:
        with suppress(OSError), os.scandir(self.site.devices_folder) as folders:
            return {
                each.name: (stamp_of(f"{each.path}/{DEVICE_FILE}"), stamp_of(f"{each.path}/{ROOM_FILE}"))
                for each in folders
            }
        return {}

    def _read_rooms(self, stamps: dict[str, tuple[Stamp, Stamp]]) -> None:
        site = self.site
        self.names, self.revoked, self.keys = set(site.device_names), site.revoked_names, trusted_keys(site)
        self.revocations = Counter(entry.device for entry in site.settings.revocations)
        """By name, how many of its devices have been revoked."""
        for name in (name for name, stamp in stamps.items() if stamp != self._room_stamps.get(name)):
            try:
                self._details[name] = room_details(site, name)
            except InputError as error:
                logger.warning("%s", error)
        self._room_stamps = stamps
