"""Patches of foreground, and how each came to be there, which tells people from furniture and light."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.vision.background import Background, Changes
from roomseer_edge.vision.detections import scale_xywh

MIN_AREA_SHARE = 0.003
MIN_MOVING_CELLS = 6
PROOF_OF_LIFE_S = 0.5
"""A patch is a person once it has moved for this long. A lamp or a slide changes in one step."""
GHOST_CHECK_S = 0.5
GHOST_SHARE = 0.8
FURNITURE_AFTER_S = 10.0
MAX_STILL_S = 3600.0
"""Nobody alive is this still. Without a limit, a door left open would occupy the room for ever."""
MAX_STILL_IN_PLACE_S = 300.0
"""For a patch that was never seen to walk, which may be a blind or a screen."""
TRAVEL_SHARE = 0.15
_SOLID_SHARE = 0.1
_SAME_PATCH_SHARE = 0.7
_REACH = np.ones((5, 5), np.uint8)


@dataclass(eq=False)
class Patch:
    """A patch of foreground that may be a person, with how it has moved so far."""

    mask: Array
    box_xywh: Array
    centre_xy: Array
    moving_cells: int
    is_solid: bool
    """Whether it holds foreground. Mere motion may be a seated person, but also noise or a plant."""
    origin_xy: Array = field(init=False)
    first_area: int = field(init=False)
    step_xy: Array = field(default_factory=lambda: np.zeros(2))
    """Since the frame before, unless it has split or merged."""
    moved_s: float = 0.0
    still_s: float = 0.0
    has_travelled: bool = False

    def __post_init__(self) -> None:
        self.origin_xy, self.first_area = self.centre_xy, self.area

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def is_moving(self) -> bool:
        return self.moving_cells >= MIN_MOVING_CELLS

    @property
    def is_person(self) -> bool:
        return self.moved_s >= PROOF_OF_LIFE_S

    @property
    def is_upright(self) -> bool:
        """Unlike a shadow on the floor."""
        width, height = self.box_xywh[2:] * self.mask.shape[::-1]
        return bool(round(height) >= round(width))

    @property
    def touches_edge(self) -> bool:
        return bool(self.mask[[0, -1]].any() or self.mask[:, [0, -1]].any())

    @property
    def patience_s(self) -> float:
        """How long the patch may keep perfectly still before it becomes part of the room."""
        if not self.is_person:
            return FURNITURE_AFTER_S
        return MAX_STILL_S if self.has_travelled else MAX_STILL_IN_PLACE_S

    def age(self, changes: Changes) -> None:
        if self.is_moving:
            self.moved_s, self.still_s = self.moved_s + changes.motion_s, 0.0
            return
        self.still_s += changes.elapsed_s
        if not self.is_person:  # or rare flickers would add up to a person
            self.moved_s = max(self.moved_s - changes.elapsed_s / 4, 0.0)

    def succeed(self, earlier: "Patch") -> None:
        self.origin_xy, self.moved_s, self.still_s = earlier.origin_xy, earlier.moved_s, earlier.still_s
        self.first_area = earlier.first_area
        is_whole = min(self.area, earlier.area) >= _SAME_PATCH_SHARE * max(self.area, earlier.area)
        self.step_xy = (self.centre_xy - earlier.centre_xy) * is_whole
        self.has_travelled = earlier.has_travelled or math.dist(self.centre_xy, self.origin_xy) > TRAVEL_SHARE


class Patches:
    """Cuts each frame's foreground into patches, and lets those that are no person join the background."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self.latest: list[Patch] = []

    def update(self, changes: Changes) -> list[Patch]:
        patches = _cut_out(changes)
        # The surest person comes last, so that it wins when two patches merge.
        for earlier in sorted(
            self.latest, key=lambda patch: (patch.is_person, patch.has_travelled, patch.area)
        ):
            if successor := _successor(earlier, patches):
                successor.succeed(earlier)
        self.latest = []
        for patch in patches:
            patch.age(changes)
            if self._is_part_of_room(patch):
                self._background.absorb(cv2.dilate(patch.mask.view(np.uint8), _REACH) > 0)
            else:
                self.latest.append(patch)
        return self.latest

    def _is_part_of_room(self, patch: Patch) -> bool:
        if patch.still_s > patch.patience_s:
            return True
        return patch.still_s >= GHOST_CHECK_S and self._background.ghost_share(patch.mask) > GHOST_SHARE


def _cut_out(changes: Changes) -> list[Patch]:
    changed = cv2.morphologyEx(changes.changed.view(np.uint8), cv2.MORPH_CLOSE, _REACH)
    if cv2.countNonZero(changed) < MIN_AREA_SHARE * changed.size:
        return []
    count, labels, stats, centres = cv2.connectedComponentsWithStats(changed)
    moving_cells = np.bincount(labels[changes.motion], minlength=count)
    are_solid = (
        np.bincount(labels[changes.foreground], minlength=count) >= _SOLID_SHARE * stats[:, cv2.CC_STAT_AREA]
    )
    size_wh = labels.shape[::-1]
    return [
        Patch(
            labels == label,
            stats[label, :4] / scale_xywh(labels),
            centres[label] / size_wh,
            int(moving_cells[label]),
            bool(are_solid[label]),
        )
        for label in range(1, count)
        if stats[label, cv2.CC_STAT_AREA] >= MIN_AREA_SHARE * labels.size
    ]


def _successor(earlier: Patch, patches: list[Patch]) -> Patch | None:
    """When a patch splits, the person is the part that moves most; the chair they leave starts afresh."""
    reach = cv2.dilate(earlier.mask.view(np.uint8), _REACH) > 0
    parts = [patch for patch in patches if patch.mask.shape == reach.shape and (patch.mask & reach).any()]
    return max(parts, key=lambda patch: (patch.is_moving * patch.moving_cells, patch.area), default=None)
