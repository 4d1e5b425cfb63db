"""Keep one sensor open for good, and know when it has failed."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from roomseer_edge.core.chunks import Frame, Outage, Sensor, Sound, Waiting
from roomseer_edge.sources.process import Capture, CaptureProcess
from roomseer_edge.sources.unpacking import Unpacker
from roomseer_edge.sources.wire import Delivery, Opened, Pending

logger = logging.getLogger(__name__)

_SILENT = {"camera": "it gives no picture", "microphone": "it gives no sound"}
UNKILLABLE = "its driver is stuck in the kernel and cannot be killed; replug it or reboot"


@dataclass(frozen=True)
class Patience:
    """The timeouts and retry delays with which a sensor is supervised."""

    opening_s: float = 20.0
    """For the first data after a start, a resume or a reopening."""
    stall_s: float = 5.0
    """Without data for this long, a capture is killed."""
    outage_s: float = 15.0
    """Without data for this long, a sensor has failed. A quick reopening raises no alert."""
    pending_s: float = 120.0
    """In place of the last two, while data arrives that cannot be used yet: video without a key frame."""
    first_retry_s: float = 0.5
    longest_retry_s: float = 10.0
    absent_retry_s: float = 30.0


class Supervisor:
    """Keeps one sensor's capture process running, and reports when the sensor has failed.

    All calls come from one thread, and none waits for the sensor. Times are `time.monotonic()`.
    """

    def __init__(
        self, sensor: Sensor, capture: Capture, deliver: Callable[[Frame | Sound], None], patience: Patience
    ) -> None:
        self._sensor = sensor
        self._capture = capture
        self._deliver = deliver
        self._patience = patience
        self._process: CaptureProcess | None = None
        self._is_open = False
        self._has_worked = False
        self._logged_causes: set[str] = set()
        self.is_absent = False
        self.start(origin_s=0.0)

    def start(self, origin_s: float) -> None:
        """Begins the start-up grace. The next `tend` opens the sensor."""
        self._origin_s = origin_s
        self._open_at_s = self._data_s = time.monotonic()
        self._failed_at_s = self._open_at_s + self._patience.opening_s
        self._retry_s = self._patience.first_retry_s
        self._cause = ""
        self._pending_since_s = math.inf

    def stop(self) -> None:
        if self._process:
            self._process.stop()
        self._is_open = False

    def join(self) -> None:
        if self._process:
            self._process.join()

    def tend(self) -> Outage | Waiting | None:
        """Kills and reopens as needed. Says why the sensor gives nothing, once that has lasted."""
        now_s = time.monotonic()
        if self._process and self._is_open:
            if self._process.fault:
                self.give_up(self._process.fault.cause, now_s)
            elif now_s > self._kill_at_s:
                self.give_up(_SILENT[self._sensor], now_s)
        elif now_s >= self._open_at_s:
            if not (self._process and self._process.is_alive):
                self._open(now_s)
            elif now_s > self._open_at_s + self._patience.stall_s:
                self._note(UNKILLABLE)  # a second process would only get stuck beside it
        if now_s >= self._failed_at_s and not self._may_be_absent:
            return Outage(now_s - self._origin_s, self._sensor, self._cause or _SILENT[self._sensor])
        if now_s > self._pending_since_s + self._patience.stall_s:
            return Waiting(now_s - self._origin_s, self._sensor, self._cause)
        return None

    @property
    def _may_be_absent(self) -> bool:
        return self._capture.is_optional and not self._has_worked

    def _open(self, now_s: float) -> None:
        self._unpacker = Unpacker(self._origin_s)
        self._opened_s, self._kill_at_s = now_s, now_s + self._patience.opening_s
        self._name = self._capture.name
        self._process, self._is_open = CaptureProcess(self._capture, self._receive), True

    def give_up(self, cause: str, now_s: float) -> None:
        self.stop()
        self._note(cause)
        self._open_at_s = now_s + (self._patience.absent_retry_s if self.is_absent else self._retry_s)
        self._retry_s = min(2 * self._retry_s, self._patience.longest_retry_s)

    def _note(self, cause: str) -> None:
        self._cause, self._pending_since_s = cause, math.inf
        if self._may_be_absent:
            if not self.is_absent:
                logger.warning("Running without a %s until one appears: %s.", self._sensor, cause)
            self.is_absent = True
        elif cause not in self._logged_causes:
            self._logged_causes.add(cause)
            logger.warning("The %s (%s) is lost: %s. Trying again.", self._sensor, self._capture.name, cause)

    def _receive(self, report: Delivery) -> None:
        """Runs in the capture's thread, so a slow reader never looks like a slow sensor."""
        if isinstance(report, Opened):
            self._name = report.name
            self._capture = replace(
                self._capture, arguments={**self._capture.arguments, **report.reopen_with}
            )
        elif isinstance(report, Pending):
            self._note_pending(report, time.monotonic())
        elif chunk := self._unpacker.unpack(report):
            self._note_data(time.monotonic())
            self._deliver(chunk)

    def _note_pending(self, report: Pending, now_s: float) -> None:
        """The capture is kept even once the sensor has failed, since a new one would only wait anew."""
        self._kill_at_s = now_s + self._patience.stall_s
        if now_s < self._failed_at_s:
            put_off_s = min(now_s + self._patience.outage_s, self._data_s + self._patience.pending_s)
            self._failed_at_s = max(self._failed_at_s, put_off_s)
        self._cause = f"{report.cause}; {report.remedy[0].lower()}{report.remedy[1:]}"
        self._pending_since_s = min(self._pending_since_s, now_s)

    def _note_data(self, now_s: float) -> None:
        self._data_s, self._pending_since_s = now_s, math.inf
        self._kill_at_s = now_s + self._patience.stall_s
        self._failed_at_s = now_s + self._patience.outage_s
        if self._cause or not self._has_worked:
            logger.info("The %s is %s: %s.", self._sensor, "back" if self._has_worked else "open", self._name)
        self._has_worked, self.is_absent, self._cause = True, False, ""
        # Only a capture that has lasted resets the delay, so one that keeps dropping keeps backing off.
        if now_s - self._opened_s > self._patience.longest_retry_s:
            self._retry_s = self._patience.first_retry_s
            self._logged_causes.clear()
