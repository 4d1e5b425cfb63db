"""The person detector that needs no network: the book's foreground."""

from collections.abc import Sequence

import numpy as np

from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import Detections, stacked_xywh
from roomseer_edge.vision.people.patches import Patch
from roomseer_edge.vision.people.person import Person
from roomseer_edge.vision.people.tracker import Scan

FRAGMENT_SHARE = 0.3


class ForegroundDetector:
    """Takes a patch of foreground for a person once it has kept moving."""

    def __init__(self) -> None:
        self._is_seated = False
        """Whether the people last seen neither walked nor reached an edge, and so cannot have left."""

    def scan(
        self, frame: Frame, changes: Changes, patches: Sequence[Patch], people: Sequence[Person]
    ) -> Scan:
        bodies = sorted((patch for patch in patches if patch.is_person), key=lambda body: -body.area)
        # Shadows and stray limbs make patches too, so only sizeable upright ones add to the first.
        whole = [body for body in bodies if body.is_upright and body.area >= FRAGMENT_SHARE * bodies[0].area]
        boxes_xywh = stacked_xywh(body.box_xywh for body in whole or bodies[:1])
        if bodies:
            self._is_seated = not any(body.has_travelled or body.touches_edge for body in bodies)
        # Somebody seated since start-up is part of the background, and shows only when they shift.
        sought = people[1:] if self._is_seated and not bodies else people
        return Scan(Detections.upright(boxes_xywh, np.ones(len(boxes_xywh))), sought, changes.is_view_new)
