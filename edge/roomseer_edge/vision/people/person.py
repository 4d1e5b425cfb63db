"""One person who is being followed, and what the picture says of their place."""

from collections.abc import Sequence

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import shares_inside, stacked_xywh, within
from roomseer_edge.vision.people.patches import MIN_MOVING_CELLS
from roomseer_edge.vision.people.stillness import Snapshot

SURE_SCORE = 0.6
"""Clutter can score 0.5."""
CERTAIN_SCORE, PRESUMED_ALIVE_S = 0.7, 1.0
"""Such a figure need not stir to count. The wait lets a poster's face show that it never does."""

_FOREGROUND_SHARE, _FADED_SHARE, _LEFT_SHARE = 0.2, 0.05, 0.3
_SIDE_SHARE = 0.02
_STIR_CHECK_S = 0.39


class Person:
    """Somebody who is being followed. Between sightings, their box is carried along with their patch."""

    def __init__(self, frame: Frame, changes: Changes, box_xywh: Array, score: float) -> None:
        self.first_xywh, self.snapshot = box_xywh, Snapshot(frame.image, box_xywh)
        self.found_s = self.sure_s = self.stirred_s = self._checked_s = frame.time_s
        self.best_score = score
        self.shows_face = False
        """Whether their living face was clear in the last analysed frame."""
        self.may_be_two = False
        """Whether their box holds a second face, which is nobody's."""
        self.may_be_picture = False
        """Whether they have so far moved only within a frame, which may be a screen's."""
        self._face_id: int | None
        self._was_foreground = self.is_on_screen = self.is_poster = False
        self.sight(frame.time_s, changes, box_xywh, score)
        self.has_stirred = self._came_in = self.is_astir(changes)

    def sight(self, time_s: float, changes: Changes, box_xywh: Array, score: float) -> None:
        self.box_xywh, self.best_score = box_xywh, max(self.best_score, score)
        self.sighted_s, self.sighted_xywh, self.is_missing = time_s, box_xywh, False
        self._was_foreground |= self.is_foreground(changes)
        self.sure_s = time_s if score >= SURE_SCORE else self.sure_s
        self._face_id = None

    def follow_face(self, face_id: int, face_xywh: Array) -> None:
        """Their living face is in sight. That shows where they are, and spares the detector a look."""
        if face_id != self._face_id:
            self._face_id, self._from_face_xy = face_id, self.box_xywh[:2] - face_xywh[:2]
        self.box_xywh = np.concatenate([face_xywh[:2] + self._from_face_xy, self.box_xywh[2:]])
        self.shows_face = True

    def needs_a_look(self, changes: Changes) -> bool:
        """Whether the detector alone can tell who is in their place now."""
        return (
            self.may_be_two or self.may_be_picture or (not self.shows_face and self.could_have_left(changes))
        )

    def watch_for_life(self, frame: Frame) -> None:
        if frame.time_s - self._checked_s >= _STIR_CHECK_S:
            self._checked_s = frame.time_s
            if self.snapshot.differs_in(frame.image):
                self.has_stirred, self.stirred_s = True, frame.time_s
                self.snapshot = Snapshot(frame.image, self.box_xywh)

    def is_presumed_alive(self, time_s: float) -> bool:
        return self.best_score >= CERTAIN_SCORE and time_s - self.found_s >= PRESUMED_ALIVE_S

    @property
    def seems_a_picture(self) -> bool:
        """Such a figure makes no departure."""
        return self.is_on_screen or self.is_poster or not (self.has_stirred or self._was_foreground)

    @property
    def is_at_side(self) -> bool:
        """Of the picture, where people walk out of it."""
        return bool(min(self.box_xywh[0], 1 - self.box_xywh[0] - self.box_xywh[2]) < _SIDE_SHARE)

    def is_astir(self, changes: Changes) -> bool:
        """Whether something that is no part of the room moves in their box."""
        is_moving = np.count_nonzero(within(changes.motion, self.box_xywh)) >= MIN_MOVING_CELLS
        return bool(is_moving) and self.is_foreground(changes)

    def is_foreground(self, changes: Changes) -> bool:
        return bool(within(changes.foreground, self.box_xywh).mean() >= _FOREGROUND_SHARE)

    def has_faded(self, changes: Changes) -> bool:
        """Whether they came in, and all that is left is a weak sighting of what looks like the empty room."""
        is_weak = self.sighted_s > self.sure_s
        return (
            self._came_in
            and is_weak
            and bool(within(changes.foreground, self.box_xywh).mean() < _FADED_SHARE)
        )

    def moved_share(self, changes: Changes) -> float:
        """Of their box, since they were last sighted."""
        return float((within(changes.moved_s, self.box_xywh) > self.sighted_s).mean())

    def could_have_left(self, changes: Changes) -> bool:
        """Since they were last sighted. Nobody leaves without changing the picture.

        But a box that has been carried off may lie where nothing ever changes.
        """
        is_carried_off = (abs(self.box_xywh[:2] - self.sighted_xywh[:2]) > self.box_xywh[2:] / 2).any()
        is_less = bool(self._was_foreground or is_carried_off) and not self.is_foreground(changes)
        return is_less or self.moved_share(changes) >= _LEFT_SHARE


def are_unexplained(boxes_xywh: Array, people: Sequence[Person]) -> Array:
    """For each box, whether most of it lies on nobody."""
    return np.asarray(
        shares_inside(boxes_xywh, stacked_xywh(each.box_xywh for each in people)).sum(axis=1) < 0.5
    )
