"""Follow patches of foreground, and tell people from furniture and light by how they came to be there."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.background import Background, Changes

MIN_AREA_SHARE = 0.003
MIN_MOVING_PIXELS = 6
PROOF_OF_LIFE_S = 0.5
"""A patch is a person once it has moved for this long. A lamp or a slide changes in one step."""
GHOST_CHECK_S = 0.5
GHOST_SHARE = 0.8
SHIFTED_SHARE = 0.3
FURNITURE_AFTER_S = 10.0
MAX_STILL_S = 3600.0
"""Nobody alive is this still. Without a limit, a door left open would occupy the room for ever."""
MAX_STILL_IN_PLACE_S = 300.0
"""For a patch that was never seen to walk, which may be a blind or a screen."""
TRAVEL_SHARE = 0.15
_REACH = np.ones((5, 5), np.uint8)


@dataclass(eq=False)
class Body:
    """A patch of foreground that may be a person, with how it has moved so far."""

    mask: Array
    centre_xy: Array
    """As shares of the frame's width and height, like `origin_xy`."""
    moving_pixels: int
    origin_xy: Array = field(init=False)
    moved_s: float = 0.0
    still_s: float = 0.0
    has_travelled: bool = False

    def __post_init__(self) -> None:
        self.origin_xy = self.centre_xy

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def is_moving(self) -> bool:
        return self.moving_pixels >= MIN_MOVING_PIXELS

    @property
    def is_person(self) -> bool:
        return self.moved_s >= PROOF_OF_LIFE_S

    @property
    def is_upright(self) -> bool:
        """Unlike a shadow on the floor."""
        _, _, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return height >= width

    @property
    def touches_edge(self) -> bool:
        return bool(self.mask[[0, -1]].any() or self.mask[:, [0, -1]].any())

    @property
    def patience_s(self) -> float:
        """How long the patch may keep perfectly still before it becomes part of the room."""
        if not self.is_person:
            return FURNITURE_AFTER_S
        return MAX_STILL_S if self.has_travelled else MAX_STILL_IN_PLACE_S

    def age(self, elapsed_s: float) -> None:
        if self.is_moving:
            self.moved_s, self.still_s = self.moved_s + elapsed_s, 0.0
            return
        self.still_s += elapsed_s
        if not self.is_person:  # or rare flickers would add up to a person
            self.moved_s = max(self.moved_s - elapsed_s / 4, 0.0)

    def succeed(self, earlier: "Body") -> None:
        self.origin_xy, self.moved_s, self.still_s = earlier.origin_xy, earlier.moved_s, earlier.still_s
        distance = np.linalg.norm(self.centre_xy - self.origin_xy)
        self.has_travelled = earlier.has_travelled or bool(distance > TRAVEL_SHARE)


class BodyTracker:
    """Follows the patches from frame to frame, and lets those that are no person join the background."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._bodies: list[Body] = []

    def update(self, changes: Changes, elapsed_s: float) -> list[Body]:
        """The people among this frame's patches."""
        bodies = _patches(changes)
        # The surest person comes last, so that it wins when two patches merge.
        for earlier in sorted(self._bodies, key=lambda body: (body.is_person, body.has_travelled, body.area)):
            if successor := _successor(earlier, bodies):
                successor.succeed(earlier)
        self._bodies = []
        for body in bodies:
            body.age(elapsed_s)
            if self._is_part_of_room(body):
                self._background.absorb(cv2.dilate(body.mask.view(np.uint8), _REACH) > 0)
            else:
                self._bodies.append(body)
        return [body for body in self._bodies if body.is_person]

    def was_in_background(self, body: Body) -> bool:
        """Whether it has uncovered something by moving, as a newcomer cannot."""
        return self._background.ghost_share(body.mask) > SHIFTED_SHARE

    def _is_part_of_room(self, body: Body) -> bool:
        if body.still_s > body.patience_s:
            return True
        return body.still_s >= GHOST_CHECK_S and self._background.ghost_share(body.mask) > GHOST_SHARE


def _patches(changes: Changes) -> list[Body]:
    changed = cv2.morphologyEx((changes.foreground | changes.motion).view(np.uint8), cv2.MORPH_CLOSE, _REACH)
    if cv2.countNonZero(changed) < MIN_AREA_SHARE * changed.size:
        return []
    count, labels, stats, centres = cv2.connectedComponentsWithStats(changed)
    moving_pixels = np.bincount(labels[changes.motion], minlength=count)
    return [
        Body(labels == label, centres[label] / labels.shape[::-1], int(moving_pixels[label]))
        for label in range(1, count)
        if stats[label, cv2.CC_STAT_AREA] >= MIN_AREA_SHARE * labels.size
    ]


def _successor(earlier: Body, bodies: list[Body]) -> Body | None:
    """When a patch splits, the person is the part that moves most; the chair they leave starts afresh."""
    reach = cv2.dilate(earlier.mask.view(np.uint8), _REACH) > 0
    parts = [body for body in bodies if body.mask.shape == reach.shape and (body.mask & reach).any()]
    return max(parts, key=lambda body: (body.is_moving * body.moving_pixels, body.area), default=None)
