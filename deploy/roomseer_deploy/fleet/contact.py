"""What is known of one device, and how much of that is still so.

A broker hands out the last words of a dead device just as it does those of a living one. So a report is
current only if it came live on the present connections, the device's and ours, or a live one vouches for it.
"""

import math
from dataclasses import dataclass, field
from datetime import datetime, timezone

from roomseer_edge.core.messages import HEALTH, OFFLINE, ONLINE, STATE, Payload
from roomseer_edge.device.health import INTERVAL_S
from roomseer_edge.pipeline.room_state import HEARTBEAT_S
from roomseer_edge.pipeline.senses import MAX_WAIT_S

SILENT = "silent"
SILENT_AFTER_S = 3 * HEARTBEAT_S
_REPEATED_EVERY_S = {STATE: HEARTBEAT_S + MAX_WAIT_S, HEALTH: INTERVAL_S + MAX_WAIT_S}
"""A retained report that is older than this cannot be the device's latest."""


@dataclass
class Contact:
    """One device's availability, and its latest state and health. Times are monotonic."""

    first_seen_s: float
    heard_s: float | None = None
    is_offline: bool = False
    has_spoken: bool = False
    """Live, on our present connection. Until then it is only the broker that calls it online."""
    asked_s: float | None = None
    """When it was asked to speak."""
    status: str | None = None
    """`online`, `offline` or `silent`."""
    latest: dict[str, Payload] = field(default_factory=lambda: {STATE: {}, HEALTH: {}})
    stretch: object = field(default_factory=object)
    """Stands for one unbroken time in which the state is known. Each break brings another."""
    _was_online: bool = False
    """If so, an `online` may begin a new connection. If not, a state just ahead of it is of the same one."""
    _current_s: dict[str, float] = field(default_factory=dict)
    """By topic, when the latest was last known to be so."""
    _retained: set[str] = field(default_factory=set)
    """The topics whose latest came retained, and may yet be vouched for."""

    @property
    def is_to_be_asked(self) -> bool:
        return not (self.is_offline or self.has_spoken) and self.asked_s is None

    def status_at(self, now_s: float) -> str:
        """A broker that lost power together with the device never publishes its will."""
        if self.is_offline:
            return OFFLINE
        since_s = self.first_seen_s if self.heard_s is None else self.heard_s
        return SILENT if now_s - since_s > SILENT_AFTER_S else ONLINE

    def is_current(self, topic: str, now_s: float) -> bool:
        known_s = self._current_s.get(topic)
        if known_s is None or self.status_at(now_s) != ONLINE:
            return False
        return topic != STATE or now_s - known_s <= SILENT_AFTER_S

    def current(self, topic: str, now_s: float) -> Payload:
        """Empty if the latest may be out of date."""
        return self.latest[topic] if self.is_current(topic, now_s) else {}

    def note_new_connection(self) -> None:
        """Ours. Anything may have happened since the last."""
        self.has_spoken, self.asked_s = False, None
        self.doubt(STATE, HEALTH)

    def doubt(self, *topics: str) -> None:
        """Nothing is known of these from their last report until the next."""
        for topic in topics:
            self._await(topic)
        if STATE in topics:
            self.stretch = object()

    def note_availability(self, is_online: bool, is_live: bool, now_s: float) -> None:
        if not is_live:
            self.is_offline = self.is_offline if self.has_spoken else not is_online
            self._was_online |= is_online
        elif is_online:  # its health follows at once, but a first state has to wait for the sensors
            if self._was_online or STATE in self._retained:
                self._await(STATE)
            self.is_offline, self._was_online = False, True
            self.has_spoken, self.heard_s = True, now_s
        else:
            self.is_offline, self._was_online = True, False
            self.doubt(STATE, HEALTH)

    def note_report(self, topic: str, report: Payload, is_live: bool, now_s: float) -> bool:
        """True if it is news."""
        if is_live:
            self._note_live(topic, report, now_s)
        elif topic in self._current_s:  # on some brokers, what is retained can trail what is live
            return False
        else:
            self._retained.add(topic)
        if report == self.latest[topic]:
            return False
        self.latest[topic], sent_s = report, now_s - _age_s(report)
        self.heard_s = sent_s if self.heard_s is None else max(self.heard_s, sent_s)
        return True

    def _await(self, topic: str) -> None:
        self._current_s.pop(topic, None)
        self._retained.discard(topic)

    def _note_live(self, topic: str, report: Payload, now_s: float) -> None:
        self.doubt(*(each for each, latest in self.latest.items() if _has_restarted(latest, report)))
        other = HEALTH if topic == STATE else STATE
        if other in self._retained and _lag_s(self.latest[other], report) <= _REPEATED_EVERY_S[other]:
            self._current_s[other], self._was_online = now_s, True
        self._retained.clear()
        self.has_spoken, self.heard_s, self._current_s[topic] = True, now_s, now_s


def sent_at(payload: Payload) -> datetime | None:
    """In this computer's time zone."""
    try:
        return datetime.fromisoformat(str(payload.get("time")).replace("Z", "+00:00")).astimezone()
    except (ValueError, OverflowError):
        return None


def _age_s(payload: Payload) -> float:
    """A device whose clock is behind looks silent, but only until it speaks."""
    time = sent_at(payload)
    return max((datetime.now(timezone.utc) - time).total_seconds(), 0.0) if time else 0.0


def _has_restarted(earlier: Payload, later: Payload) -> bool:
    streams = earlier.get("stream"), later.get("stream")
    return all(streams) and streams[0] != streams[1]


def _lag_s(earlier: Payload, later: Payload) -> float:
    """By the time since the start of one run, which is right whatever the device's clock says."""
    try:
        is_one_run = earlier["stream"] and earlier["stream"] == later["stream"]
        return float(later["t"] - earlier["t"]) if is_one_run else math.inf
    except (KeyError, TypeError, OverflowError):
        return math.inf
