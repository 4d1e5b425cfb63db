"""Whether the camera and the microphone must be closed: by command, or by the hour."""

import logging
from datetime import datetime
from pathlib import Path

from roomseer_edge.config.device import Config
from roomseer_edge.config.hours import Week
from roomseer_edge.core.files import sync_folder
from roomseer_edge.core.messages import AS_OF, Command, Payload
from roomseer_edge.device.clock import SET_BY_HAND, Clock, ClockSetting

logger = logging.getLogger(__name__)

BY_COMMAND, BY_SCHEDULE, _FOR_THE_CLOCK = "by command", "by schedule", "until its clock has been set"
_CLOCK_REMEDY = f"Let it reach a time server, or check `date` and run `sudo touch {SET_BY_HAND}`"
_CLOCK_PROBLEM = f"The device has pause_hours, so it is paused {_FOR_THE_CLOCK}. {_CLOCK_REMEDY}."
_WORDS = {b"on": True, b"true": True, b"1": True, b"off": False, b"false": False, b"0": False}


def wants_pause(command: Command) -> bool | None:
    """None if it says neither."""
    wanted = command.fields.get("paused", _WORDS.get(command.payload[:16].strip().lower()))
    return wanted if isinstance(wanted, bool) else None


class Pause:
    """Whether the device is paused, and why.

    A commanded pause is an empty file, which needs no room on the disk and cannot be damaged.
    Live sensors with hours stay closed while the clock cannot be trusted to tell them.
    """

    def __init__(self, state_dir: Path, hours: Week | None, is_live: bool = True) -> None:
        self._marker = state_dir / "paused"
        self._ended = state_dir / "resumed"
        """Its time is that of the last OFF."""
        self._hours = hours
        self._is_commanded = self._marker.exists()
        self._clock = ClockSetting(state_dir) if hours and is_live else None
        self._disk_problems: list[str] = []

    @property
    def problems(self) -> list[str]:
        return [*self._disk_problems, *[_CLOCK_PROBLEM] * self._awaits_clock]

    def reason(self, local_time: datetime) -> str | None:
        if self._is_commanded:
            return BY_COMMAND
        if self._awaits_clock:
            return _FOR_THE_CLOCK
        return BY_SCHEDULE if self._hours and local_time in self._hours else None

    def remember_clock(self) -> None:
        """Only the device itself calls it, and often. `doctor` and `preview` write nothing."""
        if self._clock:
            self._clock.remember()

    def is_outdated(self, command: Command) -> bool:
        """Whether it is a pause that the workstation has put back, not knowing that an OFF has ended it."""
        as_of_s = command.fields.get(AS_OF)
        return isinstance(as_of_s, float) and self._ended.exists() and as_of_s < self._ended.stat().st_mtime

    def obey(self, command: Command, local_time: datetime) -> Payload:
        """Returns the reply. An old retained OFF must not open the sensors, so a replay can only pause."""
        if (wanted := wants_pause(command)) is None:
            return {"ok": False, "error": 'Send ON, OFF or {"paused": true}.'}
        begins = wanted and not self._is_commanded
        ends = not wanted and not command.is_replay  # perhaps a pause that the broker lost before it came
        if begins or ends:
            self._is_commanded = wanted
            self._save()
        reason = self.reason(local_time)
        reply: Payload = {"ok": wanted == bool(reason), "paused": bool(reason)}
        return reply if reply["ok"] else reply | {"error": f"The device stays paused {reason}."}

    @property
    def _awaits_clock(self) -> bool:
        return self._clock is not None and not self._clock.is_set

    def _save(self) -> None:
        try:
            self._marker.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if self._is_commanded:
                self._marker.touch()
            else:
                self._marker.unlink(missing_ok=True)
                self._ended.touch()
            sync_folder(self._marker.parent)
            self._disk_problems = []
        except OSError as error:
            self._disk_problems = [
                f"A restart will undo the last pause command: {self._marker}: {error.strerror}."
            ]
            logger.warning("%s", *self._disk_problems)


def pause_remedy(reason: str) -> str:
    """What somebody who needs the sensors can do about a pause."""
    return _CLOCK_REMEDY if reason == _FOR_THE_CLOCK else "Try again when the pause is over"


def pause_reason(config: Config) -> str | None:
    """Why a live device with these settings is paused just now, if it is."""
    return Pause(config.resolved_state_dir(), config.pause_hours).reason(config.local_time(Clock().now()))
