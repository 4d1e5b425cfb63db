"""Whether the pictures say anything of the room: the lens may be dark, covered, frozen or moved."""

import math
import zlib

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.messages import SensorStatus
from roomseer_edge.vision.aim import Aim
from roomseer_edge.vision.cover import Cover, is_dark

ANALYSIS_PIXELS = 160 * 90
MIN_CONTRAST_LEVELS = 3.0
MIN_DETAIL_LEVELS = 0.5
"""Paper or a hand over the lens leaves shading, but no edge."""
DETAIL_SHARE = 0.005
FROZEN_AFTER_S = 25.0
"""A sensor's noise changes every picture, though a network camera may repeat one between its key frames."""
CHECK_EVERY_S = 1.0


class Lens:
    """Judges from the pictures whether the camera can see."""

    def __init__(self) -> None:
        self.aim, self.cover = Aim(), Cover()
        self._unchanged_s = 0.0
        self._checked_s, self._checksum = -math.inf, -1

    def status(self, frame: Frame, small: Array, watched: Array) -> SensorStatus:
        """`small` is the frame from `shrink`, and `watched` is true where that is not masked."""
        grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
        if blindness := _blindness(small, grey, watched):
            self._unchanged_s = 0.0
            return blindness
        if (elapsed_s := frame.time_s - self._checked_s) >= CHECK_EVERY_S:
            checksum = zlib.crc32(np.ascontiguousarray(frame.image).data)
            self._unchanged_s = (
                self._unchanged_s + min(elapsed_s, FROZEN_AFTER_S / 2) if checksum == self._checksum else 0.0
            )
            self._checked_s, self._checksum = frame.time_s, checksum
            self.cover.update(small, watched, frame.time_s)
            if self.cover.view == "clear":
                self.aim.update(grey, watched, frame.time_s)
        if self.cover.view == "covered":
            return "covered"
        return "frozen" if self._unchanged_s >= FROZEN_AFTER_S else "moved" if self.aim.is_moved else "ok"


def analysis_size_wh(image: Array) -> tuple[int, int]:
    """The picture's shape, at about `ANALYSIS_PIXELS`."""
    height, width = image.shape[:2]
    scale = (ANALYSIS_PIXELS / (height * width)) ** 0.5
    return max(round(width * scale), 1), max(round(height * scale), 1)


def shrink(image: Array) -> Array:
    """A blurred float32 picture of the analysis size."""
    size = analysis_size_wh(image)
    # Halving averages every pixel, and is several times faster than averaging at an arbitrary scale.
    while image.shape[1] >= 4 * size[0]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    small = cv2.resize(cv2.resize(image, (2 * size[0], 2 * size[1])), size)
    return cv2.GaussianBlur(small.astype(np.float32), (3, 3), 0)


def _blindness(small: Array, grey: Array, watched: Array) -> SensorStatus | None:
    mean, deviation = cv2.meanStdDev(small, mask=watched.view(np.uint8))
    detailed = (cv2.absdiff(grey, cv2.blur(grey, (3, 3))) > MIN_DETAIL_LEVELS) & watched
    has_detail = np.count_nonzero(detailed) > DETAIL_SHARE * np.count_nonzero(watched)
    if np.max(deviation) >= MIN_CONTRAST_LEVELS and has_detail:
        return None
    return "dark" if is_dark(mean) else "covered"
