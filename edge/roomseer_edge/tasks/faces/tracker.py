"""Following heads from frame to frame. A track's id dies with it: nobody is recognised."""

from collections.abc import Iterable
from itertools import count

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Track
from roomseer_edge.tasks.faces.finder import face_finder
from roomseer_edge.tasks.faces.search import SearchSchedule
from roomseer_edge.tasks.faces.tracklet import Tracklet
from roomseer_edge.tasks.parts import FrameReader
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import (
    Detections,
    best_pairs,
    coincide,
    intersections,
    scale_xywh,
    stacked_xywh,
)
from roomseer_edge.vision.people.heads import Bodies

# A known face needs less evidence to stay than a new one needs to start.
_START_SCORE, _KEEP_SCORE = 0.2, 0.03
_LIKELY_SCORE = 0.5
_ON_BODY_SCORE = 0.98
"""A face below somebody's own is more often a hand, a badge or a print than a child."""
_REJOIN_FACES = 1.5
"""How far from an unseen face, in face widths, a new sighting is taken for it."""
_SLIP_FACES, _OUTRUN_FACES = 3.0, 6.0
"""How far a box may be from its face: after slipping round a turning head, and after losing it."""


class FaceTracker(FrameReader):
    """Finds faces where a person has none, and follows each until it is lost."""

    def __init__(self, bundle: Bundle) -> None:
        self._finder = face_finder(bundle)
        self._schedule = SearchSchedule()
        self._size_xywh = np.ones(4)
        self._tracklets: list[Tracklet] = []
        self._ids = count(1)

    @property
    def is_busy(self) -> bool:
        return any(tracklet.id is None and tracklet.score >= _LIKELY_SCORE for tracklet in self._tracklets)

    def track(self, frame: Frame, changes: Changes, people_xywh: Array) -> list[Track]:
        """The confirmed faces."""
        if ((size_xywh := scale_xywh(frame.image)) != self._size_xywh).any():
            self._size_xywh, self._schedule, self._tracklets = size_xywh, SearchSchedule(), []
        self._advance(frame, changes, people_xywh)
        in_sight_xywh = _boxes_xywh(each for each in self._tracklets if each.confidence.is_seen)
        seen = Bodies(
            _boxes_xywh(each for each in self._tracklets if each.is_living_face) / size_xywh, people_xywh
        )
        searches = self._schedule.due(frame.time_s, changes, seen)
        found = Detections.join(self._finder.search(frame.image, each, in_sight_xywh) for each in searches)
        found = found[found.scores >= _START_SCORE]
        for box_xywh, score in zip(found.boxes_xywh, found.scores.tolist(), strict=True):
            self._adopt(frame, box_xywh, score, people_xywh)
        self._prune()
        for tracklet in [
            tracklet
            for tracklet in self._tracklets
            if tracklet.id is None and tracklet.confidence.is_convincing
        ]:
            self._confirm(tracklet)
        return [
            Track(
                tracklet.id,
                tracklet.box_xywh,
                tracklet.score,
                tracklet.confidence.is_seen,
                tracklet.has_moved,
            )
            for tracklet in self._tracklets
            if tracklet.id is not None
        ]

    def _advance(self, frame: Frame, changes: Changes, people_xywh: Array) -> None:
        """Bring each tracklet into this frame: by a glance at its face, or else by the flow of its head."""
        for tracklet in self._tracklets:
            tracklet.expect(frame.time_s)
        if not (unsighted := self._glance(frame)):
            return
        heads = [tracklet for tracklet in self._tracklets if tracklet.has_moved]  # a poster is nobody's
        in_sight = [tracklet for tracklet in heads if tracklet.confidence.is_seen]
        seen = Bodies(_boxes_xywh(in_sight) / self._size_xywh, people_xywh)
        known = seen if heads == in_sight else Bodies(_boxes_xywh(heads) / self._size_xywh, people_xywh)
        for tracklet in unsighted:
            box_xywh = tracklet.box_xywh / self._size_xywh
            is_on_another = known.bear(box_xywh) or (tracklet not in in_sight and seen.hold(box_xywh))
            is_on_nobody = self._finder.spans_gaps and _is_clear_of(box_xywh, people_xywh)
            tracklet.flow(frame, changes.changed, is_astray=is_on_another or is_on_nobody)
        if self._finder.spans_gaps:
            lost = [each for each in heads if each.is_alive and not each.confidence.is_held]
            self._rescue(lost, frame, people_xywh)
        for tracklet in unsighted:
            if tracklet.confidence.is_worth_a_look:
                self._look_for(tracklet, frame)

    def _rescue(self, lost: list[Tracklet], frame: Frame, people_xywh: Array) -> None:
        """A head that the flow has lost is most likely on the nearest person who has none."""
        held_xywh = _boxes_xywh(each for each in self._tracklets if each.confidence.is_held)
        if not lost or len(held_xywh) >= len(people_xywh):
            return
        faceless_xywh = Bodies(held_xywh / self._size_xywh, people_xywh).faceless_xywh * self._size_xywh
        for x, y, width, _ in faceless_xywh[: len(people_xywh) - len(held_xywh)]:
            if nearest := _nearest(lost, np.array([x + width / 2, y, 0, 0])):
                side_px = nearest.box_xywh[2]
                head_xywh = np.array([x + (width - side_px) / 2, y + side_px / 2, side_px, side_px])
                if nearest.faces_from(head_xywh) <= _OUTRUN_FACES:
                    nearest.put_on(frame, head_xywh)
                    lost.remove(nearest)

    def _glance(self, frame: Frame) -> list[Tracklet]:
        """Gives each face to the tracklet that expects it most nearly, and returns those that got none."""
        found = self._finder.glance(frame.image, stacked_xywh(each.expected_xywh for each in self._tracklets))
        if not len(found := found[found.scores >= _KEEP_SCORE]):
            return self._tracklets
        boxes_xywh = found.boxes_xywh.tolist()
        distances = np.array([[each.faces_from(box) for box in boxes_xywh] for each in self._tracklets])
        are_in_reach = [[each.may_leap_to(box) for box in boxes_xywh] for each in self._tracklets]
        pairs = best_pairs(are_in_reach / (1 + distances))
        for at, face in pairs.items():
            self._tracklets[at].leap(frame, found.boxes_xywh[face], float(found.scores[face]))
        return [tracklet for at, tracklet in enumerate(self._tracklets) if at not in pairs]

    def _look_for(self, tracklet: Tracklet, frame: Frame) -> None:
        """A look may catch a neighbour's face, which is left to the tracklet that expects it most nearly."""
        found = self._finder.follow(frame.image, tracklet.expected_xywh, tracklet.confidence.was_seen)
        for box_xywh, score in zip(found.boxes_xywh, found.scores.tolist(), strict=True):
            is_its_own = tracklet.may_leap_to(box_xywh) and _nearest(self._tracklets, box_xywh) is tracklet
            if score >= _KEEP_SCORE and is_its_own:
                tracklet.sight(frame, box_xywh, score)
                return

    def _adopt(self, frame: Frame, box_xywh: Array, score: float, people_xywh: Array) -> None:
        """A face that a search found is a followed one, an unseen one nearby, or a new one."""
        seen_xywh = _boxes_xywh(tracklet for tracklet in self._tracklets if tracklet.confidence.is_seen)
        if coincide(seen_xywh, box_xywh[None]).any():
            return
        unseen = [
            tracklet
            for tracklet in self._tracklets
            if not tracklet.confidence.is_seen and _may_rejoin(tracklet, box_xywh)
        ]
        if nearest := _nearest(unseen, box_xywh):
            nearest.sight(frame, box_xywh, score)
        elif score >= _ON_BODY_SCORE or not Bodies(seen_xywh, people_xywh * self._size_xywh).bear(box_xywh):
            self._tracklets.append(Tracklet(frame, box_xywh, score))

    def _prune(self) -> None:
        """Drop the dead, and the younger of two that sit on one head."""
        alive = [tracklet for tracklet in self._tracklets if tracklet.is_alive]
        are_together = coincide(_boxes_xywh(alive), _boxes_xywh(alive)).tolist()
        kept: dict[int, Tracklet] = {}
        for at, tracklet in enumerate(alive):
            if not any(are_together[at][other] and not _is_passing(tracklet, kept[other]) for other in kept):
                kept[at] = tracklet
        self._tracklets = list(kept.values())

    def _confirm(self, new: Tracklet) -> None:
        """A face that appears near a box without one is most likely its own, and must not count twice."""
        new.id = next(self._ids)
        astray = [tracklet for tracklet in self._tracklets if _may_have_strayed(tracklet, new.box_xywh)]
        if nearest := _nearest(astray, new.box_xywh):
            self._tracklets.remove(nearest)


