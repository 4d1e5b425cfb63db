"""Raspberry Pi camera modules, through picamera2. A USB camera that it lists is read as a webcam."""

import re
import time
from collections.abc import Container, Iterator
from concurrent.futures import TimeoutError as FutureTimeoutError
from pathlib import Path
from typing import Any

from roomseer_edge.sources.drivers.mains import flicker_period_us
from roomseer_edge.sources.drivers.timing import Pacer
from roomseer_edge.sources.wire import CaptureReport, Opened, Picture, SensorError

MAIN_WIDTH = 1280
OVERVIEW_WIDTH = 320
FRAME_DURATION_US = 50_000
"""Also the longest exposure. At the analysed rate itself, people in a dim room would blur."""
FOCUS_DIOPTRES = 0.35
"""About 3 m. A Camera Module 3 would stay at 1 m, and autofocus would hunt, which looks like movement."""
WAIT_S = 4.0

_AF_MANUAL, _FLICKER_MANUAL = 0, 1  # libcamera's enumerations
_USB_ID = re.compile(r".*-(?P<port>[\d.]+:\d+\.\d+)-(?P<product>[0-9a-f]{4}:[0-9a-f]{4})")
"""libcamera's id of a USB camera: its controller, its port and interface, and its vendor and product."""


def capture(number: int, root: str = "/") -> Iterator[CaptureReport]:
    """`root` holds sys/ and dev/."""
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
    if usb := _USB_ID.fullmatch(cameras[number]["Id"]):  # libcamera gives it only one stream, and no scaling
        from roomseer_edge.sources.drivers import webcam

        yield Opened(cameras[number]["Model"])
        yield from webcam.capture(str(_video_node(usb["port"], usb["product"], Path(root))))
        return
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


def _video_node(port: str, product: str, root: Path) -> Path:
    """A USB camera's first node gives its pictures, and the second their metadata."""

    def read(path: Path) -> str:
        return path.read_text().strip()

    nodes = [
        node
        for node in root.glob("sys/class/video4linux/video*")
        if (interface := (node / "device").resolve()).name.partition("-")[2] == port
        and f"{read(interface.parent / 'idVendor')}:{read(interface.parent / 'idProduct')}" == product
        and read(node / "index") == "0"
    ]
    if len(nodes) != 1:
        remedy = "Set `source` to its path under /dev/v4l/by-path"
        raise SensorError(f"it is a USB camera, and {len(nodes)} video devices fit it", remedy)
    return root / "dev" / nodes[0].name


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
        controls=_controls(camera.camera_controls),
        buffer_count=3,
    )
    camera.configure(configuration)


def _controls(offered: Container[str]) -> dict[str, object]:
    """picamera2 raises at a control that the camera does not offer."""
    wanted: dict[str, object] = {
        "FrameDurationLimits": (FRAME_DURATION_US, FRAME_DURATION_US),
        "AfMode": _AF_MANUAL,
        "LensPosition": FOCUS_DIOPTRES,
    }
    if period_us := flicker_period_us():
        wanted |= {"AeFlickerMode": _FLICKER_MANUAL, "AeFlickerPeriod": period_us}
    return {name: value for name, value in wanted.items() if name in offered}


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
