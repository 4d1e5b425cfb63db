"""What somebody has to see to in a room. The page, the notices and `status --check` all go by this."""

from collections.abc import Iterator, Mapping

from roomseer_deploy.fleet.device import WAITING, Report, Updates
from roomseer_edge.core.attention import HOT_C, REMARKS
from roomseer_edge.core.messages import UPDATES
from roomseer_edge.updates.instructions import Instruction

WRONG_CLOCK_S = 60
_WELL = ("ok", "opening", "absent", "paused", "dark", "muted")
"""A noise gate mutes too. The device lists a problem once a sensor has been absent or muted for too long."""


def is_remark(problem: str) -> bool:
    """Whether one of a device's `problems` is only advice or news, with nothing to mend."""
    return problem.startswith(REMARKS)


def faults(
    report: Report, clock_skew_s: float, instructions: Mapping[str, Instruction | None]
) -> Iterator[str]:
    """Those of a device that answers, as sentences. `instructions` are its retained updates, by kind."""
    said = [problem for problem in report.problems if not is_remark(problem)][:10]
    yield from said
    for sensor in ("camera", "microphone"):
        status = report.sensors.get(sensor, "ok")
        if status not in _WELL and not any(sensor in problem.lower() for problem in said):
            yield f"The {sensor} {'has failed' if status == 'failed' else f'is {status}'}."
    if (report.temperature_c or 0) >= HOT_C:
        yield "The device is overheating."
    if abs(clock_skew_s) > 2 * WRONG_CLOCK_S:  # on connecting, it repeats a report up to a minute old
        yield "The device's clock is wrong."
    updates = report.updates or Updates()
    for kind in UPDATES:
        state = updates.newest(kind, instructions.get(kind)).state
        if state in ("failed", "reverted"):
            yield f"The {kind} update did not hold."
        elif state == WAITING and updates.refused and updates.refused.name == kind:
            yield f"The {kind} update was refused."
