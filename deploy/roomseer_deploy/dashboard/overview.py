"""All the rooms of a site as they are now, from its folder and its broker's messages."""

import threading
import time

from roomseer_deploy.dashboard.payloads import Alert, Health, State
from roomseer_deploy.dashboard.pushes import Pushes
from roomseer_deploy.dashboard.room import REVOKED, UNKNOWN, UNSEEN, Room
from roomseer_deploy.dashboard.roster import Roster
from roomseer_deploy.fleet.board import StatusBoard
from roomseer_deploy.fleet.contact import SILENT, Contact
from roomseer_deploy.fleet.session import ANSWER_S
from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_edge.core.messages import ALERTS, HEALTH, ONLINE, PAUSE, SET, STATE, Command
from roomseer_edge.device.pause import wants_pause
from roomseer_edge.mqtt.connection import Received
from roomseer_edge.updates.instructions import MAX_ENVELOPE_BYTES


class Overview:
    """The present state of every room of a site.

    The monitor writes it and the page reads it, each under `lock`.
    """

    def __init__(self, site: Site) -> None:
        self.lock = threading.Lock()
        self.rooms: dict[str, Room] = {}
        self.revoked: dict[str, Room] = {}
        """Only their history is left."""
        self.broker_fault: str | None = None
        self.pushes = Pushes(site)
        self._board, self._roster = StatusBoard(), Roster(site)
        self._list_rooms()

    @property
    def site(self) -> Site:
        return self._roster.site

    @property
    def malformed(self) -> int:
        return self._board.malformed

    def details_of(self, name: str) -> RoomDetails:
        """Of any name, since the history outlives a room."""
        return self._roster.details_of(name)

    def reread_site(self) -> None:
        """It costs little unless a file has changed."""
        keys, revocations = self._roster.keys, self._roster.revocations
        if not self._roster.refresh():
            return
        for name in self._roster.revocations - revocations:  # another device may have the name by now
            self.rooms.pop(name, None)
            self._board.devices.pop(f"{self.site.name}/{name}", None)
        self._list_rooms()
        if keys != self._roster.keys:
            for room in self.rooms.values():
                room.verify_instructions(self._roster.keys)

    def note_new_connection(self) -> None:
        self._board.note_new_connection()
        for room in self.rooms.values():
            room.state_heard_s, room.is_pause_retained = None, False

    def names_to_ask(self) -> list[str]:
        """The devices that should now be asked to report."""
        return [name.partition("/")[2] for name in self._board.names_to_ask(time.monotonic())]

    def take(self, message: Received) -> tuple[Room, Alert] | None:
        """Returns an alert that is new."""
        _, _, name, topic = message.topic.split("/", 3)
        if name in self.revoked:
            return None
        if topic.startswith(f"{SET}/"):
            if room := self.rooms.get(name):
                self._note_command(room, topic.partition("/")[2], message)
            return None
        is_news = self._board.take(message.topic, message.payload, message.was_retained, time.monotonic())
        if not (contact := self._contact(name)):
            return None
        room = self.rooms.get(name) or self.rooms.setdefault(name, Room(name, self.details_of(name).zone))
        if contact.is_current(STATE, time.monotonic()):
            if topic == STATE or room.stretch is not contact.stretch:
                room.state_heard_s = room.last_seen_s = time.time()
                room.stretch = contact.stretch
        elif not contact.is_offline:  # if it is, its last span has yet to be written up to its last word
            room.state_heard_s = None
        try:
            alert = _read(room, topic, message) if is_news else None
        except ValueError:
            self._board.malformed += 1
            contact.doubt(topic)
            return None
        return (room, alert) if alert else None

    def update_statuses(self, has_broker: bool) -> None:
        now_s = time.monotonic()
        for room in self.rooms.values():
            contact = self._contact(room.name)
            room.status = _status(room, contact, now_s) if has_broker else UNKNOWN
            if contact and room.status == ONLINE:
                room.is_health_current = contact.is_current(HEALTH, now_s)
                room.state_heard_s = room.state_heard_s if contact.is_current(STATE, now_s) else None

    def _note_command(self, room: Room, name: str, message: Received) -> None:
        payload = message.payload[:MAX_ENVELOPE_BYTES]
        if name == PAUSE:
            room.is_pause_retained = message.was_retained and bool(wants_pause(Command(name, payload)))
        else:
            room.envelopes[name] = payload
            room.verify_instructions(self._roster.keys)

    def _contact(self, name: str) -> Contact | None:
        return self._board.devices.get(f"{self.site.name}/{name}")

    def _list_rooms(self) -> None:
        """Also those that only the broker knows, since the site's folder may be an old copy."""
        names = sorted(self._roster.names.union(filter(self._contact, self.rooms)))
        self.rooms = {name: self.rooms.get(name) or Room(name, self.details_of(name).zone) for name in names}
        self.revoked = {
            name: Room(name, self.details_of(name).zone, REVOKED) for name in self._roster.revoked
        }
        for room in (*self.rooms.values(), *self.revoked.values()):
            room.note_details(self.details_of(room.name))


def _read(room: Room, topic: str, message: Received) -> Alert | None:
    if topic == ALERTS:
        return Alert.model_validate_json(message.payload)
    if topic == STATE:
        room.state = State()  # even if the new one is malformed, the old one is over
        room.state = State.model_validate_json(message.payload)
    elif topic == HEALTH:
        room.note_health(Health.model_validate_json(message.payload), not message.was_retained, time.time())
    return None


def _status(room: Room, contact: Contact | None, now_s: float) -> str:
    """Online is a device that has spoken, and not one of which only the broker says so."""
    if contact is None:
        return SILENT if room.last_seen_s else UNSEEN
    status = contact.status_at(now_s)
    if status != ONLINE or contact.has_spoken:
        return status
    return SILENT if contact.asked_s is not None and now_s > contact.asked_s + ANSWER_S else UNKNOWN
