"""Where the network looks next. A look costs milliseconds, so it goes where there is news."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.budget import Budget
from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import WHOLE_XYWH, Detections, centres_xy, distinct, grown_xywh, within
from roomseer_edge.vision.people.patches import Patch
from roomseer_edge.vision.people.person import SURE_SCORE, Person, are_unexplained

PIXELS_PER_S, SAVED_S = 240_000, 5.0
"""The network's budget, which is about two whole frames a second, and for how long it can be saved up."""
WIDE_PX, NEAR_PX, DOUBT_PX, NEWS_PX = 416, 320, 256, 160
"""The longer side of what the network is shown."""
SOONEST_S, MOTION_EVERY_S, CALM_EVERY_S = 0.95, 4.0, 10.0
"""The whole frame. While anything moves, the wait doubles from the first to the second until there is news."""
FACE_VOUCHES_S = 1.0
NEWS_EVERY_S, NEWS_S = 0.19, 2.0
"""A close look at somebody who seems to be coming or going, and how long a moving patch is new."""
TILE_EVERY_S, FAR_HEIGHT = 5.0, 0.3
"""A tile, while somebody is less tall than this share of the picture. Otherwise tiles wait as for calm."""

_CROP_PER_PERSON, _REACH = 1.6, 1.4
MIN_STRANGE_CELLS = 12
_NEARBY = np.ones((5, 5), np.uint8)
_TILES_XYWH = np.array([[x, y, 0.6, 0.6] for y in (0, 0.4) for x in (0, 0.4)])


@dataclass(frozen=True)
class Look:
    """A region for the network, the size to show it at, and the person that it is for, if any."""

    region_xywh: Array
    side_px: int
    subject: Person | None = None


