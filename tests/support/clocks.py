"""A stand-in for a board's clocks, which follows the kernel's `kernel/time/ntp.c`."""

import uuid

from roomseer_edge.device import clock
from roomseer_edge.updates import boots

TIME_OK, TIME_ERROR, PHASE_LIMIT_US = 0, 5, 16_000_000


class Board:
    """Just booted, with a clock that nobody has set."""

    def __init__(self, folder, monkeypatch):
        monkeypatch.setattr(boots, "BOOT_ID_FILE", folder / "boot_id")
        monkeypatch.setattr(clock, "SET_BY_HAND", folder / "set-by-hand")
        monkeypatch.setattr(clock, "SET_BY_TIMESYNCD", folder / "synchronized")
        monkeypatch.setattr(clock, "ASK_KERNEL_EVERY_S", -1)
        monkeypatch.setattr(clock, "ask_kernel", lambda: self._answer)
        self.reboot()

    def reboot(self):
        boots.BOOT_ID_FILE.write_text(f"{uuid.uuid4()}\n")
        clock.SET_BY_HAND.unlink(missing_ok=True)
        self.lose_server(PHASE_LIMIT_US)

    def synchronise(self, state=TIME_OK):
        """chrony without `rtcsync` leaves the state at `TIME_ERROR`."""
        self._answer = state, clock.Timex(maxerror=500, esterror=0)

    def lose_server(self, esterror_us):
        """A day later. Under timesyncd `esterror` is still 0; chrony may put it back to the limit."""
        self._answer = TIME_ERROR, clock.Timex(maxerror=PHASE_LIMIT_US, esterror=esterror_us)
