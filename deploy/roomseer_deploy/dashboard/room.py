"""What is known of one room now. Times are by this computer's clock, since a device's may be far out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from roomseer_deploy.dashboard.payloads import Health, State, shortened
from roomseer_deploy.fleet.device import WAITING, Device, Updates
from roomseer_deploy.fleet.status import WRONG_CLOCK_S
from roomseer_edge.core.messages import ONLINE, UPDATES, Payload
from roomseer_edge.updates.instructions import BundleInstruction, Instruction

UNSEEN, UNKNOWN = "unseen", "unknown"
"""Besides the board's statuses: it has never reported; the dashboard has no broker."""
HOT_C = 80
"""A Raspberry Pi begins to throttle."""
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
_WELL = ("ok", "opening", "absent", "paused", "dark", "muted")


@dataclass
class Room:
    """One room's latest state, health and updates, and the views of them that the API serves."""

    name: str
    zone: ZoneInfo
    status: str = UNSEEN
    state: State = field(default_factory=State)
    state_heard_s: float | None = None
    """When the last state came, unless the broker had merely retained it."""
    last_seen_s: float | None = None
    health: Health = field(default_factory=Health)
    health_s: float | None = None
    clock_skew_s: float = 0.0
    muted_until_s: dict[str, float] = field(default_factory=dict)
    envelopes: dict[str, bytes] = field(default_factory=dict)
    instructions: dict[str, Instruction | None] = field(default_factory=dict)
    title: str = ""

    def __post_init__(self) -> None:
        self.title = self.title or self.name

    def note_state(self, state: State, is_live: bool, now_s: float) -> None:
        self.state, self.state_heard_s = state, now_s if is_live else None
        if is_live:
            self.last_seen_s = now_s

    def note_health(self, health: Health, is_live: bool, now_s: float) -> None:
        claimed_s = health.time.timestamp() if health.time else now_s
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
        return list(self._problems()) if self.status == ONLINE else []

    def needs_attention(self) -> bool:
        """Whether its device does. Alerts are another matter."""
        return self.status not in (ONLINE, UNKNOWN) or bool(self.problems())

    def summary(self, now_s: float) -> Payload:
        """A reading that may be out of date is left out."""
        is_online = self.status == ONLINE
        state = self.state if is_online else State()
        return {
            "name": self.name,
            "title": self.title,
            "zone": self.zone.key,
            "status": self.status,
            "last_seen_s": None if is_online else self.last_seen_s,
            "occupancy": state.occupancy,
            "people": state.people,
            "activity": state.activity,
            "problems": self.problems(),
            "needs_attention": self.needs_attention(),
            "muted": self.mutes(now_s),
        }

    def vitals(self, now_s: float) -> Payload:
        return {
            **self.summary(now_s),
            **self.health.model_dump(include=_VITALS),
            "updates": list(self._updates()),
        }

    def details(self, now_s: float) -> Payload:
        is_online = self.status == ONLINE
        health = self.health if is_online else Health()
        return {
            **self.vitals(now_s),
            **health.model_dump(include={"scores", "level_dbfs", "rules", "preview"}),
            "report_age_s": now_s - self.health_s if is_online and self.health_s else None,
        }

    def _problems(self) -> Iterator[str]:
        health = self.health
        said = [shortened(problem) for problem in health.problems[:10]]
        yield from said
        for sensor in ("camera", "microphone"):
            status = health.sensors.get(sensor, "ok")
            if status not in _WELL and not any(sensor in problem.lower() for problem in said):
                yield shortened(f"The {sensor} {'has failed' if status == 'failed' else f'is {status}'}.")
        if (health.temperature_c or 0) >= HOT_C:
            yield "The device is overheating."
        # On connecting, it repeats a report up to a minute old.
        if abs(self.clock_skew_s) > 2 * WRONG_CLOCK_S:
            yield "The device's clock is wrong."
        for update in self._updates():
            if update["state"] in ("failed", "reverted"):
                yield f"The {update['kind']} update did not hold."

    def _updates(self) -> Iterator[Payload]:
        updates = self.health.updates or Updates()
        for kind in UPDATES:
            instruction = self.instructions.get(kind)
            progress, version = updates.newest(kind, instruction), None
            if isinstance(instruction, BundleInstruction) and instruction.serial == progress.serial:
                version = instruction.parcel.version if instruction.parcel else "as installed"
            reason = progress.reason
            if progress.state == WAITING and updates.refused and updates.refused.name == kind:
                reason = updates.refused.reason
            if progress.serial:
                yield {
                    "kind": kind,
                    "version": version,
                    "state": shortened(progress.state),
                    "percent": min(max(progress.percent, 0), 100),
                    "reason": shortened(reason),
                }
