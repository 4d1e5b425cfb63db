"""Send instructions to a canary, then to ever larger waves, and stop at the first failure."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.push_record import PushRecord, recorded
from roomseer_deploy.fleet.session import Fleet
from roomseer_edge.core.errors import FailureError
from roomseer_edge.core.messages import printable
from roomseer_edge.core.names import name_list
from roomseer_edge.device.self_test import GPU_LIMIT_S
from roomseer_edge.updates.instructions import Instruction, SettingsInstruction

MIN_SOAK_S = 3.0
"""A bundle that crashes a device mostly does so on its first frames."""
WAVE_GROWTH = 5
STALL_S = 300.0
"""Beyond the time that a device allows itself."""
_CONFIRMED, _FAILED = ("probation", "active"), ("failed", "reverted")


class Display(Protocol):
    """Where a rollout shows its messages and its progress."""

    def say(self, line: str) -> None: ...

    def show_progress(self, done: float, total: int, detail: str) -> None: ...


@dataclass
class Rollout:
    """One push or rollback. It sends the instructions in waves, and waits for each device to confirm."""

    fleet: Fleet
    instructions: Sequence[Instruction]
    """At most one for each device. The first whose device is online and well goes first."""
    display: Display
    _sent: list[Instruction] = field(default_factory=list)
    _confirmed: set[str] = field(default_factory=set)
    _failed_before: dict[str, set[str]] = field(default_factory=dict)
    _record: PushRecord = field(init=False)

    def run(self, soak_s: float | None = None) -> None:
        """Returns when every online device has confirmed. With no soak at all, there is no canary either."""
        if self.instructions:
            self._record = PushRecord.of(self.instructions)
            with recorded(self.fleet, self._record):
                self._send_in_waves(soak_s)

    def _send_in_waves(self, soak_s: float | None) -> None:
        online = [each for each in self.instructions if self._device(each).is_online]
        online.sort(
            key=lambda each: (self._device(each).report.is_paused, bool(self._device(each).report.problems))
        )
        self._failed_before = {each.device: _failed_sensors(self._device(each)) for each in online}
        offline = [each for each in self.instructions if not self._device(each).is_online]
        for wave in _waves(online, first=len(online) if soak_s is None else 1):
            is_canary, self._sent = not self._sent, [*self._sent, *wave]
            self._send(wave)
            self._await(wave, len(online))
            if is_canary and soak_s is not None and (soak_s or len(self.instructions) > 1):
                self._soak(wave[0], max(soak_s, MIN_SOAK_S))
        self._send(offline)
        if offline:
            fate = "they catch up when they return" if offline[1:] else "it catches up when it returns"
            self.display.say(f"{name_list([each.device for each in offline])}: offline; {fate}")

    def _send(self, instructions: list[Instruction]) -> None:
        self.fleet.instruct(instructions)
        self._record.sent += len(instructions)

    def _await(self, wave: list[Instruction], total: int) -> None:
        states, changed_s = None, time.monotonic()
        while waiting := [each for each in wave if each.device not in self._confirmed]:
            self.fleet.brokers.poll()
            self._check()
            now = [self._state(each) for each in waiting]
            if now != states:
                states, changed_s = now, time.monotonic()
                detail = ", ".join(
                    f"{count} {state}" for state, count in Counter(state for state, _ in now).items()
                )
                done = len(self._confirmed) + sum(percent for _, percent in now) / 125
                self.display.show_progress(done, total, detail)
            elif (silent_s := time.monotonic() - changed_s) > STALL_S + max(map(self._allowance_s, waiting)):
                self._stop(
                    waiting[0], f"it has said nothing new for {silent_s:.0f} s, and may still take the update"
                )

    def _allowance_s(self, instruction: Instruction) -> float:
        if isinstance(instruction, SettingsInstruction):
            return instruction.patience_s
        return GPU_LIMIT_S if self._state(instruction)[0] == "testing" else 0.0

    def _soak(self, canary: Instruction, soak_s: float) -> None:
        if self._device(canary).report.is_paused:
            self.display.say(
                f"{canary.device} is paused like the rest, so the update meets no room until later"
            )
        elif soak_s > MIN_SOAK_S:
            self.display.say(f"Watching {canary.device} for {soak_s:g} s before going on")
        started_s = time.monotonic()
        while (elapsed_s := time.monotonic() - started_s) < soak_s:
            self._record.soak_left_s, self._record.canary = soak_s - elapsed_s, canary.device
            self.fleet.brokers.poll()
            self._check()
            self.display.show_progress(elapsed_s, round(soak_s), f"soaking on {canary.device}")
        # One that has crashed needs time to come back and say so. One that is back must speak up.
        device = self._device(canary)
        if not self.fleet.is_answering(device, STALL_S if soak_s > MIN_SOAK_S else 30):
            self._stop(canary, "it went offline after the update")
        self._check()
        self._record.canary = None

    def _check(self) -> None:
        for each in self._sent:
            device = self._device(each)
            progress, refusal = device.updates.of(each.name), device.updates.refused
            if refusal and refusal.is_of(each.name, device.envelopes[each.name]):
                self._stop(each, f"refused: {refusal.reason}")
            if progress.serial > each.serial:
                self._stop(each, "another push has overtaken this one")
            if progress.serial == each.serial and progress.state in _FAILED:
                self._stop(each, f"{progress.state}: {progress.reason}")
            is_taken = progress.serial == each.serial and progress.state in _CONFIRMED
            if (
                is_taken
                and each.device not in self._confirmed
                and "opening" not in device.report.sensors.values()
            ):
                self._confirm(each, device)

    def _confirm(self, instruction: Instruction, device: Device) -> None:
        if lost := _failed_sensors(device) - self._failed_before[device.name]:
            self._stop(instruction, f"its {' and '.join(sorted(lost))} failed after the update. Roll it back")
        self._confirmed.add(device.name)
        self.display.say(f"{device.name}: done, running {device.report.bundle}")

    def _stop(self, failed: Instruction, reason: str) -> None:
        self._record.stopped_at, self._record.reason = failed.device, reason
        changed, untouched = len(self._sent) - 1, len(self.instructions) - len(self._sent)
        rest = (
            f" {changed} others were sent it, and {untouched} were not." if len(self.instructions) > 1 else ""
        )
        raise FailureError(printable(f"Stopped at {failed.device}: {reason}.{rest}"))

    def _state(self, instruction: Instruction) -> tuple[str, int]:
        progress = self._device(instruction).updates.of(instruction.name)
        if progress.serial != instruction.serial:
            return "waiting", 0
        return progress.state, progress.percent if progress.state == "downloading" else 100

    def _device(self, instruction: Instruction) -> Device:
        return self.fleet.devices[instruction.device]


def _failed_sensors(device: Device) -> set[str]:
    return {sensor for sensor, status in device.report.sensors.items() if status == "failed"}


def _waves(instructions: list[Instruction], first: int) -> Iterator[list[Instruction]]:
    size = first
    while instructions:
        yield instructions[:size]
        instructions, size = instructions[size:], size * WAVE_GROWTH
