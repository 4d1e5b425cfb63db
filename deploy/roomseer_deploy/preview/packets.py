"""Reading what a device sends as its preview. None of it is trusted."""

import struct
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.messages import SensorStatus
from roomseer_edge.device.preview import Preview

MAX_SIDE_PX = 2048

WHY_NO_PICTURE = {
    "paused": "The room is paused, by command or by its pause hours, and shows nothing until that ends.",
    "failed": "The camera has failed. `roomseer status` gives the cause.",
    "absent": "The device has no camera, or runs no task that uses one.",
    "stopped": "roomseer is not running on the device, or is starting again.",
}
"""By the camera's status."""

_JPEG_START, _JPEG_FRAME = b"\xff\xd8", 0xFFC0
_JPEG_TABLES = (0xFFE0, 0xFFDB, 0xFFC4)

_Coordinate = Annotated[float, Field(allow_inf_nan=False)]


class _Fields(BaseModel):
    camera: SensorStatus | Literal["stopped"]
    places_xy: list[tuple[_Coordinate, _Coordinate]] = Field(default_factory=list, max_length=200)
    rotation_deg: Literal[0, 90, 180, 270] = 0


def unpacked(packet: bytes) -> Preview:
    """A packet is a line of JSON, and a JPEG if there is a new picture. Anything else is a ValueError."""
    line, _, jpeg = packet.partition(b"\n")
    fields = _Fields.model_validate_json(line)
    if fields.camera in WHY_NO_PICTURE:
        return Preview(None, fields.camera)
    return Preview(_decoded(jpeg) if jpeg else None, fields.camera, fields.places_xy, fields.rotation_deg)


def _decoded(jpeg: bytes) -> Array:
    is_small = jpeg.startswith(_JPEG_START) and 0 < _longer_side_px(jpeg) <= MAX_SIDE_PX
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if is_small else None
    if picture is None:
        raise ValueError("not a small JPEG")
    return picture


def _longer_side_px(jpeg: bytes) -> int:
    """As its header declares, or 0. OpenCV would set gigabytes aside on the word of a few bytes."""
    at = len(_JPEG_START)
    while at + 9 <= len(jpeg):
        marker, length, _, height, width = struct.unpack_from(">HHBHH", jpeg, at)
        if marker not in _JPEG_TABLES:
            return int(max(height, width)) if marker == _JPEG_FRAME else 0
        at += 2 + length
    return 0