class LookSchedule:
    """Gives at most one look for a frame, and none while the budget is spent."""

    def __init__(self) -> None:
        self.budget = Budget(PIXELS_PER_S, SAVED_S)
        self._doubts = Detections.empty()
        self._looked_s: dict[Person, float] = {}
        self._patience_s, self._sure = SOONEST_S, 0
        self._moved_s = self._whole_s = self._newcomer_s = -math.inf
        self._cleared_s: Array = np.empty(0)
        self._tiles_s = np.full(len(_TILES_XYWH), -math.inf)

    def next(
        self, frame: Frame, changes: Changes, patches: Sequence[Patch], people: Sequence[Person]
    ) -> Look | None:
        patches = [patch for patch in patches if patch.is_moving and patch.is_solid]
        strange = self._strange(frame.time_s, patches, changes, people)
        if changes.is_view_new or strange or any(each.may_be_two or each.may_be_picture for each in people):
            self._patience_s = SOONEST_S
        if changes.is_view_new or patches:
            self._moved_s = frame.time_s
        if not self.budget.allows(frame.time_s):
            return None
        self._looked_s = {person: self._looked_s.get(person, person.found_s) for person in people}
        return (
            self._whole(frame.time_s, people)
            or self._at_leaver(frame, changes, people)
            or self._at_newcomer(frame, strange)
            or self._tile(frame.time_s, changes, people)
            or self._at_doubt(frame, people)
        )

    def add_doubts(self, look: Look, doubts: Detections) -> None:
        """They take the place of those that lay in the look's region."""
        offsets_xy = np.abs(centres_xy(self._doubts.boxes_xywh) - centres_xy(look.region_xywh))
        elsewhere = self._doubts[(offsets_xy > look.region_xywh[2:] / 2).any(axis=1)]
        self._doubts = distinct(Detections.join([elsewhere, doubts]))

    def _strange(
        self, time_s: float, patches: Sequence[Patch], changes: Changes, people: Sequence[Person]
    ) -> list[Patch]:
        """Those that move beyond everybody's reach, in a place that no look has lately cleared."""
        if self._cleared_s.shape != changes.motion.shape:
            self._cleared_s = np.full(changes.motion.shape, -math.inf)
        if not patches:
            return []
        unclaimed = changes.motion & changes.foreground & (self._cleared_s < time_s - CALM_EVERY_S)
        for person in people:
            within(unclaimed, grown_xywh(person.box_xywh, _REACH))[:] = False
        return [each for each in patches if np.count_nonzero(each.mask & unclaimed) >= MIN_STRANGE_CELLS]

    def clear(self, time_s: float, changes: Changes, found: Detections) -> None:
        """A look at the whole frame found these people. The rest of the foreground is shadows and things."""
        is_nobody = cv2.dilate(changes.foreground.view(np.uint8), _NEARBY) > 0
        for box_xywh in found.boxes_xywh:
            within(is_nobody, box_xywh)[:] = False
        self._cleared_s[is_nobody] = time_s
        sure = int(np.count_nonzero(found.scores >= SURE_SCORE))
        self._patience_s = min(2 * self._patience_s, MOTION_EVERY_S) if sure == self._sure else SOONEST_S
        self._sure = sure

    def _whole(self, time_s: float, people: Sequence[Person]) -> Look | None:
        if time_s - self._whole_s < (self._patience_s if self._moved_s > self._whole_s else CALM_EVERY_S):
            return None
        self._whole_s = time_s
        return Look(WHOLE_XYWH, NEAR_PX if people and not _is_anybody_far(people) else WIDE_PX)

    def _at_leaver(self, frame: Frame, changes: Changes, people: Sequence[Person]) -> Look | None:
        """One who has moved, and whom the whole frame missed, who nears its side, or whose place is calm."""
        for person in sorted(people, key=self._looked_s.__getitem__):
            if frame.time_s - person.face_seen_s < FACE_VOUCHES_S:
                continue
            looked_s = max(person.sighted_s, self._looked_s[person])
            if frame.time_s - looked_s < NEWS_EVERY_S or not person.could_have_left(changes):
                continue
            if looked_s < self._whole_s or person.is_at_side or not person.is_astir(changes):
                return self._at(frame, person, NEWS_PX)
        return None

    def _at_newcomer(self, frame: Frame, strange: Sequence[Patch]) -> Look | None:
        """The largest patch that has just begun to move, and that nobody explains."""
        if frame.time_s - self._newcomer_s < NEWS_EVERY_S:
            return None
        if not (new := [patch for patch in strange if patch.moved_s < NEWS_S]):
            return None
        self._newcomer_s = frame.time_s
        return Look(_around(frame, max(new, key=lambda patch: patch.area).box_xywh), NEWS_PX)

    def _tile(self, time_s: float, changes: Changes, people: Sequence[Person]) -> Look | None:
        """For people who are far away: each at the start, and then in turn."""
        at = int(self._tiles_s.argmin())
        every_s = TILE_EVERY_S if _is_anybody_far(people) else CALM_EVERY_S
        is_due = time_s - self._tiles_s.max() >= every_s and changes.moved_s.max() > self._tiles_s[at]
        if not is_due and self._tiles_s[at] > -math.inf:
            return None
        self._tiles_s[at] = time_s
        return Look(_TILES_XYWH[at], WIDE_PX)

    def _at_doubt(self, frame: Frame, people: Sequence[Person]) -> Look | None:
        """A person who has long been only weakly seen, as clutter is; or else the best doubtful box."""
        for person in people:
            if frame.time_s - max(person.sure_s, self._looked_s[person]) > 2 * CALM_EVERY_S:
                return self._at(frame, person, DOUBT_PX)
        if not len(self._doubts):
            return None
        doubts = self._doubts[are_unexplained(self._doubts.boxes_xywh, people)]
        self._doubts = doubts[1:]
        return Look(_around(frame, doubts.boxes_xywh[0]), DOUBT_PX) if len(doubts) else None

    def _at(self, frame: Frame, person: Person, side_px: int) -> Look:
        self._looked_s[person] = frame.time_s
        return Look(_around(frame, person.box_xywh), side_px, person)


def _is_anybody_far(people: Sequence[Person]) -> bool:
    return any(person.box_xywh[3] < FAR_HEIGHT for person in people)


def _around(frame: Frame, box_xywh: Array) -> Array:
    """A square of pixels, moved and cut to fit the picture."""
    size_wh = np.array(frame.image.shape[1::-1])
    side_wh = np.minimum(_CROP_PER_PERSON * (box_xywh[2:] * size_wh).max() / size_wh, 1)
    return np.concatenate([np.clip(centres_xy(box_xywh) - side_wh / 2, 0, 1 - side_wh), side_wh])
