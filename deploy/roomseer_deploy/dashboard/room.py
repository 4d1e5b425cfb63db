"""What is known of one room now. Times are by this computer's clock, since a device's may be far out."""

import math
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from roomseer_deploy.dashboard.payloads import Health, State, shortened
from roomseer_deploy.dashboard.rule_states import rule_states
from roomseer_deploy.fleet.attention import faults, is_remark
from roomseer_deploy.fleet.device import Device
from roomseer_deploy.site.room_details import RoomDetails
from roomseer_edge.config.rules import Rule
from roomseer_edge.core.messages import ONLINE, Payload
from roomseer_edge.pipeline.hindrance import hindered
from roomseer_edge.updates.instructions import Instruction

UNSEEN, UNKNOWN, REVOKED = "unseen", "unknown", "revoked"
"""Besides the board's statuses: it never reported; there is no broker, or no answer yet; it is cut off."""
LIVE_WITHIN_S = 4.0
"""A report's sound is its peak since the one before, so it is live only if that one is this recent."""
_MUTE_JITTER_S = 10
_VITALS = {
    "bundle",
    "software",
    "sensors",
    "temperature_c",
    "fps",
    "cpu_percent",
    "clock_synced",
    "outbox_depth",
}


@dataclass
class Room:
    """One room's latest state, health and updates, and the views of them that the API serves."""

    name: str
    zone: ZoneInfo
    status: str = UNKNOWN
    state: State = field(default_factory=State)
    state_heard_s: float | None = None
    """When the state was last known to be so. None if it may be out of date."""
    stretch: object = None
    """As its contact's was then."""
    last_seen_s: float | None = None
    health: Health = field(default_factory=Health)
    health_s: float | None = None
    clock_skew_s: float = 0.0
    muted_until_s: dict[str, float] = field(default_factory=dict)
    envelopes: dict[str, bytes] = field(default_factory=dict)
    instructions: dict[str, Instruction | None] = field(default_factory=dict)
    title: str = ""
    floor: str | None = None
    capacity: int | None = None
    is_health_current: bool = True
    is_pause_retained: bool = False
    """Whether the broker holds a pause for its device, which that gets at each connect."""
    peaks_since_s: float = -math.inf
    """When the time that the health's sound covers began."""

    def __post_init__(self) -> None:
        self.title = self.title or self.name

    def note_details(self, details: RoomDetails) -> None:
        self.zone, self.title, self.floor = details.zone, details.title, details.floor
        self.capacity = details.capacity

    def note_health(self, health: Health, is_live: bool, now_s: float) -> None:
        claimed_s = health.time.timestamp() if health.time else now_s
        covered_s = claimed_s - self.health.time.timestamp() if self.health.time else math.inf
        self.peaks_since_s = now_s - covered_s if is_live and covered_s >= 0 else -math.inf
        self.health, self.health_s = health, now_s if is_live else min(claimed_s, now_s)
        if is_live:
            self.clock_skew_s = claimed_s - now_s
        if is_live or (health.clock_synced and claimed_s <= now_s):
            self.last_seen_s = max(self.last_seen_s or 0, self.health_s)
        ends_s = {rule: self.health_s + left_s for rule, left_s in health.muted.items()}
        self.muted_until_s = {
            rule: known_s if abs(known_s - end_s) < _MUTE_JITTER_S else end_s
            for rule, end_s in ends_s.items()
            for known_s in [self.muted_until_s.get(rule, end_s)]
        }

    def verify_instructions(self, keys: list[str]) -> None:
        device = Device(self.name, envelopes=self.envelopes)
        self.instructions = {name: device.instruction(name, keys) for name in self.envelopes}

    def mutes(self, now_s: float) -> dict[str, float]:
        return {rule: end_s for rule, end_s in self.muted_until_s.items() if end_s > now_s}

    def problems(self) -> list[str]:
        """Its faults now, as sentences. Nothing is known of those of a device that is away."""
        if not self._has_present_health:
            return []
        return [shortened(fault) for fault in faults(self.health, self.clock_skew_s, self.instructions)]

    def needs_attention(self) -> bool:
        """Whether its device does. Alerts are another matter."""
        return self.status not in (ONLINE, UNKNOWN, REVOKED) or bool(self.problems())

    @property
    def present_state(self) -> State:
        """One that may be out of date says nothing."""
        return self.state if self.status == ONLINE and self.state_heard_s is not None else State()

    def summary(self, now_s: float) -> Payload:
        is_online, state = self.status == ONLINE, self.present_state
        return {
            "name": self.name,
            "title": self.title,
            "floor": self.floor,
            "capacity": self.capacity,
            "zone": self.zone.key,
            "status": self.status,
            "last_seen_s": None if is_online else self.last_seen_s,
            "occupancy": state.occupancy,
            "people": state.people,
            "activity": state.activity,
            "has_zones": bool(self.state.zones),
            "camera": state.camera,
            "problems": self.problems(),
            "needs_attention": self.needs_attention(),
            "muted": self.mutes(now_s),
        }

    def vitals(self, now_s: float) -> Payload:
        """Of a device that is away, they are as it last reported them."""
        is_superseded = self.status == ONLINE and not self.is_health_current
        return {
            **self.summary(now_s),
            **(Health() if is_superseded else self.health).model_dump(include=_VITALS),
        }

    def details(self, now_s: float, written_rules: list[Rule]) -> Payload:
        health = self.health if self._has_present_health else Health()
        deafness = _deafness(health)
        is_live = now_s - self.peaks_since_s <= LIVE_WITHIN_S and not deafness
        return {
            **self.vitals(now_s),
            **(health if is_live else Health()).model_dump(include={"scores", "level_dbfs"}),
            "zones": list(self.present_state.zone_counts.items()),
            "pause_reason": health.paused and shortened(health.paused),
            "is_pause_retained": self.is_pause_retained,
            "deafness": deafness,
            "preview": health.preview,
            "rules": rule_states(health, written_rules),
            "remarks": [shortened(each) for each in health.problems[:10] if is_remark(each)],
        }

    @property
    def _has_present_health(self) -> bool:
        return self.status == ONLINE and self.is_health_current


def _deafness(health: Health) -> str:
    """A microphone that the settings leave closed is `absent`, like one that is missing."""
    if health.running and "microphone" not in health.running.sensors:
        return "it is set to use no microphone"
    return hindered("", ["microphone"], health.sensors)
