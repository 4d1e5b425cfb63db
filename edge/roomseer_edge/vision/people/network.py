"""The person detector that borrows a network."""

from collections.abc import Sequence

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import WHOLE_XYWH, Detections, overlaps, stacked_xywh, within
from roomseer_edge.vision.people.looks import DOUBT_PX, Look, LookSchedule
from roomseer_edge.vision.people.patches import Patch
from roomseer_edge.vision.people.person import SURE_SCORE, Person, are_unexplained
from roomseer_edge.vision.people.stillness import Fixtures, Snapshot
from roomseer_edge.vision.people.tracker import Scan
from roomseer_edge.vision.people.yolox import Yolox

_UNMASKED_SHARE = 0.2
"""Somebody who stands before a masked screen shows this much beyond it."""
_TELEVISION_SCORE = 0.5
_HIPS_SHARE = 0.6
_CUT_MARGIN = 0.05


class NetworkDetector:
    """Finds people by their looks, whether they move or not. It sees one region in a frame, or none."""

    def __init__(self, bundle: Bundle) -> None:
        self._network = Yolox(bundle)
        self._schedule = LookSchedule()
        self._clutter = Fixtures()

    def scan(
        self, frame: Frame, changes: Changes, patches: Sequence[Patch], people: Sequence[Person]
    ) -> Scan:
        if (look := self._schedule.next(frame, changes, patches, people)) is None:
            return Scan(Detections.empty())
        seen = self._network.detect(frame.image, look.region_xywh, look.side_px)
        self._schedule.budget.spend(frame.time_s, seen.pixels)
        found, televisions = (_in_view(each, look, changes) for each in (seen.people, seen.televisions))
        found = found[(found.scores >= SURE_SCORE) | ~self._clutter.explain(frame.image, found)]
        self._note_doubts(
            frame, look, found[(found.scores < SURE_SCORE) & are_unexplained(found.boxes_xywh, people)]
        )
        is_short = look.region_xywh is WHOLE_XYWH and self._schedule.survey.note(frame.time_s, changes, found)
        sought = []
        if person := look.subject:
            found = Detections.join([found, _fallen(person, found, changes, patches)])
            sought = [person] if person.could_have_left(changes) else []
        screens_xywh = list(televisions[televisions.scores >= _TELEVISION_SCORE].boxes_xywh)
        return Scan(found, sought, screens_xywh, wants_next_frame=is_short)

    def _note_doubts(self, frame: Frame, look: Look, doubts: Detections) -> None:
        """What is still doubtful from close by is clutter, and gets no other look until it changes."""
        if look.side_px > DOUBT_PX:
            self._schedule.add_doubts(look, doubts)
        elif look.side_px == DOUBT_PX:
            for box_xywh in doubts.boxes_xywh:
                self._clutter.add(Snapshot(frame.image, box_xywh))


def _in_view(found: Detections, look: Look, changes: Changes) -> Detections:
    unmasked = np.array([within(changes.watched, box_xywh).mean() for box_xywh in found.boxes_xywh])
    return _uncut(found[unmasked > _UNMASKED_SHARE], look.region_xywh)


def _uncut(found: Detections, region_xywh: Array) -> Detections:
    """Without those whom the region's edge cuts, unless it is the picture's too."""
    start, end = region_xywh[:2], region_xywh[:2] + region_xywh[2:]
    margin = _CUT_MARGIN * region_xywh[2:]
    starts, ends = found.boxes_xywh[:, :2], found.boxes_xywh[:, :2] + found.boxes_xywh[:, 2:]
    is_cut = ((starts < start + margin) & (start > 0)) | ((ends > end - margin) & (end < 1 - 1e-6))
    return found[~is_cut.any(axis=1)]


def _fallen(person: Person, found: Detections, changes: Changes, patches: Sequence[Patch]) -> Detections:
    """The network seldom sees somebody on the floor, so a patch that lies or has sunk stands in for them."""
    hips_y = person.box_xywh[1] + _HIPS_SHARE * person.box_xywh[3]
    low = (each for each in patches if each.is_person and (not each.is_upright or each.centre_xy[1] > hips_y))
    low_xywh = stacked_xywh(patch.box_xywh for patch in low if changes.foreground[patch.mask].mean() > 0.5)
    is_theirs = overlaps(low_xywh, person.box_xywh[None]).any(axis=1) & (not person.is_at_side)
    is_seen = overlaps(low_xywh, found[found.scores >= SURE_SCORE].boxes_xywh).any(axis=1)
    boxes_xywh = low_xywh[is_theirs & ~is_seen][:1]
    return Detections.upright(boxes_xywh, np.full(len(boxes_xywh), SURE_SCORE))
