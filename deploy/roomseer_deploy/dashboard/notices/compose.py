"""The wording of notices."""

import hashlib
import re
import secrets
import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

from roomseer_deploy.dashboard.notices.notice import Notice
from roomseer_deploy.dashboard.payloads import Alert
from roomseer_deploy.dashboard.room import Room
from roomseer_edge.core.messages import Payload, iso_time, printable

BODY_VERSION = 1
_MAX_NAMED = 20
_MAX_PROBLEMS = 3
_LOOKALIKES = str.maketrans("@<>[]`*~#|\\", "\uff20\u2039\u203a()'\u2217\u223c\uff03\u00a6\u29f5")


def as_chat_text(text: str) -> str:
    """It can ping nobody and link to nothing. Chats differ in their escapes, so it uses lookalikes."""
    text = re.sub(r"&(?=#|\w+;)", "\uff06", text).translate(_LOOKALIKES)
    text = re.sub(r"(?<=\S)\.(?=[^\s\d.])", "\u2024", text)
    return re.sub(r":(?=[^\s\d])", "\u2236", text)


def abridged(names: Sequence[str], at_most: int = _MAX_NAMED, separator: str = ", ") -> str:
    """As in "a, b, c and 7 more"."""
    more = f" and {len(names) - at_most} more" if len(names) > at_most else ""
    return separator.join(names[:at_most]) + more


def alert_key(site_name: str, device: str, alert_id: str) -> str:
    return hashlib.sha256(f"{site_name}/{device}/{alert_id}".encode()).hexdigest()[:32]


class Composer:
    """Makes the notices of one site. Times are in the room's zone, or else in the site's."""

    def __init__(self, site_name: str, zone: ZoneInfo) -> None:
        self._site_name, self.zone = site_name, zone

    def alert(self, room: Room, alert: Alert, time_s: float, is_time_estimated: bool) -> Notice:
        text = f"Alert in {room.title}: {alert.message or alert.rule}"
        when = _when("received" if is_time_estimated else "raised", time_s, room.zone)
        fields = {"kind": "alert", "devices": [room.name], "alert": alert.model_dump(mode="json")}
        return self._notice(alert_key(self._site_name, room.name, alert.id), text, when, time_s, fields)

    def broker(self, is_lost: bool) -> Notice:
        if is_lost:
            return self._fault("broker_lost", "The dashboard has lost its broker", [])
        return self._fault("broker_back", "The dashboard has its broker again", [])

    def silence(self, rooms: Sequence[Room], is_silent: bool) -> Notice:
        kind, lead = ("silent", "Gone silent") if is_silent else ("back", "Reporting again")
        return self._fault(kind, f"{lead}: {_titles(rooms)}", rooms)

    def problems(self, rooms_by_problem: Mapping[str, Sequence[Room]], is_present: bool) -> Notice:
        kind, lead = ("problem", "Problem") if is_present else ("problem_over", "No longer reported")
        shared = rooms_by_problem.items()
        text = abridged(
            [f"{lead} in {_titles(rooms)}: {each}" for each, rooms in shared], _MAX_PROBLEMS, " · "
        )
        problems = [{"text": each, "devices": [room.name for room in rooms]} for each, rooms in shared]
        by_name = {room.name: room for _, rooms in shared for room in rooms}
        return self._fault(kind, text, list(by_name.values()), problems=problems)

    def _fault(self, kind: str, text: str, rooms: Sequence[Room], **details: object) -> Notice:
        now_s, zones = time.time(), {room.zone for room in rooms}
        when = _when("noticed", now_s, zones.pop() if len(zones) == 1 else self.zone)
        fields = {"kind": kind, "devices": [room.name for room in rooms], **details}
        return self._notice(secrets.token_hex(16), text, when, now_s, fields)

    def _notice(self, key: str, text: str, when: str, time_s: float, fields: Payload) -> Notice:
        stamp = iso_time(datetime.fromtimestamp(time_s, timezone.utc))
        about = {"v": BODY_VERSION, "id": key, "site": self._site_name, "time": stamp, **fields}
        return Notice(printable(text), when, about, time.time())


def _titles(rooms: Sequence[Room]) -> str:
    return abridged([room.title for room in rooms])


def _when(verb: str, time_s: float, zone: ZoneInfo) -> str:
    return f"{verb} {datetime.fromtimestamp(time_s, zone):%a %d %b %H:%M %Z}"
