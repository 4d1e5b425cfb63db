"""Turns pictures clockwise, by quarters."""

import cv2

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame

_CODES = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def turned(image: Array, clockwise_deg: int) -> Array:
    return cv2.rotate(image, _CODES[clockwise_deg % 360]) if clockwise_deg % 360 else image


def turned_frame(frame: Frame, clockwise_deg: int) -> Frame:
    overview = None if frame.overview is None else turned(frame.overview, clockwise_deg)
    rotation_deg = (frame.rotation_deg + clockwise_deg) % 360
    return Frame(frame.time_s, turned(frame.image, clockwise_deg), overview, rotation_deg)
