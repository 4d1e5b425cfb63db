"""A camera and a microphone on one monotonic clock."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing

from roomseer_edge.arrays import Array
from roomseer_edge.sources.channels import Downmix
from roomseer_edge.sources.chunks import ANALYSED_FPS, SAMPLE_RATE_HZ, Chunk, Frame, Outage, Sensor, Sound

logger = logging.getLogger(__name__)

Capture = Callable[[], Generator[Array, None, None]]
"""Opens a sensor and yields pictures, or (channels, samples) blocks. A lost sensor raises OSError."""

REOPEN_AFTER_S = 1.0
OUTAGE_AFTER_S = 5.0
MAX_DRIFT_S = 0.3
"""A sound card's clock is not the system's. Its samples are counted until they are this far out."""


class LiveSource:
    """Each sensor has a thread. When the reader falls behind, old frames are dropped, and sound is not."""

    def __init__(self, captures: Mapping[Sensor, Capture]) -> None:
        self._captures = captures
        self.has_video = "camera" in captures
        self.has_sound = "microphone" in captures
        self._arrivals: queue.SimpleQueue[Sound | None] = queue.SimpleQueue()
        """Sound itself, or None to say that a new frame waits."""
        self._newest_frame: Frame | None = None
        self._downmix = Downmix()
        self._sound_end_s = 0.0
        self._last_data_s = dict.fromkeys(captures, 0.0)
        self._stopping = threading.Event()
        self._started_s = time.monotonic()

    def __iter__(self) -> Iterator[Chunk]:
        self._started_s = time.monotonic()
        threads = [
            threading.Thread(target=self._capture, args=[sensor], daemon=True) for sensor in self._captures
        ]
        for thread in threads:
            thread.start()
        try:
            yield from self._chunks()
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join(timeout=1)

    def _chunks(self) -> Iterator[Chunk]:
        last_frame = None
        while True:
            try:
                sound = self._arrivals.get(timeout=0.2)
            except queue.Empty:
                sound = None
            if sound is not None:
                yield sound
            if self._arrivals.empty() and (frame := self._newest_frame) and frame is not last_frame:
                last_frame = frame
                yield frame
            for sensor, last_s in self._last_data_s.items():
                if self._now_s() - last_s > OUTAGE_AFTER_S:
                    yield Outage(self._now_s(), sensor)

    def _capture(self, sensor: Sensor) -> None:
        deliver = self._deliver_image if sensor == "camera" else self._deliver_samples
        reported = ""
        while not self._stopping.is_set():
            try:
                with closing(self._captures[sensor]()) as blocks:
                    for block in blocks:
                        if self._stopping.is_set():
                            return
                        reported, self._last_data_s[sensor] = "", self._now_s()
                        deliver(block)
            except OSError as error:
                if str(error) != reported:
                    logger.warning("The %s is lost (%s). Trying again every second.", sensor, error)
                reported = str(error)
            self._stopping.wait(REOPEN_AFTER_S)

    def _deliver_image(self, image: Array) -> None:
        frame, last = Frame(self._now_s(), image), self._newest_frame
        if last is None or int(frame.time_s * ANALYSED_FPS) > int(last.time_s * ANALYSED_FPS):
            self._newest_frame = frame
            self._arrivals.put(None)

    def _deliver_samples(self, channels: Array) -> None:
        by_clock_s = max(self._now_s() - channels.shape[1] / SAMPLE_RATE_HZ, 0.0)
        on_time = abs(by_clock_s - self._sound_end_s) <= MAX_DRIFT_S
        sound = self._downmix.sound(self._sound_end_s if on_time else by_clock_s, channels)
        self._sound_end_s = sound.end_s
        self._arrivals.put(sound)

    def _now_s(self) -> float:
        return time.monotonic() - self._started_s
