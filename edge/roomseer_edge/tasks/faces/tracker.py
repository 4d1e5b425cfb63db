"""Following heads from frame to frame. A track's id dies with it: nobody is recognised."""

from collections.abc import Iterable
from itertools import count

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Track
from roomseer_edge.tasks.faces.detector import face_detector
from roomseer_edge.tasks.faces.search import Search, SearchSchedule
from roomseer_edge.tasks.faces.tracklet import Tracklet
from roomseer_edge.tasks.parts import FrameReader
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import Detections, coincide, scale_xywh, stacked_xywh
from roomseer_edge.vision.people.heads import Bodies

MIN_FACE_PX = 22.0
MIN_FACE_OF_FRAME = 1 / 40
"""Of the frame's longer side, so that the cost does not grow with the camera's resolution."""

# A known face needs less evidence to stay than a new one needs to start.
_START_SCORE, _KEEP_SCORE = 0.2, 0.03
_ON_BODY_SCORE = 0.98
"""A face below somebody's own is more often a hand, a badge or a print than a child."""
_REJOIN_FACES = 1.5
"""How far from an unseen face, in face widths, a new sighting is taken for it."""
_SLIP_FACES, _OUTRUN_FACES = 3.0, 6.0
"""How far a box may be from its face: after slipping round a turning head, and after losing it."""


def smallest_face_px(image: Array) -> float:
    """The width of the smallest face that a device looks for in a frame."""
    return float(max(MIN_FACE_PX, MIN_FACE_OF_FRAME * max(image.shape[:2])))


class FaceTracker(FrameReader):
    """Finds faces where a person has none, and follows each until it is lost."""

    def __init__(self, bundle: Bundle) -> None:
        self._detector = face_detector(bundle)
        self._schedule = SearchSchedule()
        self._size_xywh = np.ones(4)
        self._tracklets: list[Tracklet] = []
        self._ids = count(1)

    @property
    def is_busy(self) -> bool:
        """Whether a frame in which nothing moves could still change what it reports. Posters cannot."""
        return any(
            tracklet.id is None or tracklet.has_moved or not tracklet.confidence.is_seen
            for tracklet in self._tracklets
        )

    def track(self, frame: Frame, changes: Changes, people_xywh: Array) -> list[Track]:
        """The confirmed faces."""
        if ((size_xywh := scale_xywh(frame.image)) != self._size_xywh).any():
            self._size_xywh, self._schedule, self._tracklets = size_xywh, SearchSchedule(), []
        heads = [tracklet for tracklet in self._tracklets if tracklet.has_moved]  # a poster is nobody's
        in_sight = [tracklet for tracklet in heads if tracklet.confidence.is_seen]
        seen = Bodies(_boxes_xywh(in_sight) / size_xywh, people_xywh)
        known = seen if heads == in_sight else Bodies(_boxes_xywh(heads) / size_xywh, people_xywh)
        for tracklet in self._tracklets:
            box_xywh = tracklet.box_xywh / size_xywh
            is_on_another = known.bear(box_xywh) or (tracklet not in in_sight and seen.hold(box_xywh))
            tracklet.advance(frame, changes.changed, is_on_another)
        self._follow(frame)
        found = self._search(frame, self._schedule.due(frame.time_s, changes, seen))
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

    def _follow(self, frame: Frame) -> None:
        """A look may catch a neighbour's face, which is left to the tracklet that expects it most nearly."""
        for tracklet in (tracklet for tracklet in self._tracklets if tracklet.confidence.is_worth_a_look):
            found = self._detector.follow(frame.image, tracklet.expected_xywh, tracklet.confidence.was_seen)
            found = found[found.scores >= _KEEP_SCORE]
            if len(found) and _nearest(self._tracklets, found.boxes_xywh[0]) is tracklet:
                tracklet.sight(frame, found.boxes_xywh[0], float(found.scores[0]))

    def _search(self, frame: Frame, searches: list[Search]) -> Detections:
        min_face_px = smallest_face_px(frame.image)
        seen_xywh = _boxes_xywh(tracklet for tracklet in self._tracklets if tracklet.confidence.is_seen)
        found = Detections.join(
            self._detector.search(
                frame.image, each.region_xywh * self._size_xywh, min_face_px, each.thorough, seen_xywh
            )
            for each in searches
        )
        return found[found.scores >= _START_SCORE]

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
        kept: list[Tracklet] = []
        for tracklet in self._tracklets:
            if tracklet.is_alive and not any(_share_a_head(tracklet, older) for older in kept):
                kept.append(tracklet)
        self._tracklets = kept

    def _confirm(self, new: Tracklet) -> None:
        """A face that appears near a box without one is most likely its own, and must not count twice."""
        new.id = next(self._ids)
        astray = [tracklet for tracklet in self._tracklets if _may_have_strayed(tracklet, new.box_xywh)]
        if nearest := _nearest(astray, new.box_xywh):
            self._tracklets.remove(nearest)


def _boxes_xywh(tracklets: Iterable[Tracklet]) -> Array:
    return stacked_xywh(tracklet.box_xywh for tracklet in tracklets)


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
        return _coincide(tracklet.box_xywh, box_xywh)
    return tracklet.faces_from(box_xywh) <= _REJOIN_FACES


def _share_a_head(first: Tracklet, second: Tracklet) -> bool:
    """A poster that someone is passing keeps its own track, so that theirs cannot be left on it."""
    are_confirmed = first.id is not None and second.id is not None
    is_passing = are_confirmed and first.has_moved != second.has_moved
    return not is_passing and _coincide(first.box_xywh, second.box_xywh)


def _coincide(first_xywh: Array, second_xywh: Array) -> bool:
    return bool(coincide(first_xywh[None], second_xywh[None]).item())


def _nearest(tracklets: list[Tracklet], box_xywh: Array) -> Tracklet | None:
    return min(tracklets, key=lambda tracklet: tracklet.faces_from(box_xywh), default=None)
