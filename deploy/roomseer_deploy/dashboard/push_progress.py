"""How far each push has got, from its own record and from what its rooms report."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from roomseer_deploy.dashboard.payloads import shortened
from roomseer_deploy.dashboard.pushes import HeardRecord
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.fleet.device import WAITING, UpdateProgress, Updates
from roomseer_deploy.fleet.push_record import push_title
from roomseer_edge.core.messages import ONLINE, UPDATES, Payload
from roomseer_edge.updates.instructions import BundleInstruction, Instruction

_STAGES = {
    "active": "done",
    "probation": "trial",
    WAITING: "waiting",
    "failed": "failed",
    "reverted": "failed",
}


@dataclass(frozen=True)
class RoomUpdate:
    """A room's newest update of one kind."""

    kind: str
    progress: UpdateProgress
    instruction: Instruction | None
    """None if the broker no longer has it."""
    probation_left_s: float | None

    @property
    def stage(self) -> str:
        return _STAGES.get(self.progress.state, "going")

    def described(self) -> Payload:
        return {
            "title": _title(self.kind, [self]),
            "state": shortened(self.progress.state),
            "percent": min(max(self.progress.percent, 0), 100),
            "reason": shortened(self.progress.reason),
            "probation_left_s": self.probation_left_s,
        }


def room_updates(room: Room) -> list[RoomUpdate]:
    updates, found = room.health.updates or Updates(), []
    left_s = updates.probation_left_s if room.status == ONLINE else None
    for kind in UPDATES:
        instruction, refusal = room.instructions.get(kind), updates.refused
        progress = updates.newest(kind, instruction)
        if progress.state == WAITING and refusal and refusal.is_of(kind, room.envelopes[kind]):
            progress = UpdateProgress(serial=progress.serial, state="failed", reason=refusal.reason)
        if progress.serial:
            own = instruction if instruction and instruction.serial == progress.serial else None
            found.append(RoomUpdate(kind, progress, own, left_s if progress.state == "probation" else None))
    return found


def push_summaries(
    updates: Iterable[RoomUpdate], records: Iterable[HeardRecord], has_broker: bool
) -> list[Payload]:
    """Of each push that is some room's newest, or the newest of all. That one comes first."""
    by_push = defaultdict(list)
    for update in updates:
        by_push[update.progress.serial, update.kind].append(update)
    heard = {(each.record.serial, each.record.kind): each for each in records}
    newest = sorted(by_push.keys() | heard.keys())[-1:]
    summaries = {key: _from_rooms(*key, by_push[key]) for key in sorted({*by_push, *newest}, reverse=True)}
    for key in summaries.keys() & heard.keys():
        summaries[key] |= _from_record(heard[key], by_push[key], has_broker)
    return list(summaries.values())


def _from_rooms(serial: int, kind: str, updates: Collection[RoomUpdate]) -> Payload:
    """All that is known of a push that keeps no record, as those of 0.1.0 do not."""
    on_trial = [each for each in updates if each.stage == "trial"]
    lengths_s = [
        each.instruction.probation_s for each in on_trial if isinstance(each.instruction, BundleInstruction)
    ]
    left_s = [each.probation_left_s for each in on_trial if each.probation_left_s is not None]
    return {
        "id": f"{kind}-{serial}",
        "title": _title(kind, updates),
        "state": "unrecorded",
        "sent": len(updates),
        "stages": Counter(each.stage for each in updates),
        "probation_s": max(lengths_s, default=None),
        "probation_left_s": max(left_s, default=None),
        "probation_unknown": len(on_trial) - len(left_s),
    }


def _from_record(heard: HeardRecord, updates: Collection[RoomUpdate], has_broker: bool) -> Payload:
    record = heard.record
    return {
        **record.model_dump(include={"began_s", "total", "canary", "soak_left_s", "stopped_at"}),
        "title": shortened(record.title),
        "reason": shortened(record.reason),
        "state": heard.state(has_broker),
        "sent": max(record.sent, len(updates)),  # the record can be a heartbeat behind
    }


def _title(kind: str, updates: Collection[RoomUpdate]) -> str:
    if instructions := [each.instruction for each in updates if each.instruction]:
        return push_title(instructions)
    return "Models" if kind == BundleInstruction.topic_name else kind.capitalize()
