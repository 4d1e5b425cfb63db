"""Tell systemd that the runtime is ready and still making progress, as sd_notify(3) does."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

BUSY_LIMIT_S = 1800.0
"""Ample for building TensorRT engines."""
_FEEDS_PER_TIMEOUT = 10


class Notifier:
    """The service's line to systemd, outside of which it does nothing. It never raises, and never waits."""

    def __init__(self, is_on: bool = True) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "") if is_on else ""
        self._address = "\0" + address[1:] if address.startswith("@") else address
        timeout = os.environ.get("WATCHDOG_USEC", "")
        self._watchdog_us = int(timeout) if timeout.isdecimal() else 0
        self._next_feed_s = 0.0
        self._is_ready = False
        self._allowances_us: list[int] = []

    def ready(self) -> None:
        self._is_ready = True
        self._send("READY=1")
        self._set_deadline()

    def feed(self) -> None:
        """Call it on every sign of progress, however often."""
        if self._watchdog_us and (now_s := time.monotonic()) >= self._next_feed_s:
            self._next_feed_s = now_s + self._watchdog_us / 1e6 / _FEEDS_PER_TIMEOUT
            self._send("WATCHDOG=1")

    def status(self, text: str) -> None:
        """The line that `systemctl status` shows."""
        self._send("STATUS=" + " ".join(text.split()))  # a line break would begin another assignment

    @contextmanager
    def busy(self, limit_s: float = BUSY_LIMIT_S) -> Iterator[None]:
        """Allow long work that cannot feed the watchdog. Work that outlasts the limit counts as hung.

        The deadline moves, since a thread that fed meanwhile would starve while native code holds the GIL.
        """
        allowance_us = round(limit_s * 1e6)
        self._allowances_us.append(allowance_us)
        self._set_deadline()
        try:
            yield
        finally:
            self._allowances_us.remove(allowance_us)
            self._set_deadline()

    def _set_deadline(self) -> None:
        if self._is_ready and self._watchdog_us:
            self._send(f"WATCHDOG_USEC={max([self._watchdog_us, *self._allowances_us])}")
        elif not self._is_ready and self._allowances_us:
            self._send(f"EXTEND_TIMEOUT_USEC={max(self._allowances_us)}")

    def _send(self, assignment: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(assignment.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
