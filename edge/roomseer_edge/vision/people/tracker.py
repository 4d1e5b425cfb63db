"""Following people from one scan to the next, whichever detector made it. Nobody is recognised."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import (
    Detections,
    best_pairs,
    coincide,
    distinct,
    grown_xywh,
    intersections,
    overlaps,
    shares_inside,
    stacked_xywh,
)
from roomseer_edge.vision.people.patches import Patch
from roomseer_edge.vision.people.person import SURE_SCORE, Person
from roomseer_edge.vision.people.stillness import Fixtures, share_a_place

KEEP_SCORE = 0.15
HIDDEN_S, LEAVING_S = 2.0, 0.5
"""How long somebody who has been missed is held while another covers them, or while their place still moves:
in the room, and at the picture's side."""
UNSURE_S, FADED_S = 120.0, 5.0
"""How long somebody who is no foreground is held without a sure sighting, or a weak one that stirs. The
second is for those who came in, of whom only clutter can then be left."""
NEVER_STIRRED_S, MAX_STILL_S = 60.0, 300.0
"""After this long, a figure that is part of the background is taken for a poster or a coat."""

_SAME_PERSON_OVERLAP = 0.2
_STALE_CLAIM = 0.6
"""Of somebody whom the last sighting left out. Or two boxes could take turns on one body, and both live."""
_SAME_BODY_SHARE = 0.85
"""A box that lies so far inside another is most often a part of the same person."""


@dataclass(frozen=True)
class Scan:
    """What a detector made of one frame."""

    found: Detections
    sought: Sequence[Person] = ()
    """The people that it would have found, were they still there."""
    screens_xywh: Sequence[Array] = ()
    """The screens that it knew by their looks."""
    is_blind: bool = False
    """Whether it could have missed anybody."""
    wants_next_frame: bool = False
    """For a closer look at somebody whom it has missed."""


class PersonDetector(Protocol):
    """Finds people in frames. It is shown those who are being followed, to spend its time well."""

    def scan(
        self, frame: Frame, changes: Changes, patches: Sequence[Patch], people: Sequence[Person]
    ) -> Scan: ...


class PersonTracker:
    """Follows a person from a sure detection until they are shown to be gone or lifeless."""

    def __init__(self, posters: Fixtures) -> None:
        self.people: list[Person] = []
        self._posters = posters

    def carry(self, patches: Sequence[Patch]) -> None:
        """Move each person along with their patch, as a detector may not look for them in every frame."""
        fits = overlaps(
            stacked_xywh(each.box_xywh for each in self.people),
            stacked_xywh(each.box_xywh for each in patches),
        )
        for at, patch in best_pairs(fits - _SAME_PERSON_OVERLAP).items():
            self.people[at].box_xywh = self.people[at].box_xywh + np.append(patches[patch].step_xy, (0, 0))

    def update(self, frame: Frame, changes: Changes, scan: Scan) -> None:
        for person in scan.sought:
            person.is_missing = True
        if len(found := scan.found[scan.found.scores >= KEEP_SCORE]):
            are_posters = self._posters.explain(frame.image, found)
            self._drop_posters(frame.time_s, found[are_posters])
            self._adopt(frame, changes, distinct(found[~are_posters], _SAME_BODY_SHARE))
        passing_xywh = stacked_xywh(
            each.box_xywh for each in self.people if each.has_stirred and each.is_foreground(changes)
        )
        for person in self.people:
            # Whoever passes or stands in front of a coat must not bring it to life.
            if person.has_stirred or not intersections(person.box_xywh[None], passing_xywh).any():
                person.watch_for_life(frame)
        for person in self.people.copy():
            if double := self._double_of(person, frame.time_s):
                double.has_stirred |= person.has_stirred
                self.people.remove(person)
            elif self._is_gone(person, frame.time_s, changes):
                self.people.remove(person)
            elif _is_lifeless(person, frame.time_s, changes):
                self.people.remove(person)
                self._posters.add(person.snapshot)

    def _drop_posters(self, time_s: float, posters: Detections) -> None:
        """A passer-by or a trembling camera brings one to life, until its pixels are back at rest."""
        for person in self.people:
            is_there = share_a_place(posters.boxes_xywh, person.box_xywh).any()
            person.is_poster = bool(is_there) and time_s - person.stirred_s > HIDDEN_S
        self.people = [person for person in self.people if not person.is_poster]

    def _adopt(self, frame: Frame, changes: Changes, found: Detections) -> None:
        pairs = best_pairs(self._affinities(changes, found))
        for at, match in pairs.items():
            self.people[at].sight(frame.time_s, changes, found.boxes_xywh[match], float(found.scores[match]))
        for at in np.flatnonzero(found.scores >= SURE_SCORE).tolist():
            if at not in pairs.values():
                self.people.append(Person(frame, changes, found.boxes_xywh[at], float(found.scores[at])))

    def _affinities(self, changes: Changes, found: Detections) -> Array:
        """(people, detections). The more of a person has moved, the further off a sure one may be theirs."""
        rows = []
        for person in self.people:
            growths = 1 + 3 * person.moved_share(changes) * (found.scores >= SURE_SCORE)
            boxes_xywh = (grown_xywh(each, growths) for each in (person.box_xywh, found.boxes_xywh))
            rows.append(overlaps(*boxes_xywh).diagonal())
        nearness = np.reshape(rows, (len(self.people), len(found)))
        latest_s = max((person.sighted_s for person in self.people), default=0.0)
        claims = np.array([1.0 if person.sighted_s == latest_s else _STALE_CLAIM for person in self.people])
        return np.asarray((nearness >= _SAME_PERSON_OVERLAP) * nearness * found.scores * claims[:, None])

    def _double_of(self, person: Person, time_s: float) -> Person | None:
        """Somebody who has long been sighted in this one's place."""
        fresher = (each for each in self.people if each.sighted_s > person.sighted_s)
        doubles = (
            each for each in fresher if coincide(each.box_xywh[None], person.box_xywh[None], _SAME_BODY_SHARE)
        )
        return next(doubles, None) if time_s - person.sighted_s > HIDDEN_S else None

    def _is_gone(self, person: Person, time_s: float, changes: Changes) -> bool:
        if not person.is_missing:
            unproven_s = time_s - max(person.sure_s, min(person.sighted_s, person.stirred_s))
            if unproven_s <= FADED_S or person.is_foreground(changes):
                return False
            return unproven_s > UNSURE_S or person.has_faded(changes)
        fresher_xywh = stacked_xywh(
            each.box_xywh for each in self.people if each.sighted_s > person.sighted_s
        )
        is_covered = (shares_inside(person.box_xywh[None], fresher_xywh) > 0.5).any()
        patience_s = LEAVING_S if person.is_at_side else HIDDEN_S
        return time_s - person.sighted_s > patience_s or not (is_covered or person.is_astir(changes))


def _is_lifeless(person: Person, time_s: float, changes: Changes) -> bool:
    patience_s = MAX_STILL_S if person.has_stirred else NEVER_STIRRED_S
    return time_s - person.stirred_s > patience_s and not person.is_foreground(changes)
