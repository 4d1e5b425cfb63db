"""When and where to look for new faces. A search costs far more than following the known ones."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import WHOLE_XYWH, grown_xywh, overlaps, scale_xywh, stacked_xywh, within
from roomseer_edge.vision.people.heads import Bodies

HEAD_EVERY_S, THOROUGH_EVERY_S = 0.19, 1.59
"""A moving head without a face. Each recent search of it adds as much to the first wait."""
WIDE_EVERY_S = 5.0
"""All that has moved, for a face that is low on its person or in front of somebody else."""
FIRST_SWEEP_S, SWEEP_EVERY_S = 0.95, 60.0
"""The whole frame, for a face that no detector explains. In a new view, the wait doubles from the first."""

_HEADS_AT_ONCE = 2
_SAME_HEAD_OVERLAP = 0.3
_MARGIN = 1.2
_GAPS = np.ones((7, 7), np.uint8)


@dataclass(frozen=True)
class Search:
    """A region to search for new faces, in shares of the picture, and whether the cascade scans it too."""

    region_xywh: Array
    thorough: bool
    time_s: float


class SearchSchedule:
    """Searches the heads of people who have no face yet, and of moving patches that are nobody yet."""

    def __init__(self) -> None:
        self._recent: list[Search] = []
        self._thorough_s = self._wide_s = self._swept_s = self._view_changed_s = -math.inf
        self._view_began_s = 0.0

    def due(self, time_s: float, changes: Changes, bodies: Bodies) -> list[Search]:
        if changes.is_view_new:
            # Changes that follow each other are one, or a flickering light would keep the sweeps frequent.
            self._view_began_s = (
                time_s if time_s - self._view_changed_s > WIDE_EVERY_S else self._view_began_s
            )
            self._view_changed_s = time_s
        if time_s - self._swept_s >= self._sweep_every_s(changes, knows_a_face=len(bodies.boxes_xywh) > 0):
            self._swept_s = self._wide_s = time_s
            return [Search(WHOLE_XYWH, True, time_s)]
        if time_s - self._wide_s >= WIDE_EVERY_S:
            moved, self._wide_s = changes.foreground & (changes.moved_s > self._wide_s), time_s
            return [Search(patch_xywh, True, time_s) for patch_xywh in _patches_xywh(moved)]
        is_soon = self._recent and time_s - self._recent[-1].time_s < HEAD_EVERY_S
        return [] if is_soon else self._heads(time_s, changes, bodies)

    def _sweep_every_s(self, changes: Changes, knows_a_face: bool) -> float:
        if self._view_changed_s <= self._swept_s and (knows_a_face or changes.moved_s.max() <= self._swept_s):
            return SWEEP_EVERY_S
        return min(max(self._swept_s - self._view_began_s, FIRST_SWEEP_S), SWEEP_EVERY_S)

    def _heads(self, time_s: float, changes: Changes, bodies: Bodies) -> list[Search]:
        """The head of somebody upright lies in the top square of their box."""
        unclaimed = changes.foreground & (changes.moved_s > time_s - THOROUGH_EVERY_S)
        faceless_xywh = grown_xywh(bodies.faceless_xywh, _MARGIN)
        for person_xywh in (*faceless_xywh, *grown_xywh(bodies.boxes_xywh, _MARGIN)):
            within(unclaimed, person_xywh)[:] = False
        heads_xywh = stacked_xywh([*faceless_xywh, *_patches_xywh(unclaimed)])
        heads_xywh[:, 3] = np.minimum(
            heads_xywh[:, 3], heads_xywh[:, 2] * unclaimed.shape[1] / len(unclaimed)
        )
        self._recent = [search for search in self._recent if time_s - search.time_s < WIDE_EVERY_S]
        thorough = time_s - self._thorough_s >= THOROUGH_EVERY_S
        due = [Search(head, thorough, time_s) for head in heads_xywh if self._is_due(time_s, changes, head)]
        self._recent += due[:_HEADS_AT_ONCE]
        self._thorough_s = time_s if thorough and due else self._thorough_s
        return due[:_HEADS_AT_ONCE]

    def _is_due(self, time_s: float, changes: Changes, head_xywh: Array) -> bool:
        nearness = overlaps(stacked_xywh(search.region_xywh for search in self._recent), head_xywh[None])
        searched_s = [self._recent[at].time_s for at in np.flatnonzero(nearness > _SAME_HEAD_OVERLAP)]
        last_s = max(searched_s, default=time_s - WIDE_EVERY_S)
        has_moved = within(changes.moved_s, head_xywh).max() > last_s
        return bool(has_moved and time_s - last_s >= HEAD_EVERY_S * len(searched_s))


def _patches_xywh(mask: Array) -> list[Array]:
    """With their margins. Pieces whose margins meet are one patch, and specks are none."""
    outlines, _ = cv2.findContours(
        cv2.dilate(mask.view(np.uint8), _GAPS), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    large = (outline for outline in outlines if cv2.contourArea(outline) >= 2 * _GAPS.size)
    return [cv2.boundingRect(outline) / scale_xywh(mask) for outline in large]
