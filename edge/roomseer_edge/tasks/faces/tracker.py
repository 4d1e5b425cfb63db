"""Following heads from frame to frame. A track's id dies with it: nobody is recognised."""

from itertools import count

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Track
from roomseer_edge.tasks.faces.finder import face_finder
from roomseer_edge.tasks.faces.following import OUTRUN_FACES, Following
from roomseer_edge.tasks.faces.search import SearchSchedule
from roomseer_edge.tasks.faces.tracklet import Tracklet, boxes_of, nearest_to
from roomseer_edge.tasks.parts import FrameReader
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import Detections, coincide, scale_xywh
from roomseer_edge.vision.people.heads import Bodies

_START_SCORE, _LIKELY_SCORE = 0.2, 0.5
"""Of a candidate that is worth a tracklet, and of one that is worth the very next frame."""
_ON_BODY_SCORE = 0.98
"""A face below somebody's own is more often a hand, a badge or a print than a child."""
_REJOIN_FACES = 1.5
"""How far from an unseen face, in face widths, a new sighting is taken for it."""
_SLIP_FACES = 3.0
"""How far a box may be from its face after slipping round a turning head."""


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
        Following(self._tracklets, self._finder, frame).advance(changes, people_xywh)
        in_sight_xywh = boxes_of(each for each in self._tracklets if each.confidence.is_seen)
        seen = Bodies(
            boxes_of(each for each in self._tracklets if each.is_living_face) / size_xywh, people_xywh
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

    def _adopt(self, frame: Frame, box_xywh: Array, score: float, people_xywh: Array) -> None:
        """A face that a search found is a followed one, an unseen one nearby, or a new one."""
        seen_xywh = boxes_of(tracklet for tracklet in self._tracklets if tracklet.confidence.is_seen)
        if coincide(seen_xywh, box_xywh[None]).any():
            return
        unseen = [
            tracklet
            for tracklet in self._tracklets
            if not tracklet.confidence.is_seen and _may_rejoin(tracklet, box_xywh)
        ]
        if nearest := nearest_to(unseen, box_xywh):
            nearest.sight(frame, box_xywh, score)
        elif score >= _ON_BODY_SCORE or not Bodies(seen_xywh, people_xywh * self._size_xywh).bear(box_xywh):
            self._tracklets.append(Tracklet(frame, box_xywh, score))

    def _prune(self) -> None:
        """Drop the dead, and the younger of two that sit on one head."""
        alive = [tracklet for tracklet in self._tracklets if tracklet.is_alive]
        are_together = coincide(boxes_of(alive), boxes_of(alive)).tolist()
        kept: dict[int, Tracklet] = {}
        for at, tracklet in enumerate(alive):
            if not any(are_together[at][other] and not _is_passing(tracklet, kept[other]) for other in kept):
                kept[at] = tracklet
        self._tracklets = list(kept.values())

    def _confirm(self, new: Tracklet) -> None:
        """A face that appears near a box without one is most likely its own, and must not count twice."""
        new.id = next(self._ids)
        astray = [tracklet for tracklet in self._tracklets if _may_have_strayed(tracklet, new.box_xywh)]
        if nearest := nearest_to(astray, new.box_xywh):
            self._tracklets.remove(nearest)


def _may_have_strayed(tracklet: Tracklet, box_xywh: Array) -> bool:
    reach_faces = _SLIP_FACES if tracklet.confidence.is_held else OUTRUN_FACES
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
