"""Finding the heads that are already known in a new frame."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.tasks.faces.finder import FaceFinder
from roomseer_edge.tasks.faces.tracklet import Tracklet, boxes_of, nearest_to
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import best_pairs, intersections, scale_xywh, stacked_xywh
from roomseer_edge.vision.people.heads import Bodies

KEEP_SCORE = 0.03
"""A known face needs less evidence to stay than a new one needs to start."""
OUTRUN_FACES = 6.0
"""How far a box may be from its face after losing it, in face widths."""


class Following:
    """The step of all the tracklets into one frame."""

    def __init__(self, tracklets: list[Tracklet], finder: FaceFinder, frame: Frame) -> None:
        self._tracklets, self._finder, self._frame = tracklets, finder, frame
        self._size_xywh = scale_xywh(frame.image)

    def advance(self, changes: Changes, people_xywh: Array) -> None:
        """Bring each tracklet into this frame: by a glance at its face, or else by the flow of its head."""
        for tracklet in self._tracklets:
            tracklet.expect(self._frame.time_s)
        if not (unsighted := self._glance()):
            return
        heads = [tracklet for tracklet in self._tracklets if tracklet.has_moved]  # a poster is nobody's
        in_sight = [tracklet for tracklet in heads if tracklet.confidence.is_seen]
        seen = Bodies(boxes_of(in_sight) / self._size_xywh, people_xywh)
        known = seen if heads == in_sight else Bodies(boxes_of(heads) / self._size_xywh, people_xywh)
        for tracklet in unsighted:
            box_xywh = tracklet.box_xywh / self._size_xywh
            is_on_another = known.bear(box_xywh) or (tracklet not in in_sight and seen.hold(box_xywh))
            is_on_nobody = self._finder.spans_gaps and _is_clear_of(box_xywh, people_xywh)
            tracklet.flow(self._frame, changes.changed, is_astray=is_on_another or is_on_nobody)
        if self._finder.spans_gaps:
            lost = [each for each in heads if each.is_alive and not each.confidence.is_held]
            self._rescue(lost, people_xywh)
        for tracklet in unsighted:
            if tracklet.confidence.is_worth_a_look:
                self._look_for(tracklet)

    def _rescue(self, lost: list[Tracklet], people_xywh: Array) -> None:
        """A head that the flow has lost is most likely on the nearest person who has none."""
        held_xywh = boxes_of(each for each in self._tracklets if each.confidence.is_held)
        if not lost or len(held_xywh) >= len(people_xywh):
            return
        faceless_xywh = Bodies(held_xywh / self._size_xywh, people_xywh).faceless_xywh * self._size_xywh
        for x, y, width, _ in faceless_xywh[: len(people_xywh) - len(held_xywh)]:
            if nearest := nearest_to(lost, np.array([x + width / 2, y, 0, 0])):
                side_px = nearest.box_xywh[2]
                head_xywh = np.array([x + (width - side_px) / 2, y + side_px / 2, side_px, side_px])
                if nearest.faces_from(head_xywh) <= OUTRUN_FACES:
                    nearest.put_on(self._frame, head_xywh)
                    lost.remove(nearest)

    def _glance(self) -> list[Tracklet]:
        """Gives each face to the tracklet that expects it most nearly, and returns those that got none."""
        found = self._finder.glance(
            self._frame.image, stacked_xywh(each.expected_xywh for each in self._tracklets)
        )
        if not len(found := found[found.scores >= KEEP_SCORE]):
            return self._tracklets
        boxes_xywh = found.boxes_xywh.tolist()
        distances = np.array([[each.faces_from(box) for box in boxes_xywh] for each in self._tracklets])
        are_in_reach = [[each.may_leap_to(box) for box in boxes_xywh] for each in self._tracklets]
        pairs = best_pairs(are_in_reach / (1 + distances))
        for at, face in pairs.items():
            self._tracklets[at].leap(self._frame, found.boxes_xywh[face], float(found.scores[face]))
        return [tracklet for at, tracklet in enumerate(self._tracklets) if at not in pairs]

    def _look_for(self, tracklet: Tracklet) -> None:
        """A look may catch a neighbour's face, which is left to the tracklet that expects it most nearly."""
        found = self._finder.follow(self._frame.image, tracklet.expected_xywh, tracklet.confidence.was_seen)
        for box_xywh, score in zip(found.boxes_xywh, found.scores.tolist(), strict=True):
            is_its_own = tracklet.may_leap_to(box_xywh) and nearest_to(self._tracklets, box_xywh) is tracklet
            if score >= KEEP_SCORE and is_its_own:
                tracklet.sight(self._frame, box_xywh, score)
                return


def _is_clear_of(box_xywh: Array, people_xywh: Array) -> bool:
    """Of everybody, if anybody is known."""
    return len(people_xywh) > 0 and not intersections(box_xywh[None], people_xywh).any()
