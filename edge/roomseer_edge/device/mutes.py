"""Muted rules, kept through restarts and reboots.

Within a boot, a mute runs on the time since that boot, whatever the clock does. How long the board was off,
only the clock can tell. So after a reboot a mute ends at the sooner of two times: when it has been counted
down, and when the clock says. A wrong clock can therefore end it early, but never prolong it.
"""

import logging
import math
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically
from roomseer_edge.device.clock import JUMP_S, Clock, ClockSetting, seconds_since_boot
from roomseer_edge.pipeline.alerts import Alerts
from roomseer_edge.updates.boots import boot_id

logger = logging.getLogger(__name__)

SAVE_EVERY_S = 300.0
"""A power cut loses no more of the countdown than this."""


class _Mute(BaseModel):
    end_uptime_s: float
    end_wall_s: float
    awaits_clock: bool = False
    """It is from an earlier boot, and the clock has not been set since."""


class _Record(BaseModel):
    boot_id: str | None = None
    uptime_s: float = 0.0
    mutes: dict[str, _Mute] = {}


class Mutes:
    """A device's `mutes.json`, and how long each rule in it is still muted."""

    def __init__(self, folder: Path, clock: Clock, setting: ClockSetting) -> None:
        self._path, self._clock, self._setting = folder / "mutes.json", clock, setting
        self._boot_id = boot_id()
        self._saved_s = -math.inf
        self.problems: list[str] = []
        record = _Record()
        with suppress(OSError, ValueError):
            record = _Record.model_validate_json(self._path.read_bytes())
        self._mutes = record.mutes
        if record.boot_id != self._boot_id or record.uptime_s > seconds_since_boot():
            for mute in self._mutes.values():
                mute.end_uptime_s -= record.uptime_s
                mute.awaits_clock = True

    def set(self, rule: str, for_s: float) -> None:
        before = self._mutes.get(rule)
        self._mutes[rule] = mute = _Mute(
            end_uptime_s=seconds_since_boot() + for_s, end_wall_s=self._clock.now().timestamp() + for_s
        )
        self._save()
        if self.problems and before and before.end_uptime_s > mute.end_uptime_s:
            with suppress(OSError):
                self._path.unlink()  # which needs no room. The longer mute must not come back.

    def apply(self, alerts: Alerts, time_s: float) -> None:
        """Call it often, with the pipeline's time. A rule that the settings have dropped may yet return."""
        if not (self._mutes or self.problems):
            return
        uptime_s, wall_s = seconds_since_boot(), self._clock.now().timestamp()
        is_due = uptime_s - self._saved_s >= SAVE_EVERY_S
        for rule, mute in list(self._mutes.items()):
            left_s = mute.end_uptime_s - uptime_s
            if mute.awaits_clock:
                left_s = min(left_s, mute.end_wall_s - wall_s)
                if self._setting.is_set:
                    mute.end_uptime_s, mute.awaits_clock, is_due = uptime_s + left_s, False, True
            elif abs(wall_s + left_s - mute.end_wall_s) > JUMP_S:
                mute.end_wall_s, is_due = wall_s + left_s, True
            if rule in alerts:
                alerts.mute(rule, time_s + left_s if left_s > 0 else -math.inf)
            if mute.end_uptime_s <= uptime_s:
                del self._mutes[rule]
                is_due = True
        if is_due:
            self._save()

    def close(self) -> None:
        if self._mutes:
            self._save()

    def _save(self) -> None:
        self._saved_s = seconds_since_boot()
        record = _Record(boot_id=self._boot_id, uptime_s=self._saved_s, mutes=self._mutes)
        try:
            write_atomically(self._path, record.model_dump_json().encode())
            self.problems = []
        except InputError as error:
            path, cause, _ = error.args
            problems = [f"A restart may end the mutes early: {path}: {cause}."] if self._mutes else []
            if problems and not self.problems:
                logger.warning("%s", *problems)
            self.problems = problems
