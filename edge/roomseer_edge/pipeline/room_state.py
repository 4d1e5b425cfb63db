"""The `state` message: what the reporters say of the room, and how often that is sent."""

import math
from collections.abc import Iterable, Mapping

from roomseer_edge.config.regions import Polygon, contains
from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import Moment, Presence
from roomseer_edge.tasks.parts import Reporter
from roomseer_edge.tasks.registry import STATE_FIELDS

MIN_INTERVAL_S = 0.5
HEARTBEAT_S = 30.0


class RoomState:
    """The latest state of the room. It has every task's fields, whichever tasks are on."""

    def __init__(self, zones: Mapping[str, Polygon]) -> None:
        self._zones = zones
        self.fields: Payload = {}
        """Empty before the first tick."""
        self.confidences: dict[str, float] = {}
        """Of the fields that have one."""
        self.alternatives: dict[str, Mapping[object, float]] = {}
        """As in `Reporter`."""
        self._sent_fields: Payload = {}
        self._sent_s = -math.inf

    def update(self, moment: Moment, reporters: Iterable[Reporter], device_fields: Payload) -> bool:
        """True if the new state is to be sent: on a change, but not too often, and as a heartbeat."""
        self.fields, self.confidences, self.alternatives = dict.fromkeys(STATE_FIELDS), {}, {}
        for reporter in reporters:
            self.fields |= reporter.describe(moment)
            self.confidences |= reporter.confidences
            self.alternatives |= reporter.alternatives
        self.fields["zones"] = {name: _people_in(zone, moment.presence) for name, zone in self._zones.items()}
        self.fields |= device_fields
        wait_s = HEARTBEAT_S if self.fields == self._sent_fields else MIN_INTERVAL_S
        if is_due := moment.time_s - self._sent_s >= wait_s - 1e-6:
            self._sent_fields, self._sent_s = self.fields, moment.time_s
        return is_due


def _people_in(zone: Polygon, presence: Presence | None) -> int | None:
    if presence is None:
        return None
    return min(sum(contains(zone, place_xy) for place_xy in presence.occupants.places_xy), presence.people)
