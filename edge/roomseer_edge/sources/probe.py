"""Open a sensor once, and say what was found."""

import time
from dataclasses import dataclass

from roomseer_edge.core.chunks import Sound
from roomseer_edge.core.flatline import Flatline
from roomseer_edge.sources.process import Capture, CaptureProcess
from roomseer_edge.sources.unpacking import Unpacker
from roomseer_edge.sources.wire import Delivery, Opened, Pending, Samples, SensorFault

LISTENED_BLOCKS = 10
"""A second, since many microphones start with zeros."""
SETTLING_BLOCKS = 3
"""Decoders and resamplers take a moment to reach a constant."""


@dataclass
class Probe:
    """What opening a sensor once has shown: its format if it works, or else the cause and the remedy."""

    name: str
    is_optional: bool
    """If it has a fault, a run would count it as absent rather than failed."""
    detail: str = ""
    """Such as "1280x720" or "48000 Hz, stereo"."""
    size: tuple[int, int] | None = None
    """A picture's width and height."""
    is_muted: bool = False
    """Its samples did not vary."""
    is_pending: bool = False
    """It sends data that cannot be used yet, and a run would wait for it."""
    cause: str = ""
    """Empty if the sensor works."""
    remedy: str = ""


def probe(capture: Capture, timeout_s: float, is_patient: bool = True) -> Probe:
    """Unless it `is_patient`, a sensor whose data is pending is not waited for."""
    found = Probe(capture.name, capture.is_optional)
    unpacker, flatline, blocks = Unpacker(origin_s=0.0), Flatline(), 0
    pending: Pending | None = None

    def note(report: Delivery) -> None:
        nonlocal blocks, pending
        if isinstance(report, Opened):
            found.name = report.name
        elif isinstance(report, Pending):
            pending = report
        elif isinstance(report, Samples):
            found.detail = f"{report.rate_hz} Hz, {'mono' if report.channels == 1 else 'stereo'}"
            if isinstance(sound := unpacker.unpack(report), Sound):
                flatline.add(sound)
                found.is_muted = flatline.duration_s > 0
                blocks += 1
        elif not report.is_overview:
            found.size, found.detail = (report.width, report.height), f"{report.width}x{report.height}"

    def is_settled() -> bool:
        has_listened = blocks > (LISTENED_BLOCKS if found.is_muted else SETTLING_BLOCKS)
        return bool(found.size or has_listened or (pending and not is_patient))

    process = CaptureProcess(capture, note)
    deadline_s = time.monotonic() + timeout_s
    try:
        while not (process.fault or is_settled()) and time.monotonic() < deadline_s:
            time.sleep(0.02)
        obstacle = process.fault or pending or SensorFault(f"it gave nothing in {timeout_s:g} s")
    finally:
        process.stop()
        process.join()
    if not found.detail:
        found.cause, found.remedy = obstacle.cause, obstacle.remedy or capture.remedy
        found.is_pending = isinstance(obstacle, Pending)
    return found
