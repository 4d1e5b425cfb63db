"""Jetson CSI cameras, through gst-launch-1.0, since pip's OpenCV has no GStreamer."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress

from roomseer_edge.core.chunks import ANALYSED_FPS
from roomseer_edge.sources.wire import CaptureReport, Picture, SensorError

WIDTH, HEIGHT = 1280, 720
SENSOR_FPS = 30
"""It keeps exposures short. Argus refuses it for a slower sensor, such as the IMX708 at 14."""
_ARGUS = "nvarguscamerasrc sensor-id={number} ! video/x-raw(memory:NVMM),{size},framerate={fps}/1 ! nvvidconv"


class _NeverStartedError(SensorError):
    """GStreamer stopped before its first picture."""


def capture(number: int, source: str = _ARGUS) -> Iterator[CaptureReport]:
    """`source` is the start of a GStreamer pipeline."""
    with suppress(_NeverStartedError):
        yield from _pictures(number, source, SENSOR_FPS)
    yield from _pictures(number, source, round(ANALYSED_FPS))


def _pictures(number: int, source: str, fps: int) -> Iterator[Picture]:
    size = f"width={WIDTH},height={HEIGHT}"
    reading_end, writing_end = os.pipe()
    pipeline = [
        source.format(number=number, size=size, fps=fps),
        f"video/x-raw,format=I420,{size}",
        f"videorate drop-only=true max-rate={ANALYSED_FPS:.0f}",
        "queue leaky=downstream max-size-buffers=1",
        f"fdsink fd={writing_end} sync=false",  # Argus prints to standard output
    ]
    try:
        process = subprocess.Popen(
            ["gst-launch-1.0", "--quiet", "--no-fault", *" ! ".join(pipeline).split()],
            stderr=subprocess.PIPE,
            pass_fds=[writing_end],
        )
    except FileNotFoundError as error:
        raise SensorError("gst-launch-1.0 is missing", "Install gstreamer1.0-tools with apt") from error
    os.close(writing_end)
    with process, os.fdopen(reading_end, "rb") as frames:
        try:
            pixels = memoryview(bytearray(WIDTH * HEIGHT * 3 // 2))
            kind = SensorError if frames.peek(1) else _NeverStartedError
            while frames.peek(1):
                time_s = time.monotonic()
                if frames.readinto(pixels) == len(pixels):
                    yield Picture(time_s, "i420", WIDTH, HEIGHT, WIDTH, pixels)
            complaint = process.communicate()[1].decode(errors="replace").strip().partition("\n")[0]
            raise kind(f"GStreamer stopped ({complaint or 'end of stream'})")
        finally:
            process.send_signal(signal.SIGINT)  # lets it hand the camera back to the Argus daemon
            frames.read()  # or a broken pipe would kill it first
