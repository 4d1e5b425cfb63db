"""Learning where the screens are, so that the people of a video call do not count."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import (
    coincide,
    grown_xywh,
    overlaps,
    shares_inside,
    stacked_xywh,
    within,
)
from roomseer_edge.vision.people.person import Person
from roomseer_edge.vision.people.screen_signs import cuts, is_framed, regions
from roomseer_edge.vision.people.tracker import Scan

POPS_TO_LEARN, MAX_POP_HEIGHT = 3, 0.5
"""Of people who come or go with a cut. A sign in the shape of a screen needs no second."""
FOUND_WITHIN_S = 2.0
MAX_GAP_S = 1.5
"""Between two analysed frames. A calm room's are a second apart."""
PLAYED_S = 30.0
"""What has moved in this time outlines a screen, and shows the way by which a real person came."""
FORGET_AFTER_S = 24 * 3600.0
REPORT_AFTER_S = 5.0
"""Of showing people. A doorway that went dark at once holds them only in passing."""
INSIDE_SHARE, FOUND_THERE_SHARE = 0.85, 0.25
"""Of a person's box, now and when it was first found. A detector often draws a body on below the screen."""
STEPPED_OUT_S = 1.2


@dataclass(eq=False)
class _Place:
    """A box that is a screen, or may turn out to be one."""

    box_xywh: Array
    pops: int
    learned_s: float
    is_television: bool = False
    """By its looks. That alone leaves nobody out, since a real person may sit in front."""
    showed_people_s: float = 0.0

    @property
    def is_screen(self) -> bool:
        return self.pops >= POPS_TO_LEARN

    def shows(self, person: Person) -> bool:
        """Whether they lie within it, and did not walk there."""
        return _lies_in(person.box_xywh, self.box_xywh) and _lies_in(
            person.first_xywh, self.box_xywh, FOUND_THERE_SHARE
        )


