"""The person detector that needs no network: the book's foreground."""

import math
from collections.abc import Sequence

import numpy as np

from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import Detections, stacked_xywh
from roomseer_edge.vision.people.patches import Patch
from roomseer_edge.vision.people.person import Person
from roomseer_edge.vision.people.tracker import Scan

FRAGMENT_SHARE = 0.3
LOST_S = 1.0
"""How long the last body may go unseen while anything still moves, such as its shadow."""


class ForegroundDetector:
    """Takes a patch of foreground for a person once it has kept moving."""

    def __init__(self) -> None:
        self._seen_s = -math.inf
        self._is_seated = False
        """Whether the last bodies neither walked nor reached an edge, and so cannot have left."""

    def scan(
        self, frame: Frame, changes: Changes, patches: Sequence[Patch], people: Sequence[Person]
    ) -> Scan:
        bodies = sorted(
            (patch for patch in patches if patch.is_person),
            key=lambda body: (body.is_solid, body.area),
            reverse=True,
        )
        # Shadows and stray limbs make patches too, so only sizeable upright ones add to the first.
        whole = [
            body
            for body in bodies
            if body.is_solid and body.is_upright and body.area >= FRAGMENT_SHARE * bodies[0].area
        ]
        boxes_xywh = stacked_xywh(body.box_xywh for body in whole or bodies[:1])
        if bodies:
            self._seen_s = frame.time_s
            self._is_seated = not any(body.has_travelled or body.touches_edge for body in bodies)
        is_near = frame.time_s - self._seen_s < LOST_S and any(patch.is_moving for patch in patches)
        # Somebody seated since start-up is part of the background, and shows only when they shift.
        sought = people[1:] if not bodies and (self._is_seated or is_near) else people
        found = Detections.upright(boxes_xywh, np.ones(len(boxes_xywh)))
        return Scan(found, sought, is_blind=changes.is_view_new)
