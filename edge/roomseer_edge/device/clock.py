"""The wall clock, which may be wrong and may jump. Only stamps and hours read it; no timer does."""

import ctypes
import logging
import math
import sys
import time
from datetime import datetime, timezone

from roomseer_edge.core.messages import iso_time

logger = logging.getLogger(__name__)

JUMP_S = 5.0
JUMP_IS_NEWS_S = 3600.0
ASK_KERNEL_EVERY_S = 2.0
_TIME_ERROR = 5
_TIMEX_BYTES = 512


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
            self._jump = f"The clock jumped {way} by {abs(jump_s):.0f} s, to {iso_time(now)}."
            self._jumped_at_s = monotonic_s
            logger.warning("%s Durations and cooldowns are not affected.", self._jump)
        if monotonic_s - self._asked_at_s > ASK_KERNEL_EVERY_S:
            self._asked_at_s, self.is_synced = monotonic_s, _is_synced()
        return now

    @property
    def problems(self) -> list[str]:
        return [self._jump] if self._jump and time.monotonic() < self._jumped_at_s + JUMP_IS_NEWS_S else []


def _is_synced() -> bool | None:
    """The kernel's own word, as `timedatectl` shows it, whichever time service runs."""
    if sys.platform != "linux":
        return None
    state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))  # all zeros: only read
    return None if state < 0 else bool(state != _TIME_ERROR)
