"""USB and built-in cameras, through OpenCV, which on Linux uses V4L2."""

import os
import sys
import time
from collections.abc import Iterator

import cv2

from roomseer_edge.sources.drivers.timing import Pacer
from roomseer_edge.sources.wire import CaptureReport, Picture, SensorError

WANTED_SIZE = (1280, 720)


def capture(device: int | str) -> Iterator[CaptureReport]:
    """`device` is a camera's number, or a path such as /dev/video0."""
    camera = cv2.VideoCapture(device)
    try:
        if not camera.isOpened():
            raise SensorError(_why_closed(device))
        # Uncompressed, USB 2 carries this size at 10 frames a second at best.
        camera.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, WANTED_SIZE[0])
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, WANTED_SIZE[1])
        pacer = Pacer()
        while camera.grab():
            if pacer.admits(time_s := time.monotonic()):
                is_decoded, image = camera.retrieve()
                if is_decoded:
                    height, width, _ = image.shape
                    yield Picture(time_s, "bgr", width, height, 3 * width, image.data)
        raise SensorError("it gives no picture")
    finally:
        camera.release()


def _why_closed(device: int | str) -> str:
    """OpenCV does not say."""
    if sys.platform == "linux":
        try:
            os.close(os.open(f"/dev/video{device}" if isinstance(device, int) else device, os.O_RDWR))
        except OSError as error:
            return f"it does not open ({error.strerror})"
    return "it is busy, or not a camera"
