"""Raspberry Pi camera modules, through picamera2."""

import time
from collections.abc import Iterator
from concurrent.futures import TimeoutError as FutureTimeoutError
from typing import Any

from roomseer_edge.sources.drivers.timing import Pacer
from roomseer_edge.sources.wire import CaptureReport, Opened, Picture, SensorError

MAIN_WIDTH = 1280
OVERVIEW_WIDTH = 320
FRAME_DURATION_US = 50_000
"""Also the longest exposure. At the analysed rate itself, people in a dim room would blur."""
WAIT_S = 4.0


def capture(number: int) -> Iterator[CaptureReport]:
    try:
        from libcamera import ColorSpace  # type: ignore[import-not-found]
        from picamera2 import Picamera2  # type: ignore[import-not-found]
    except ImportError as error:
        remedy = "Install python3-picamera2 with apt, and make the venv with --system-site-packages"
        raise SensorError(f"picamera2 cannot be imported ({error})", remedy) from error
    except ValueError as error:
        remedy = "Run pip install 'numpy<2' 'opencv-python-headless<4.12'"
        raise SensorError("picamera2 was built for another numpy", remedy) from error

    cameras = Picamera2.global_camera_info()
    if number >= len(cameras):
        raise SensorError(f"libcamera finds {len(cameras)} camera(s)")
    try:
        camera = Picamera2(number)
    except RuntimeError as error:
        raise SensorError(
            "it is busy", "Stop the program that has it, such as the roomseer service"
        ) from error
    with camera:
        _configure(camera, ColorSpace.Smpte170m())  # the default at this size is not what OpenCV converts
        camera.start()
        yield Opened(cameras[number]["Model"])
        yield from _pictures(camera)


def _configure(camera: Any, colour_space: object) -> None:
    sensor_width, sensor_height = camera.sensor_resolution

    def size(width: int) -> tuple[int, int]:
        return width, 4 * round(width * sensor_height / sensor_width / 4)

    configuration = camera.create_video_configuration(
        main={"size": size(MAIN_WIDTH), "format": "RGB888"},  # B, G, R in memory
        lores={"size": size(OVERVIEW_WIDTH), "format": "YUV420"},  # all that a Pi 4 offers here
        # The binned mode sees the whole room. The mode nearest to the main size is often a crop.
        raw={"size": (sensor_width // 4 * 2, sensor_height // 4 * 2)},
        colour_space=colour_space,
        controls={"FrameDurationLimits": (FRAME_DURATION_US, FRAME_DURATION_US)},
        buffer_count=3,
    )
    camera.configure(configuration)


def _pictures(camera: Any) -> Iterator[Picture]:
    streams, pacer = camera.camera_configuration(), Pacer()
    while True:
        try:
            request = camera.capture_request(wait=WAIT_S)
        except FutureTimeoutError as error:
            camera.cancel_all_and_flush()  # closing would queue behind the job
            raise SensorError("it gives no picture") from error
        try:
            age_s = time.clock_gettime(time.CLOCK_BOOTTIME) - request.get_metadata()["SensorTimestamp"] / 1e9
            time_s = time.monotonic() - age_s
            if not pacer.admits(time_s):
                continue
            lores, main = request.make_array("lores"), request.make_array("main")
        finally:
            request.release()
        width, height = streams["lores"]["size"]
        yield Picture(time_s, "i420", width, height, lores.strides[0], lores.data, is_overview=True)
        width, height = streams["main"]["size"]
        yield Picture(time_s, "bgr", width, height, main.strides[0], main.data)
