"""Where the network looks next. A look costs milliseconds, so it goes where there is news."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.budget import Budget
from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import WHOLE_XYWH, Detections, centres_xy, distinct
from roomseer_edge.vision.people.patches import Patch
from roomseer_edge.vision.people.person import Person, are_unexplained
from roomseer_edge.vision.people.survey import CALM_EVERY_S, Survey

PIXELS_PER_S, SAVED_S = 240_000, 5.0
"""The network's budget, which is about two whole frames a second, and for how long it can be saved up."""
WIDE_PX, NEAR_PX, DOUBT_PX, NEWS_PX = 416, 320, 256, 160
"""The longer side of what the network is shown."""
NEWS_EVERY_S, NEWS_S = 0.19, 2.0
"""A close look at somebody who seems to be coming or going, and how long a moving patch is new."""
TILE_EVERY_S, FAR_HEIGHT = 5.0, 0.3
"""A tile, while somebody is less tall than this share of the picture. Otherwise tiles wait as for calm."""

_CROP_PER_PERSON = 1.6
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
        self.survey = Survey()
        self._doubts = Detections.empty()
        self._looked_s: dict[Person, float] = {}
        self._newcomer_s = -math.inf
        self._tiles_s = np.full(len(_TILES_XYWH), -math.inf)

    def next(
        self, frame: Frame, changes: Changes, patches: Sequence[Patch], people: Sequence[Person]
    ) -> Look | None:
        strange = self.survey.watch(frame.time_s, changes, patches, people)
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

    def _whole(self, time_s: float, people: Sequence[Person]) -> Look | None:
        """It needs less detail while everybody is near, and in plain sight."""
        if not self.survey.is_due(time_s):
            return None
        is_easy = people and not _is_anybody_far(people) and all(each.shows_face for each in people)
        return Look(WHOLE_XYWH, NEAR_PX if is_easy else WIDE_PX)

    def _at_leaver(self, frame: Frame, changes: Changes, people: Sequence[Person]) -> Look | None:
        """One who has moved, and whom the whole frame missed, who nears its side, or whose place is calm."""
        for person in sorted(people, key=self._looked_s.__getitem__):
            if person.shows_face:
                continue
            looked_s = max(person.sighted_s, self._looked_s[person])
            if frame.time_s - looked_s < NEWS_EVERY_S or not person.could_have_left(changes):
                continue
            if looked_s < self.survey.done_s or person.is_at_side or not person.is_astir(changes):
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
