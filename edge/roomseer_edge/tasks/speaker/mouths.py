"""How each tracked face's mouth changes, by its pixels, which needs no landmarks."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Seen
from roomseer_edge.tasks.parts import FrameReader
from roomseer_edge.vision.crops import Crop
from roomseer_edge.vision.detections import centres_xy

_SIZE = 80
_REACH = 1.25
# Rows and columns of the crop, in which the box spans 8 to 72.
_EYES_AND_NOSE = np.s_[16:44, 18:62]
_MOUTH = np.s_[48:70, 26:54]
_FACE = np.s_[8:72, 8:72]
_SEARCH_PX = 8

_Shift = tuple[int, int]


@dataclass(frozen=True)
class Mouth:
    """How one face's mouth moved between two frames."""

    change: float
    """Since the last frame, once any shift is undone, against the face's contrast."""
    upper_change: float
    """The same for the eyes and nose, which change only with noise or a turn of the head."""
    frontal: float
    """The face's likeness to its mirror image, from -1 to 1."""


def mouths_in(seen: Seen | None) -> dict[int, Mouth] | None:
    """By track id, or None if they are not known."""
    return seen.readings.get("speaker") if seen else None


class _Face:
    """A face's pixels in one frame. They are cut small and enlarged, so that near and far faces are alike."""

    def __init__(self, frame: Frame, box_xywh: Array) -> None:
        self.box_xywh = box_xywh
        grey = Crop.rough_square(centres_xy(box_xywh), _REACH * box_xywh[2], _SIZE // 2).cut_grey(frame.image)
        self.pixels = cv2.resize(grey.astype(np.float32), (_SIZE, _SIZE))


class MouthReader(FrameReader):
    """Measures the mouth of each face that is clear. It needs no model."""

    def __init__(self, bundle: Bundle) -> None:
        self._previous: Frame | None = None
        self._faces: dict[int, _Face] = {}

    def see(self, frame: Frame, seen: Seen) -> dict[int, Mouth]:
        previous, self._previous, earlier = self._previous, frame, self._faces
        self._faces = {
            track.id: _Face(frame, track.box_xywh) for track in seen.tracks or [] if track.is_clear
        }
        if previous is None or previous.image.shape != frame.image.shape:
            return {}
        mouths = {}
        for track_id, now in self._faces.items():
            before = earlier.get(track_id)
            # Both frames are cut at one place, because the box itself jitters more than a mouth moves.
            if before is None or before.box_xywh is not now.box_xywh:
                before = _Face(previous, now.box_xywh)
            mouths[track_id] = _measure(now.pixels, before.pixels)
        return mouths

    def see_between(self, frame: Frame, seen: Seen, reading: object) -> dict[int, Mouth]:
        """A syllable is shorter than the wait between analysed frames."""
        return self.see(frame, seen)


def _measure(now: Array, before: Array) -> Mouth:
    detail = now[_FACE] - np.float32(cv2.mean(now[_FACE])[0])
    energy = float(np.vdot(detail, detail))
    contrast = math.sqrt(energy / detail.size) + 5
    likeness = float(np.vdot(detail, cv2.flip(detail, 1))) / (energy + 1e-6)
    upper_change, shift_xy = _residual(now, before, _EYES_AND_NOSE, (0, 0))
    return Mouth(_residual(now, before, _MOUTH, shift_xy)[0] / contrast, upper_change / contrast, likeness)


def _residual(now: Array, before: Array, part: tuple[slice, slice], shift_xy: _Shift) -> tuple[float, _Shift]:
    """The root mean square difference at the best shift, and that shift. It is found by walking downhill."""
    (rows, columns), pixels = part, now[part]
    tried: dict[_Shift, float] = {}
    while True:
        x, y = shift_xy
        for step in (x, y), (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1):
            across, down = step
            if step not in tried and abs(across) <= _SEARCH_PX >= abs(down):
                shifted = before[
                    rows.start + down : rows.stop + down, columns.start + across : columns.stop + across
                ]
                tried[step] = cv2.norm(pixels, shifted)
        if (best_xy := min(tried, key=tried.__getitem__)) == shift_xy:
            return tried[best_xy] / math.sqrt(pixels.size), best_xy
        shift_xy = best_xy
