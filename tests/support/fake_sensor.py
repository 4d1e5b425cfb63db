"""A capture driver that a test steers through a file, and the test's end of it."""

import ctypes
import os
import time
from array import array
from itertools import count
from pathlib import Path

from roomseer_edge.sources.process import Capture
from roomseer_edge.sources.wire import Pending, Picture, Samples, SensorError

BLOCK_SAMPLES = 800


class FakeSensor:
    def __init__(self, folder, kind, state="working"):
        self._folder = folder / kind
        self._folder.mkdir()
        self.set(state)
        self.capture = Capture(kind, __name__, {"folder": str(self._folder), "kind": kind}, "Plug it in")

    def set(self, state):
        """One of working, unplugged, blocked, crashing, pending, muted and stuck."""
        (self._folder / "next").write_text(state)
        (self._folder / "next").replace(self._folder / "state")

    @property
    def pids(self):
        """Of each process that has opened it."""
        log = self._folder / "pids"
        return [int(pid) for pid in log.read_text().split()] if log.exists() else []

    @property
    def is_blocked(self):
        return (self._folder / "blocked").exists()


def capture(folder, kind):
    """Each picture and block is filled with its own serial number."""
    with Path(folder, "pids").open("a") as log:
        print(os.getpid(), file=log)
    started_s = time.monotonic()
    for serial in count(1):
        time_s = started_s + serial * BLOCK_SAMPLES / 16_000
        time.sleep(max(time_s - time.monotonic(), 0))
        state = Path(folder, "state").read_text()
        if state == "unplugged":
            raise SensorError("it is unplugged")
        if state == "crashing":
            os.abort()
        if state == "blocked":
            Path(folder, "blocked").touch()
            ctypes.PyDLL(None).sleep(120)  # holds the interpreter's lock, so no thread or handler can help
        if state == "pending":
            yield Pending("it warms up", "Wait")
        elif kind == "camera":
            yield Picture(time_s, "bgr", 4, 2, 12, memoryview(bytes([serial % 256]) * 24))
        else:
            level = {"muted": 0, "stuck": -0.3}.get(state, serial)
            yield Samples(time_s, 16_000, 1, memoryview(array("f", [level] * BLOCK_SAMPLES)))
