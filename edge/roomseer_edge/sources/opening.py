"""From what a user names as SOURCE to a source."""

import logging
import re
from contextlib import closing
from functools import partial
from pathlib import Path

from roomseer_edge.errors import InputError
from roomseer_edge.sources.chunks import Sensor
from roomseer_edge.sources.live import Capture, LiveSource
from roomseer_edge.sources.microphone import capture_microphone
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.sources.webcam import capture_webcam

logger = logging.getLogger(__name__)

_REMEDY = "Give a video or sound file, a camera's number or a path such as /dev/video0"


def is_camera(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,3}|/dev/(video[0-9]+|v4l/.+)", name)) and not Path(name).is_file()


def open_source(name: str, microphone: str | bool = True) -> Recording | LiveSource:
    """`microphone` goes with a camera: part of a device's name, True for the default, or False for none."""
    if scheme := re.match(r"(\w+://|picamera$|jetson$)", name):
        # Only the scheme is named, since a camera's URL often holds its password.
        raise InputError(scheme[0], "this kind of source is not supported", _REMEDY)
    if not is_camera(name):
        return Recording(Path(name))
    captures: dict[Sensor, Capture] = {
        "camera": partial(capture_webcam, int(name) if name.isdigit() else name)
    }
    if fault := _fault(captures["camera"]):
        raise InputError(
            f"camera {name}", fault, "Check its cable, and that this user is in the group `video`"
        )
    if microphone:
        listen = partial(capture_microphone, None if microphone is True else microphone)
        if not (fault := _fault(listen)):
            captures["microphone"] = listen
        elif microphone is True:
            logger.warning("Running without sound: no default microphone (%s).", fault)
        else:
            raise InputError(
                f"microphone {microphone!r}", fault, "List the names with `python -m sounddevice`"
            )
    return LiveSource(captures)


def _fault(capture: Capture) -> str | None:
    try:
        with closing(capture()) as blocks:
            next(blocks)
    except OSError as error:
        return str(error)
    return None
