"""Following faces from frame to frame. A track's id dies with it: nobody is recognised."""

import math
from dataclasses import dataclass
from itertools import count

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.faces.boxes import Faces, centres_xy, coincide, squares_xywh
from roomseer_edge.faces.detector import FaceDetector
from roomseer_edge.faces.movement import MovementWatch
from roomseer_edge.faces.search import SearchSchedule
from roomseer_edge.sources.chunks import Frame

MIN_FACE_PX = 22.0
MIN_FACE_OF_FRAME = 1 / 40
"""Of the frame's longer side, so that the cost does not grow with the camera's resolution."""
CONFIRM_AFTER_S = 0.09
COAST_S = 1.5
"""How long a face may go unseen, if it had been seen for at least as long."""
MIN_COAST_S = 0.35

# A known face needs less evidence to stay than a new one needs to start.
_SURE_SCORE, _START_SCORE, _KEEP_SCORE = 0.5, 0.2, 0.03
_DOUBT_S = 10.0
"""How long weak evidence alone keeps a track, which may have slid onto something like a face."""
_REJOIN_FACES = 1.5
"""How far from a lost face, in face widths, a new one is taken for it."""


@dataclass(frozen=True)
class Track:
    id: int
    box_xywh: Array
    score: float
    """Of the last sighting."""
    seen: bool
    """False while the face is lost and the box stays where it was."""
    has_moved: bool
    """Never true of a poster."""


class _Trail:
    """What is known of one face, confirmed or not."""

    def __init__(self, frame: Frame, box_xywh: Array, score: float) -> None:
        self.id: int | None = None
        self.box_xywh, self.first_s = box_xywh, frame.time_s
        self.first_sure_s, self.sure_s = math.inf, -math.inf
        self.movement = MovementWatch(frame.time_s, frame.image, box_xywh)
        self.sight(frame, box_xywh, score)

    def sight(self, frame: Frame, box_xywh: Array, score: float) -> None:
        # The next look is cropped by this box, so one doubtful size must not set off a spiral.
        side_px = self.box_xywh[2] + score * (box_xywh[2] - self.box_xywh[2])
        self.box_xywh = squares_xywh(centres_xy(box_xywh), side_px)
        self.score, self.seen_s = score, frame.time_s
        if score >= _SURE_SCORE:
            self.first_sure_s, self.sure_s = min(self.first_sure_s, frame.time_s), frame.time_s
        self.movement.observe(frame.time_s, frame.image, box_xywh)

    @property
    def is_convincing(self) -> bool:
        """One sure sighting can be luck."""
        return self.sure_s - self.first_sure_s >= CONFIRM_AFTER_S

    def is_alive(self, time_s: float) -> bool:
        if self.id is None:
            return time_s == self.seen_s and (self.is_convincing or time_s - self.first_s <= MIN_COAST_S)
        coast_s = np.clip(self.seen_s - self.first_s, MIN_COAST_S, COAST_S)
        return bool(time_s - self.seen_s <= coast_s and time_s - self.sure_s <= _DOUBT_S)


class FaceTracker:
    def __init__(self, bundle: Bundle) -> None:
        self._detector = FaceDetector(bundle)
        self._schedule = SearchSchedule()
        self._trails: list[_Trail] = []
        self._ids = count(1)

    def update(self, frame: Frame, moving: Array | None = None) -> list[Track]:
        """The confirmed faces. `moving` is a small boolean mask: what is still is seldom searched."""
        for trail in self._trails:
            self._follow(trail, frame)
        found = self._search(frame, moving)
        for box_xywh, score in zip(found.boxes_xywh, found.scores.tolist(), strict=True):
            self._adopt(frame, box_xywh, score)
        self._prune(frame.time_s)
        for trail in self._trails:
            if trail.id is None and trail.is_convincing:
                trail.id = next(self._ids)
        return [
            Track(
                trail.id, trail.box_xywh, trail.score, trail.seen_s == frame.time_s, trail.movement.has_moved
            )
            for trail in self._trails
            if trail.id is not None
        ]

    def _follow(self, trail: _Trail, frame: Frame) -> None:
        found = self._detector.follow(frame.image, trail.box_xywh)
        if len(found) and found.scores[0] >= _KEEP_SCORE:
            trail.sight(frame, found.boxes_xywh[0], float(found.scores[0]))

    def _search(self, frame: Frame, moving: Array | None) -> Faces:
        size_wh = np.array(frame.image.shape[1::-1])
        search = self._schedule.due(frame.time_s, size_wh, moving)
        if search is None:
            return Faces.empty()
        min_face_px = max(MIN_FACE_PX, MIN_FACE_OF_FRAME * size_wh.max())
        found = self._detector.search(frame.image, search.region_xywh, min_face_px, search.thorough)
        return found[found.scores >= _START_SCORE]

    def _adopt(self, frame: Frame, box_xywh: Array, score: float) -> None:
        """A face that a search found is a followed one, a lost one nearby, or a new one."""
        if _is_among(box_xywh, [trail for trail in self._trails if trail.seen_s == frame.time_s]):
            return
        lost = [trail for trail in self._trails if trail.seen_s < frame.time_s]
        nearest = min(lost, key=lambda trail: _faces_apart(trail.box_xywh, box_xywh), default=None)
        if nearest and _faces_apart(nearest.box_xywh, box_xywh) <= _REJOIN_FACES:
            nearest.sight(frame, box_xywh, score)
        else:
            self._trails.append(_Trail(frame, box_xywh, score))

    def _prune(self, time_s: float) -> None:
        """Drop the dead, and the younger of two that sit on one face."""
        kept: list[_Trail] = []
        for trail in self._trails:
            if trail.is_alive(time_s) and not _is_among(trail.box_xywh, kept):
                kept.append(trail)
        self._trails = kept


def _is_among(box_xywh: Array, trails: list[_Trail]) -> bool:
    return any(coincide(box_xywh[None], trail.box_xywh[None]).item() for trail in trails)


def _faces_apart(first_xywh: Array, second_xywh: Array) -> float:
    return float(np.linalg.norm(centres_xy(first_xywh) - centres_xy(second_xywh)) / first_xywh[2])
