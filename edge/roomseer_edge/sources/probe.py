"""Open a sensor once, and say what was found."""

import time
from dataclasses import dataclass

from roomseer_edge.sources.process import Capture, CaptureProcess
from roomseer_edge.sources.wire import Opened, Picture, Samples, SensorFault

LISTENED_BLOCKS = 10
"""A second, since many microphones start with zeros."""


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
    """It gave only exact zeros."""
    cause: str = ""
    """Empty if the sensor works."""
    remedy: str = ""


def probe(capture: Capture, timeout_s: float) -> Probe:
    found = Probe(capture.name, capture.is_optional)
    blocks = 0

    def note(report: Opened | Picture | Samples) -> None:
        nonlocal blocks
        if isinstance(report, Opened):
            found.name = report.name
        elif isinstance(report, Samples):
            found.detail = f"{report.rate_hz} Hz, {'mono' if report.channels == 1 else 'stereo'}"
            blocks += 1
            found.is_muted = not any(report.data.cast("f"))
        elif not report.is_overview:
            found.size, found.detail = (report.width, report.height), f"{report.width}x{report.height}"

    process = CaptureProcess(capture, note)
    deadline_s = time.monotonic() + timeout_s
    try:
        while not process.fault and time.monotonic() < deadline_s:
            if found.detail and (not found.is_muted or blocks >= LISTENED_BLOCKS):
                break
            time.sleep(0.02)
        fault = process.fault or SensorFault(f"it gave nothing in {timeout_s:g} s")
    finally:
        process.stop()
        process.join()
    if not found.detail:
        found.cause, found.remedy = fault.cause, fault.remedy or capture.remedy
    return found
