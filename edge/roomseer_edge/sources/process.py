"""Reads a sensor in a process of its own, since a blocked driver can be killed there, but not in a thread."""

import json
import os
import socket
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from roomseer_edge.core.children import start_child
from roomseer_edge.sources.wire import Delivery, SensorFault, receive

CLOSING_S = 3.0
"""A driver has this long to close its sensor before it is killed."""


@dataclass(frozen=True)
class Capture:
    """How to open one sensor."""

    name: str
    """Safe to show."""
    driver: str
    """A module whose `capture(**arguments)` yields `wire` reports."""
    arguments: Mapping[str, object] = field(default_factory=dict, repr=False)
    remedy: str = ""
    is_optional: bool = False
    """Nobody asked for it by name, so it cannot fail before it has worked."""


class CaptureProcess:
    """One run of a sensor's driver in a child process, whose reports go to `deliver`.

    `deliver` is called from a thread, and never once `stop` has returned. Only `join` waits.
    """

    def __init__(self, capture: Capture, deliver: Callable[[Delivery], None]) -> None:
        self.fault: SensorFault | None = None
        """Why it ended by itself."""
        self._deliver = deliver
        self._lock = threading.Lock()
        self._is_stopped = False
        self._link: socket.socket | None = None
        self._thread = threading.Thread(target=self._run, args=[capture], name="capture", daemon=True)
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        with self._lock, suppress(OSError):
            self._is_stopped = True
            if self._link:
                self._link.shutdown(socket.SHUT_RDWR)

    def join(self) -> None:
        """Gives up on a process that is stuck in the kernel."""
        self._thread.join(CLOSING_S + 0.5)

    def _run(self, capture: Capture) -> None:
        try:
            with ExitStack() as stack:
                link, process = _spawn(capture, stack)
                with self._lock:
                    self._link = link
                stack.callback(self.stop)
                with suppress(EOFError, ConnectionError):
                    self._relay(link)
            self.fault = self.fault or SensorFault(f"its capture ended with status {process.returncode}")
        except Exception as error:  # such as no memory for a process
            self.fault = SensorFault(f"its capture could not run ({type(error).__name__}: {error})")

    def _relay(self, link: socket.socket) -> None:
        while not self._is_stopped:
            report = receive(link)
            if isinstance(report, SensorFault):
                self.fault = report
                return
            with self._lock:
                if not self._is_stopped:
                    self._deliver(report)


def _spawn(capture: Capture, stack: ExitStack) -> tuple[socket.socket, subprocess.Popen[bytes]]:
    """Closing `stack` ends the process. So does the runtime's death, which closes `lifeline`."""
    link, far_link = socket.socketpair()
    with far_link:
        stack.enter_context(link)
        far_lifeline, lifeline = os.pipe()
        stack.callback(os.close, lifeline)
        with os.fdopen(far_lifeline, "rb") as stdin:
            orders = {"link": far_link.fileno(), "driver": capture.driver, "arguments": capture.arguments}
            os.write(lifeline, json.dumps(orders).encode() + b"\n")
            process = start_child("roomseer_edge.sources.child", stdin=stdin, pass_fds=[far_link.fileno()])
    stack.callback(_end, process)
    return link, process


def _end(process: subprocess.Popen[bytes]) -> None:
    try:
        process.wait(CLOSING_S)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
