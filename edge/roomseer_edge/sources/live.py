"""A camera and a microphone on one monotonic clock."""

import time
from collections import deque
from collections.abc import Collection, Generator, Mapping

from roomseer_edge.core.chunks import Chunk, Frame, Idle, Sensor
from roomseer_edge.sources.buffer import ChunkBuffer
from roomseer_edge.sources.probe import Probe, probe
from roomseer_edge.sources.process import Capture
from roomseer_edge.sources.rotation import turned_frame
from roomseer_edge.sources.supervisor import Patience, Supervisor

TICK_S = 0.1
"""The longest wait for data. Whatever the sensors do, some chunk follows."""
PATIENCE = Patience()


class LiveSource:
    """A camera, a microphone or both, as one stream of frames, sound and outages.

    The sensors are open only while it is iterated and not paused. Use it from one thread.

    Each sensor's chunks come in time order. One sensor may trail the other by its own latency.
    """

    def __init__(
        self, captures: Mapping[Sensor, Capture], patience: Patience = PATIENCE, rotation_deg: int = 0
    ) -> None:
        self.has_video = "camera" in captures
        self.has_sound = "microphone" in captures
        self.captures = captures
        self._patience = patience
        self._rotation_deg = rotation_deg
        self._buffer = ChunkBuffer()
        self._supervisors = {
            sensor: Supervisor(sensor, capture, self._buffer.put, patience)
            for sensor, capture in captures.items()
        }
        self._ready: deque[Chunk] = deque()
        self._is_paused = False
        self._origin_s = 0.0

    def limited_to(self, sensors: Collection[Sensor]) -> "LiveSource":
        """A source that never opens any other sensor."""
        captures = {sensor: each for sensor, each in self.captures.items() if sensor in sensors}
        return LiveSource(captures, self._patience, self._rotation_deg)

    @property
    def absent_sensors(self) -> set[Sensor]:
        """Those that nobody asked for by name, and that have never been there."""
        return {sensor for sensor, supervisor in self._supervisors.items() if supervisor.is_absent}

    def set_paused(self, is_paused: bool) -> None:
        """Returns at once. Nothing sensed is yielded afterwards, and the sensors are closed or killed."""
        if is_paused != self._is_paused:
            self._is_paused = is_paused
            if is_paused:
                self._stop()
            else:
                self._start()

    def reopen(self, sensor: Sensor, cause: str) -> None:
        """For a sensor that delivers, but nothing of use."""
        self._supervisors[sensor].give_up(cause, time.monotonic())

    def probe(self, timeout_s: float = PATIENCE.opening_s, is_patient: bool = True) -> dict[Sensor, Probe]:
        """Opens each sensor once, in turn, paused or not. One that is being iterated may be found busy."""
        return {sensor: probe(capture, timeout_s, is_patient) for sensor, capture in self.captures.items()}

    def __iter__(self) -> Generator[Chunk, None, None]:
        self._origin_s = time.monotonic()
        self._start()
        try:
            while True:
                if not self._ready:
                    self._ready.extend(self._gather())
                yield self._ready.popleft()
        finally:
            self._stop()
            for supervisor in self._supervisors.values():
                supervisor.join()

    def _gather(self) -> list[Chunk]:
        chunks: list[Chunk] = [
            turned_frame(chunk, self._rotation_deg) if isinstance(chunk, Frame) else chunk
            for chunk in self._buffer.take(TICK_S)
        ]
        if not self._is_paused:
            chunks += filter(None, [supervisor.tend() for supervisor in self._supervisors.values()])
        return chunks or [Idle(time.monotonic() - self._origin_s)]

    def _start(self) -> None:
        for supervisor in self._supervisors.values():
            supervisor.start(self._origin_s)

    def _stop(self) -> None:
        for supervisor in self._supervisors.values():
            supervisor.stop()
        self._buffer.take(timeout_s=0)
        self._ready.clear()
