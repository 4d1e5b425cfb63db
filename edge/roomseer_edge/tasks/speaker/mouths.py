"""How each tracked face's mouth changes, by its pixels, which needs no landmarks."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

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


class MouthReader(FrameReader):
    """Measures the mouth of each face that is in sight. It needs no model."""

    _previous: Frame | None = None

    def see(self, frame: Frame, seen: Seen) -> dict[int, Mouth]:
        previous, self._previous = self._previous, frame
        if previous is None or previous.image.shape != frame.image.shape:
            return {}
        in_sight = [track for track in seen.tracks or [] if track.seen]
        return {track.id: _measure(previous, frame, track.box_xywh) for track in in_sight}


def _measure(previous: Frame, frame: Frame, box_xywh: Array) -> Mouth:
    # Both frames are cut at one place, because the box itself jitters more than a mouth moves. They are cut
    # small and enlarged, so that near and far faces have the same detail.
    crop = Crop.square(centres_xy(box_xywh), _REACH * box_xywh[2], _SIZE // 2)
    now, before = (
        cv2.resize(cv2.cvtColor(crop.cut(each.image), cv2.COLOR_BGR2GRAY).astype(np.float32), (_SIZE, _SIZE))
        for each in (frame, previous)
    )
    detail = now[_FACE] - now[_FACE].mean()
    energy = float(np.vdot(detail, detail))
    contrast = math.sqrt(energy / detail.size) + 5
    likeness = float(np.vdot(detail, detail[:, ::-1])) / (energy + 1e-6)
    return Mouth(
        _residual(now, before, _MOUTH) / contrast, _residual(now, before, _EYES_AND_NOSE) / contrast, likeness
    )


def _residual(now: Array, before: Array, part: tuple[slice, slice]) -> float:
    """The root mean square difference at the best shift."""
    around = tuple(slice(axis.start - _SEARCH_PX, axis.stop + _SEARCH_PX) for axis in part)
    squares = cv2.matchTemplate(before[around], now[part], cv2.TM_SQDIFF)
    return math.sqrt(max(float(squares.min()), 0.0) / now[part].size)