class Screens:
    """The places that look like screens, that cut, or where people come and go without walking there."""

    def __init__(self) -> None:
        self._places: list[_Place] = []
        self._pops: list[_Place] = []
        self._recent: deque[Changes] = deque(maxlen=3)
        self._played_s: Array = np.empty(0)
        self._latest_s = self._unwatched_until_s = -math.inf
        self._inside_s: dict[Person, float] = {}
        """When each of the people was last within a screen that they had not walked to."""
        self._in_front: set[Person] = set()
        """Those who came through a cut unchanged, or may have come unseen."""

    @property
    def masks_xywh(self) -> list[Array]:
        """The screens that have shown people."""
        return [place.box_xywh for place in self._places if place.showed_people_s >= REPORT_AFTER_S]

    def hold(self, box_xywh: Array, share: float = INSIDE_SHARE) -> bool:
        return any(_lies_in(box_xywh, screen.box_xywh, share) for screen in self._screens)

    def update(self, changes: Changes, scan: Scan, people: Sequence[Person], time_s: float) -> None:
        """Learn from a frame, and set each person's `is_on_screen`.

        That never holds for somebody who walked there, whose body reaches beyond it, or who sits in front.
        """
        self._note_frame(changes, time_s)
        for box_xywh in scan.screens_xywh:
            if not any(_lies_in(box_xywh, place.box_xywh, FOUND_THERE_SHARE) for place in self._places):
                self._places.append(_Place(box_xywh, 0, time_s, is_television=True))
        self._learn_from_cuts(people, time_s)
        self._learn_from_comings_and_goings(people, time_s)
        self._inside_s = {person: self._inside_s.get(person, -math.inf) for person in people}
        self._in_front &= set(people)
        for person in people:
            self._judge(person, time_s)
        if len(scan.found):
            self._note_likely_pictures(people, time_s)
        suspects = [person for person in people if person not in self._in_front]
        for place in (place for place in self._places if place.is_television or place.is_screen):
            place.showed_people_s += changes.elapsed_s * any(map(place.shows, suspects))

    @property
    def _screens(self) -> list[_Place]:
        return [place for place in self._places if place.is_screen]

    def _note_frame(self, changes: Changes, time_s: float) -> None:
        """Across darkness, a pause or a gap in the stream, real people pop up too."""
        if time_s - self._latest_s > MAX_GAP_S or changes.motion.shape != self._played_s.shape:
            self._played_s = np.full(changes.motion.shape, -math.inf)
            self._recent.clear()
            self._unwatched_until_s = time_s + FOUND_WITHIN_S if self._screens else -math.inf
        self._latest_s = time_s
        self._recent.append(changes)
        self._played_s[changes.motion & changes.foreground] = time_s
        self._places = [place for place in self._places if time_s - place.learned_s < FORGET_AFTER_S]
        self._pops = [pop for pop in self._pops if time_s - pop.learned_s < FOUND_WITHIN_S]

    def _judge(self, person: Person, time_s: float) -> None:
        if person.found_s == time_s < self._unwatched_until_s:
            self._in_front.add(person)
        if any(screen.shows(person) for screen in self._screens):
            self._inside_s[person] = time_s
        elif person.is_on_screen and not self.hold(person.box_xywh, FOUND_THERE_SHARE / 2):
            # Nobody walks out of a screen, so that place is none.
            self._places = [each for each in self._places if not _lies_in(person.first_xywh, each.box_xywh)]
        person.is_on_screen = time_s - self._inside_s[person] < STEPPED_OUT_S and person not in self._in_front

    def _learn_from_cuts(self, people: Sequence[Person], time_s: float) -> None:
        for cut in cuts(*self._recent) if len(self._recent) == self._recent.maxlen else ():
            is_in_television = any(
                each.is_television and _lies_in(cut.box_xywh, each.box_xywh) for each in self._places
            )
            if cut.is_screen_shaped or is_in_television:
                self._learn(_Place(cut.box_xywh, POPS_TO_LEARN, time_s))
            elif cut.box_xywh[3] <= MAX_POP_HEIGHT:
                self._pops.append(_Place(cut.box_xywh, 1, time_s))
            for person in (person for person in people if _lies_in(person.box_xywh, cut.box_xywh)):
                was_replaced = within(self._recent[1].motion, grown_xywh(person.box_xywh, 0.5)).mean() > 0.5
                self._in_front = self._in_front - {person} if was_replaced else self._in_front | {person}

    def _learn_from_comings_and_goings(self, people: Sequence[Person], time_s: float) -> None:
        changed = self._inside_s.keys() ^ set(people)
        for pop in self._pops.copy():
            lately = changed | {person for person in people if time_s - person.found_s < FOUND_WITHIN_S}
            if (overlaps(stacked_xywh(person.box_xywh for person in lately), pop.box_xywh[None]) > 0.5).any():
                self._pops.remove(pop)
                self._learn(pop)
        for played in regions(self._played_s > time_s - PLAYED_S) if changed else ():
            # A box may have been carried beyond the screen since, along with another figure's patch.
            there = [person for person in changed if _lies_in(person.sighted_xywh, played.box_xywh)]
            if there and played.is_screen_shaped and is_framed(self._recent[-1].picture, played.box_xywh):
                self._learn(_Place(played.box_xywh, POPS_TO_LEARN, time_s))
                for person in there:  # whoever has just vanished made no departure
                    person.is_on_screen = True

    def _note_likely_pictures(self, people: Sequence[Person], time_s: float) -> None:
        """Those who have so far moved only within a frame. Whether it is a screen shows when they go."""
        played_xywh = [each.box_xywh for each in regions(self._played_s > time_s - PLAYED_S)]
        for person in people:
            around_xywh = (each for each in played_xywh if _lies_in(person.box_xywh, each))
            person.may_be_picture = any(is_framed(self._recent[-1].picture, each) for each in around_xywh)

    def _learn(self, new: _Place) -> None:
        for known in [each for each in self._places if coincide(each.box_xywh[None], new.box_xywh[None])]:
            self._places.remove(known)
            new.box_xywh = _union(new.box_xywh, known.box_xywh)
            new.pops, new.showed_people_s = new.pops + known.pops, new.showed_people_s + known.showed_people_s
        self._places.append(new)


def _lies_in(box_xywh: Array, place_xywh: Array, share: float = INSIDE_SHARE) -> bool:
    return bool(shares_inside(box_xywh[None], place_xywh[None]).item() >= share)


def _union(first_xywh: Array, second_xywh: Array) -> Array:
    start = np.minimum(first_xywh[:2], second_xywh[:2])
    end = np.maximum(first_xywh[:2] + first_xywh[2:], second_xywh[:2] + second_xywh[2:])
    return np.concatenate([start, end - start])