def _boxes_xywh(tracklets: Iterable[Tracklet]) -> Array:
    return stacked_xywh(tracklet.box_xywh for tracklet in tracklets)


def _is_clear_of(box_xywh: Array, people_xywh: Array) -> bool:
    """Of everybody, if anybody is known."""
    return len(people_xywh) > 0 and not intersections(box_xywh[None], people_xywh).any()


def _may_have_strayed(tracklet: Tracklet, box_xywh: Array) -> bool:
    reach_faces = _SLIP_FACES if tracklet.confidence.is_held else _OUTRUN_FACES
    reach_faces *= max(box_xywh[2] / tracklet.box_xywh[2], 1.0)  # a box that slipped may have shrunk too
    return (
        tracklet.has_moved
        and not tracklet.confidence.is_seen
        and tracklet.faces_from(box_xywh) <= reach_faces
    )


def _may_rejoin(tracklet: Tracklet, box_xywh: Array) -> bool:
    if not tracklet.has_moved:
        return bool(coincide(tracklet.box_xywh[None], box_xywh[None]).item())
    return tracklet.faces_from(box_xywh) <= _REJOIN_FACES


def _is_passing(first: Tracklet, second: Tracklet) -> bool:
    """A poster that someone is passing keeps its own track, so that theirs cannot be left on it."""
    are_confirmed = first.id is not None and second.id is not None
    return are_confirmed and first.has_moved != second.has_moved


def _nearest(tracklets: list[Tracklet], box_xywh: Array) -> Tracklet | None:
    return min(tracklets, key=lambda tracklet: tracklet.faces_from(box_xywh), default=None)
