"""When the network surveys the whole frame: soon after news, and ever less often while it finds none."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import Detections, grown_xywh, within
from roomseer_edge.vision.people.patches import Patch
from roomseer_edge.vision.people.person import SURE_SCORE, Person

SOONEST_S, MOTION_EVERY_S, CALM_EVERY_S = 0.95, 4.0, 10.0
"""While anything moves, the wait doubles from the first to the second. Otherwise it is the third."""

_REACH = 1.4
"""Around a person's box. What moves there is their own."""
_MIN_STRANGE_CELLS = 12
_NEARBY = np.ones((5, 5), np.uint8)


class Survey:
    """The looks at the whole frame, with what the last ones found."""

    def __init__(self) -> None:
        self.done_s = self._moved_s = -math.inf
        self._wait_s = SOONEST_S
        self._count = 0
        self._cleared_s: Array = np.empty(0)
        """When each cell last showed something that turned out to be nobody, such as a shadow."""

    def watch(
        self, time_s: float, changes: Changes, patches: Sequence[Patch], people: Sequence[Person]
    ) -> list[Patch]:
        """Take note of a frame. Returns the moving patches that may be somebody new."""
        if self._cleared_s.shape != changes.motion.shape or not people:
            self._cleared_s = np.full(changes.motion.shape, -math.inf)
        moving = [patch for patch in patches if patch.is_moving and patch.is_solid]
        strange = self._strange(time_s, changes, moving, people) if moving and people else moving
        if changes.is_view_new or moving:
            self._moved_s = time_s
        if changes.is_view_new or strange or any(each.needs_a_look(changes) for each in people):
            self._wait_s = SOONEST_S
        return strange

    def is_due(self, time_s: float) -> bool:
        return time_s - self.done_s >= (self._wait_s if self._moved_s > self.done_s else CALM_EVERY_S)

    def note(self, time_s: float, changes: Changes, found: Detections) -> bool:
        """Take what a look found. Returns whether it is fewer people than the last one did."""
        is_nobody = cv2.dilate(changes.foreground.view(np.uint8), _NEARBY) > 0
        for box_xywh in found.boxes_xywh:
            within(is_nobody, box_xywh)[:] = False
        self._cleared_s[is_nobody] = self.done_s = time_s
        before, self._count = self._count, int(np.count_nonzero(found.scores >= SURE_SCORE))
        self._wait_s = min(2 * self._wait_s, MOTION_EVERY_S) if self._count == before else SOONEST_S
        return self._count < before

    def _strange(
        self, time_s: float, changes: Changes, moving: Sequence[Patch], people: Sequence[Person]
    ) -> list[Patch]:
        unclaimed = changes.motion & changes.foreground & (self._cleared_s < time_s - CALM_EVERY_S)
        for person in people:
            within(unclaimed, grown_xywh(person.box_xywh, _REACH))[:] = False
        return [each for each in moving if np.count_nonzero(each.mask & unclaimed) >= _MIN_STRANGE_CELLS]
