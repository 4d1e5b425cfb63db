"""All the rooms of a site as they are now, from its folder and its broker's messages."""

import logging
import threading
import time
from contextlib import suppress
from zoneinfo import ZoneInfo

from roomseer_deploy.dashboard.payloads import Alert, Health, State
from roomseer_deploy.dashboard.pushes import Pushes
from roomseer_deploy.dashboard.room import UNKNOWN, UNSEEN, Room
from roomseer_deploy.fleet.board import SILENT, StatusBoard
from roomseer_deploy.fleet.device import trusted_keys
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import RoomDetails, room_details
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import ALERTS, HEALTH, SET, STATE
from roomseer_edge.mqtt.connection import Received
from roomseer_edge.updates.instructions import MAX_ENVELOPE_BYTES

logger = logging.getLogger(__name__)


class Overview:
    """The present state of every room of a site.

    The monitor writes it and the page reads it, each under `lock`.
    """

    def __init__(self, site: Site) -> None:
        self.lock = threading.Lock()
        self.site = site
        self.rooms: dict[str, Room] = {}
        self.broker_fault: str | None = None
        self.pushes = Pushes(site)
        self._board = StatusBoard()
        self._keys: list[str] = []
        self._details: dict[str, RoomDetails] = {}
        self._read_site()

    @property
    def malformed(self) -> int:
        return self._board.malformed

    def details_of(self, name: str) -> RoomDetails:
        """Of any name, since the history outlives a room."""
        return self._details.get(name) or RoomDetails(name, name, self._default_zone)

    def reread_site(self) -> None:
        try:
            self.site = Site.open(self.site.folder)
        except InputError as error:
            logger.warning("%s", error)
        else:
            self._read_site()

    def take(self, message: Received) -> tuple[Room, Alert] | None:
        """Returns an alert that is new."""
        _, _, name, topic = message.topic.split("/", 3)
        if name in self._revoked:
            return None
        if topic.startswith(f"{SET}/"):
            if room := self.rooms.get(name):
                room.envelopes[topic.partition("/")[2]] = message.payload[:MAX_ENVELOPE_BYTES]
                room.verify_instructions(self._keys)
            return None
        accepted = self._board.take(message.topic, message.payload, message.was_retained, time.monotonic())
        if f"{self.site.name}/{name}" not in self._board.devices:
            return None
        room = self.rooms.get(name) or self.rooms.setdefault(name, Room(name, self._default_zone))
        try:
            if accepted and topic == STATE:
                state = State.model_validate_json(message.payload)
                room.note_state(state, not message.was_retained, time.time())
            elif accepted and topic == HEALTH:
                health = Health.model_validate_json(message.payload)
                room.note_health(health, not message.was_retained, time.time())
            elif accepted and topic == ALERTS:
                return room, Alert.model_validate_json(message.payload)
        except ValueError:
            self._board.malformed += 1
            if topic == STATE:
                room.note_state(State(), not message.was_retained, time.time())
        return None

    def update_statuses(self, has_broker: bool) -> None:
        now_s = time.monotonic()
        for room in self.rooms.values():
            if not has_broker:
                room.status = UNKNOWN
            elif device := self._board.devices.get(f"{self.site.name}/{room.name}"):
                room.status = device.status_at(now_s)
            else:
                room.status = SILENT if room.last_seen_s else UNSEEN

    def _read_site(self) -> None:
        self._revoked = self.site.revoked_names
        self._default_zone = ZoneInfo(self.site.settings.time_zone or "UTC")
        keys = trusted_keys(self.site)
        for name in self._revoked:
            self.rooms.pop(name, None)
        if keys != self._keys:
            for room in self.rooms.values():
                room.verify_instructions(keys)
        self._keys = keys
        names = self.site.device_names
        for name in (*names, *self._revoked):
            with suppress(InputError):  # somebody may be editing it
                self._details[name] = room_details(self.site, name)
        for name in names:
            details = self.details_of(name)
            room = self.rooms.setdefault(name, Room(name, details.zone))
            room.zone, room.title = details.zone, details.title
