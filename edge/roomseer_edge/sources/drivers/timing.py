"""Which frames to keep, and when those of a network camera were taken."""

import math

from roomseer_edge.core.chunks import ANALYSED_FPS

BLOCK_S = 0.1
"""Sound is sent in blocks this long."""
MAX_BACKLOG_S = 1.0

_PERIOD_S = 1 / ANALYSED_FPS
_MAX_REORDERING_S = 1.0
_WINDOW_S = 1.0
_MAX_BUSY_SHARE = 0.9
"""A reader that is busier never waits for a packet, so their lateness may be its own doing."""


class Pacer:
    """Thins frames to `ANALYSED_FPS`, and keeps all of a jittery camera that runs at just that rate."""

    def __init__(self) -> None:
        self._due_s = -float("inf")

    def admits(self, time_s: float) -> bool:
        if time_s < self._due_s - _PERIOD_S / 4:
            return False
        self._due_s = max(self._due_s, time_s - _PERIOD_S / 4) + _PERIOD_S
        return True


class RemoteClock:
    """Maps a stream's timestamps to this machine's clock.

    It goes by the packets that arrive soonest, so network delays do not shift the times. If all of a second's
    packets are late, either the reader is too slow, or the camera's clock has lost that time and is followed.
    """

    def __init__(self) -> None:
        self.offset_s = math.inf
        self.is_overwhelmed = False
        """The reader is over `MAX_BACKLOG_S` behind, and is not catching up."""
        self._stamp_s = -math.inf
        self._began_s = self._busy_s = self._first_delay_s = self._least_delay_s = 0.0

    def note(self, stamp_s: float, arrival_s: float, busy_s: float = 0.0, has_b_frames: bool = False) -> None:
        """`busy_s` is the time that the reader spent on the packet before."""
        delay_s = arrival_s - stamp_s
        is_set_back = stamp_s < self._stamp_s - _MAX_REORDERING_S * has_b_frames
        self._stamp_s = stamp_s
        if is_set_back or self.offset_s == math.inf:
            self.offset_s = delay_s
            self._begin_window(arrival_s, delay_s)
            return
        self.offset_s = min(self.offset_s, delay_s)
        self._least_delay_s = min(self._least_delay_s, delay_s)
        self._busy_s += busy_s
        if (window_s := arrival_s - self._began_s) >= _WINDOW_S:
            if self._busy_s < _MAX_BUSY_SHARE * window_s:
                self.offset_s = self._least_delay_s
            is_behind = self._least_delay_s - self.offset_s > MAX_BACKLOG_S
            self.is_overwhelmed = is_behind and delay_s >= self._first_delay_s
            self._begin_window(arrival_s, delay_s)

    def _begin_window(self, arrival_s: float, delay_s: float) -> None:
        self._began_s, self._busy_s = arrival_s, 0.0
        self._first_delay_s = self._least_delay_s = delay_s
