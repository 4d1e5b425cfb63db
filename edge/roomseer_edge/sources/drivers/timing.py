"""Which frames to keep, and when those of a network camera were taken."""

from roomseer_edge.core.chunks import ANALYSED_FPS

BLOCK_S = 0.1
"""Sound is sent in blocks this long."""

_PERIOD_S = 1 / ANALYSED_FPS
_MAX_CLOCK_ERROR = 0.01
_MAX_REORDERING_S = 1.0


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

    It goes by the packets that arrive soonest, so network delays do not shift the times.
    """

    def __init__(self) -> None:
        self.offset_s = float("inf")
        self.lag_s = 0.0
        """How much later than the promptest the last packet was read."""
        self._stamp_s = -float("inf")

    def note(self, stamp_s: float, arrival_s: float) -> None:
        step_s, self._stamp_s = stamp_s - self._stamp_s, stamp_s
        if step_s < -_MAX_REORDERING_S:  # the camera has set its clock back
            self.offset_s = float("inf")
        self.offset_s = min(self.offset_s + _MAX_CLOCK_ERROR * max(step_s, 0), arrival_s - stamp_s)
        self.lag_s = arrival_s - stamp_s - self.offset_s
