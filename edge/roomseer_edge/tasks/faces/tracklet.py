"""One head's place from frame to frame: by its face where that is seen, and by optical flow in between."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.tasks.faces.confidence import Confidence
from roomseer_edge.tasks.faces.flow import HeadView
from roomseer_edge.tasks.faces.movement import MovementWatch
from roomseer_edge.vision.detections import centres_xy, squares_xywh, stacked_xywh

# The flow can catch on the room behind a head. It then lies outside what is moving, or never stirs.
_MIN_MOVING_SHARE = 0.1
_STIR_OF_FACE, _MAX_STILL_S = 0.03, 2.0
_ON_HEAD_SHARE, _PULL_FACES = 0.5, 0.5
_EXIT_WITHIN_S = 0.2
_MIN_STEP_S = 0.05
_REACH_FACES, _POSTER_REACH_FACES, _MAX_GROWTH = 2.5, 0.5, 1.7
"""How far a face may have gone between two analysed frames, and by what factor its size may have changed."""


class Tracklet:
    """The tracker's state for one head, which is reported as a `Track` once it is confirmed.

    Each frame begins with `expect`. Then it leaps to its face, or flows and may get a `sight` of it.
    """

    def __init__(self, frame: Frame, box_xywh: Array, score: float) -> None:
        self.id: int | None = None
        self.box_xywh = box_xywh
        self.confidence = Confidence(frame.time_s)
        self._size_wh = np.array(frame.image.shape[1::-1])
        self._velocity_xy = np.zeros(2)
        """Lately, in pixels a second."""
        self._time_s, self._elapsed_s = frame.time_s, _MIN_STEP_S
        self._rest_xy, self._stirred_s = centres_xy(box_xywh), frame.time_s
        self._view: HeadView
        self._movement = MovementWatch(frame.time_s, frame.image, box_xywh)
        self.sight(frame, box_xywh, score)

    @property
    def has_moved(self) -> bool:
        return self._movement.has_moved

    @property
    def is_alive(self) -> bool:
        if self.id is None:
            return self.confidence.is_promising
        return not self.confidence.has_lapsed and (self.confidence.is_seen or not self._has_left_frame())

    @property
    def is_living_face(self) -> bool:
        """In sight, and no poster."""
        return self.has_moved and self.confidence.is_seen

    def may_leap_to(self, box_xywh: Sequence[float] | Array) -> bool:
        """Whether a face is near enough, and alike enough in size, to be its own. A poster stays put."""
        reach_faces = _REACH_FACES if self.has_moved or self.id is None else _POSTER_REACH_FACES
        is_alike = 1 / _MAX_GROWTH <= box_xywh[2] / self.box_xywh[2] <= _MAX_GROWTH
        return bool(is_alike) and self.faces_from(box_xywh) <= reach_faces

    def expect(self, time_s: float) -> None:
        """Set `expected_xywh` to where the head would be, had it kept its pace."""
        self._elapsed_s, self._time_s = max(time_s - self._time_s, _MIN_STEP_S), time_s
        self.expected_xywh = self.box_xywh.copy()
        if self.confidence.is_held:
            self.expected_xywh[:2] += self._velocity_xy * self._elapsed_s

    def leap(self, frame: Frame, box_xywh: Array, score: float) -> None:
        """Go straight to its face in a new frame."""
        self._note_step(centres_xy(box_xywh) - centres_xy(self.box_xywh))
        self.confidence.advance(frame.time_s, is_followed=True)
        self.sight(frame, box_xywh, score)

    def flow(self, frame: Frame, moving: Array, is_astray: bool) -> None:
        """Follow the head into a new frame, and correct `expected_xywh`.

        The box of a hidden face rides on whoever hid it, and a turning one's can slip onto the room.
        So only a sighting keeps a box that `is_astray`: on another's body, or on nobody's.
        """
        last_xy, guess_xy = centres_xy(self.box_xywh), centres_xy(self.expected_xywh)
        found_xy = self._view.find(frame.image, guess_xy)
        centre_xy = guess_xy if found_xy is None else found_xy
        if self.has_moved and not self.confidence.is_seen:
            centre_xy = self._drawn_to_head(centre_xy, moving)
        self.expected_xywh = squares_xywh(centre_xy, self.box_xywh[2])
        if found_xy is None:
            self._rest_xy, self._stirred_s = guess_xy, -math.inf  # whatever is there must prove itself
        else:
            self._note_step(found_xy - last_xy)
        is_followed = self.has_moved and self._seems_alive(frame.time_s, moving) and not is_astray
        # What has not moved yet is looked at as soon as it stirs, since that is how it proves itself.
        is_unchanged = found_xy is not None and (self.has_moved or not self._stirs(last_xy, found_xy))
        self.confidence.advance(frame.time_s, is_followed, is_unchanged)
        # Only a sighting moves what may be a poster, or its box would ride off on a passer-by.
        if self.has_moved:
            self._place(frame, self.expected_xywh)
        if self.confidence.is_seen:  # between looks too, or a slight sway would be missed
            self._movement.observe(frame.time_s, frame.image, self.box_xywh, was_seen=True)

    def put_on(self, frame: Frame, head_xywh: Array) -> None:
        """Take a person's head for its own, though no face shows there."""
        self._place(frame, head_xywh)
        self._velocity_xy = np.zeros(2)
        self.confidence.hold()

    def faces_from(self, box_xywh: Sequence[float] | Array) -> float:
        """The distance in face widths. What has not moved is also still where it was first seen."""
        places_xywh = [self.expected_xywh, *([] if self.has_moved else [self._movement.first_box_xywh])]
        return min(math.dist(_centre(each), _centre(box_xywh)) for each in places_xywh) / float(
            self.box_xywh[2]
        )

    def sight(self, frame: Frame, box_xywh: Array, score: float) -> None:
        # The next look is cropped by this box, so one doubtful size must not set off a spiral.
        side_px = self.box_xywh[2] + score * (box_xywh[2] - self.box_xywh[2])
        self._place(frame, squares_xywh(centres_xy(box_xywh), side_px))
        self.score = score
        self._rest_xy, self._stirred_s = centres_xy(box_xywh), frame.time_s
        self.confidence.sight(score)
        self._movement.observe(frame.time_s, frame.image, box_xywh, self.confidence.was_seen)

    def _note_step(self, step_xy: Array) -> None:
        self._velocity_xy = (self._velocity_xy + step_xy / self._elapsed_s) / 2

    def _place(self, frame: Frame, box_xywh: Array) -> None:
        self.box_xywh = self.expected_xywh = box_xywh
        self._view = HeadView(frame.image, box_xywh)

    def _seems_alive(self, time_s: float, moving: Array) -> bool:
        centre_xy = centres_xy(self.expected_xywh)
        if self._stirs(self._rest_xy, centre_xy):
            self._rest_xy, self._stirred_s = centre_xy, time_s
        return time_s - self._stirred_s <= _MAX_STILL_S and self._is_in(moving)

    def _stirs(self, from_xy: Array, to_xy: Array) -> bool:
        return bool(math.dist(from_xy, to_xy) > _STIR_OF_FACE * self.box_xywh[2])

    def _is_in(self, moving: Array) -> bool:
        return bool(self._window(moving, centres_xy(self.expected_xywh), 1).mean() >= _MIN_MOVING_SHARE)

    def _drawn_to_head(self, centre_xy: Array, moving: Array) -> Array:
        """A box slips off a turning head, onto the wall. Sideways only, or it would sink into the body."""
        left, middle, right = (
            part.mean() for part in np.array_split(self._window(moving, centre_xy, 3), 3, 1)
        )
        step_faces = _PULL_FACES * (right - left) if middle < min(max(left, right), _ON_HEAD_SHARE) else 0.0
        return np.asarray(centre_xy + np.array([step_faces * self.box_xywh[2], 0]))

    def _window(self, moving: Array, centre_xy: Array, width_faces: int) -> Array:
        scale = moving.shape[1] / self._size_wh[0]
        side = max(round(self.box_xywh[2] * scale), 1)
        size_wh = (width_faces * side, side)
        return cv2.getRectSubPix(moving.astype(np.float32), size_wh, (centre_xy * scale - 0.5).tolist())

    def _has_left_frame(self) -> bool:
        """A head that is half out, or that was lost on its way out."""
        centre_xy, margin_px = centres_xy(self.box_xywh), 0.0
        if self.has_moved and not self.confidence.is_held:
            centre_xy, margin_px = centre_xy + _EXIT_WITHIN_S * self._velocity_xy, self.box_xywh[2] / 2
        return bool(np.minimum(centre_xy, self._size_wh - centre_xy).min() < margin_px)


def _centre(box_xywh: Sequence[float] | Array) -> tuple[float, float]:
    """On so few numbers, plain Python is quicker than numpy."""
    x, y, width, height = box_xywh
    return x + width / 2, y + height / 2


def boxes_of(tracklets: Iterable[Tracklet]) -> Array:
    return stacked_xywh(tracklet.box_xywh for tracklet in tracklets)


def nearest_to(tracklets: list[Tracklet], box_xywh: Array) -> Tracklet | None:
    return min(tracklets, key=lambda tracklet: tracklet.faces_from(box_xywh), default=None)
