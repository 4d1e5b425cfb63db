"""The wall clock, which may be wrong and may jump. Only stamps and hours read it; no timer does."""

import ctypes
import logging
import math
import os
import sys
import time
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path

from roomseer_edge.core.attention import JUMP_REMARK
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically
from roomseer_edge.core.messages import iso_time
from roomseer_edge.updates.boots import boot_id

logger = logging.getLogger(__name__)

JUMP_S = 5.0
JUMP_IS_NEWS_S = 3600.0
ASK_KERNEL_EVERY_S = 2.0
SET_BY_HAND = Path("/run/roomseer-clock-set")
"""Whoever vouches for the clock makes this file. A boot removes it."""
SET_BY_TIMESYNCD = Path("/run/systemd/timesync/synchronized")
_TIME_ERROR = 5
_UNKNOWN_ERROR_US = 16_000_000


class Timex(ctypes.Structure):
    """The start of what adjtimex(2) fills in. With no `modes`, it only reads."""

    _fields_ = (
        ("modes", ctypes.c_uint),
        ("offset", ctypes.c_long),
        ("freq", ctypes.c_long),
        ("maxerror", ctypes.c_long),
        ("esterror", ctypes.c_long),
        ("rest", ctypes.c_char * 512),
    )


class Clock:
    """Tells the time, whether it is synchronised, and when it has jumped."""

    def __init__(self) -> None:
        self._offset_s = time.time() - time.monotonic()
        self._jump = ""
        self._jumped_at_s = 0.0
        self._asked_at_s = -math.inf
        self.is_synced: bool | None = None

    def now(self) -> datetime:
        wall_s, monotonic_s = time.time(), time.monotonic()
        now = datetime.fromtimestamp(wall_s, timezone.utc)
        jump_s, self._offset_s = wall_s - monotonic_s - self._offset_s, wall_s - monotonic_s
        if abs(jump_s) > JUMP_S:
            way = "forward" if jump_s > 0 else "back"
            self._jump = f"{JUMP_REMARK} {way} by {abs(jump_s):.0f} s, to {iso_time(now)}."
            self._jumped_at_s = monotonic_s
            logger.warning("%s Durations and cooldowns are not affected.", self._jump)
        if monotonic_s - self._asked_at_s > ASK_KERNEL_EVERY_S:
            self._asked_at_s, self.is_synced = monotonic_s, _is_synced()
        return now

    @property
    def problems(self) -> list[str]:
        return [self._jump] if self._jump and time.monotonic() < self._jumped_at_s + JUMP_IS_NEWS_S else []


class ClockSetting:
    """Whether the clock has been set since boot. Until then, a board shows the time of its last shutdown.

    That is not the same as synchronised: nine hours after a time server's last answer, the kernel calls the
    clock unsynchronised again. It leaves `esterror` alone then, but chrony resets even that when it loses
    its servers or restarts. So a running device also notes the boot in which it saw the clock set.
    """

    def __init__(self, state_dir: Path) -> None:
        self._note, self._boot_id = state_dir / "clock-set", boot_id()
        self._is_noted = False
        with suppress(OSError, ValueError):
            self._is_noted = self._note.read_text() == self._boot_id
        self._is_set = self._is_noted or sys.platform != "linux"  # elsewhere there is no telling
        self._asked_at_s = -math.inf

    @property
    def is_set(self) -> bool:
        if not self._is_set and (now_s := time.monotonic()) - self._asked_at_s > ASK_KERNEL_EVERY_S:
            self._asked_at_s = now_s
            self._is_set = (
                bool(_is_synced())
                or ask_kernel()[1].esterror < _UNKNOWN_ERROR_US
                or any(map(os.path.exists, (SET_BY_HAND, SET_BY_TIMESYNCD)))
            )
        return self._is_set

    def remember(self) -> None:
        """For the runs that follow in this boot. Call it often: it writes once."""
        if self._boot_id and not self._is_noted and self.is_set:
            self._is_noted = True
            try:
                write_atomically(self._note, self._boot_id.encode())
            except InputError as error:
                logger.warning("%s", error)


def seconds_since_boot() -> float:
    """It never jumps, is the same for every process, and goes on through a suspend."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()


def ask_kernel() -> tuple[int, Timex]:
    """The clock's state, which is negative if the kernel will not say, and its errors."""
    timex = Timex(maxerror=_UNKNOWN_ERROR_US, esterror=_UNKNOWN_ERROR_US)
    return ctypes.CDLL(None).adjtimex(ctypes.byref(timex)), timex


def _is_synced() -> bool | None:
    """As `timedatectl` shows it. Without `rtcsync`, chrony lowers the error but leaves the state."""
    if sys.platform != "linux":
        return None
    state, timex = ask_kernel()
    return None if state < 0 else state != _TIME_ERROR or timex.maxerror < _UNKNOWN_ERROR_US
