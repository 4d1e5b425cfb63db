"""Lasting faults: a lost broker, a silent device, and a device's problems."""

import re
import time
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from roomseer_deploy.dashboard.notices.compose import Composer
from roomseer_deploy.dashboard.notices.notice import Notice
from roomseer_deploy.dashboard.notices.routes import Route
from roomseer_deploy.dashboard.notices.routes_toml import FaultKind
from roomseer_deploy.dashboard.room import UNKNOWN, UNSEEN, Room
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_edge.core.messages import ONLINE

_QUANTITY = re.compile(r"\b\d[\d.,:]* ?\w*")


class Fault(NamedTuple):
    """One thing that can be wrong."""

    kind: FaultKind
    device: str = ""
    gist: str = ""
    """A problem's wording without its quantities, which change while it lasts."""


class Observation:
    """The faults that are present at one moment."""

    def __init__(self, has_broker: bool, rooms: Collection[Room]) -> None:
        self.rooms = {
            room.name: room for room in rooms if has_broker and room.status not in (UNSEEN, UNKNOWN)
        }
        """Those of which anything is known."""
        self.present: dict[Fault, str] = {} if has_broker else {Fault("broker"): ""}
        """With the wording of each problem."""
        for room in self.rooms.values():
            if room.status != ONLINE:
                self.present[Fault("silence", room.name)] = ""
            for problem in room.problems():
                self.present[Fault("problems", room.name, _QUANTITY.sub("#", problem))] = problem

    def is_known(self, fault: Fault) -> bool:
        """A device that is away has not recovered, nor has a sensor that a pause has closed."""
        if fault.kind == "broker" or fault in self.present:
            return True
        if (room := self.rooms.get(fault.device)) is None:
            return False
        has_reported = room.status == ONLINE and room.is_health_current and room.health_s is not None
        return fault.kind == "silence" or (has_reported and not room.state.paused)


class FaultWatch:
    """Tells one route once that a fault has lasted, and once that it is over, even across restarts.

    What changes outside the route's hours is told when they begin, if it is still so.
    """

    def __init__(self, route: str, history: HistoryWriter, composer: Composer, patience_s: float) -> None:
        self._route, self._history, self._composer, self._patience_s = route, history, composer, patience_s
        rows = history.read("SELECT kind, device, gist, wording FROM told_faults WHERE route = ?", route)
        self._told: dict[Fault, str] = {Fault(*fault): wording for *fault, wording in rows}
        self._changed_s: dict[Fault, float] = {}
        """Since when each has been otherwise than the route was told."""
        history.on_forgetting(self._forget_room)

    def notices(self, route: Route, seen: Observation, now_s: float) -> Iterator[Notice]:
        """Call it inside a batch."""
        changed = sorted(seen.present.keys() ^ self._told.keys())
        self._changed_s = {
            fault: self._changed_s.get(fault, now_s)
            for fault in changed
            if seen.is_known(fault) and self._concerns(route, fault, seen)
        }
        waits_s: dict[tuple[FaultKind, bool], dict[Fault, float]] = {}
        for fault, since_s in self._changed_s.items():
            waits_s.setdefault((fault.kind, fault in seen.present), {})[fault] = now_s - since_s
        for (kind, is_present), alike in waits_s.items():
            if max(alike.values()) >= self._patience_s:
                # Rooms that one cause has hit are noticed up to a minute apart, and share a notice.
                together = [fault for fault, wait_s in alike.items() if wait_s >= self._patience_s / 2]
                wordings = {fault: self._note_told(fault, seen) for fault in together}
                yield self._notice(kind, is_present, wordings, seen.rooms)

    def _forget_room(self, device: str) -> None:
        self._told = {fault: wording for fault, wording in self._told.items() if fault.device != device}

    def _concerns(self, route: Route, fault: Fault, seen: Observation) -> bool:
        if fault.kind not in route.faults:
            return False
        if fault.kind == "broker":
            return route.is_open(time.time(), self._composer.zone)
        zone = seen.rooms[fault.device].zone
        return route.choice.has_device(fault.device) and route.is_open(time.time(), zone)

    def _note_told(self, fault: Fault, seen: Observation) -> str:
        """Returns its wording."""
        del self._changed_s[fault]
        if fault in seen.present:
            wording = self._told[fault] = seen.present[fault]
            self._history.write(
                "INSERT INTO told_faults VALUES (?, ?, ?, ?, ?)", self._route, *fault, wording
            )
            return wording
        statement = "DELETE FROM told_faults WHERE (route, kind, device, gist) = (?, ?, ?, ?)"
        self._history.write(statement, self._route, *fault)
        return self._told.pop(fault)

    def _notice(
        self, kind: FaultKind, is_present: bool, wordings: Mapping[Fault, str], rooms: Mapping[str, Room]
    ) -> Notice:
        if kind == "broker":
            return self._composer.broker(is_present)
        if kind == "silence":
            return self._composer.silence([rooms[fault.device] for fault in wordings], is_present)
        alike: dict[str, list[Fault]] = {}
        for fault in wordings:
            alike.setdefault(fault.gist, []).append(fault)
        shared = {
            _shared_wording(faults, wordings, rooms): [rooms[fault.device] for fault in faults]
            for faults in alike.values()
        }
        return self._composer.problems(shared, is_present)


def _shared_wording(faults: list[Fault], wordings: Mapping[Fault, str], rooms: Mapping[str, Room]) -> str:
    """Where the rooms' figures differ, it says whose it gives."""
    first = wordings[faults[0]]
    is_alike = all(wordings[fault] == first for fault in faults)
    return first if is_alike else f"{first} (The figures are those of {rooms[faults[0].device].title}.)"
