"""People and faces -> the evidence of who is in the room."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Occupants, Track
from roomseer_edge.vision.appearance import Look, picture_shares, spread
from roomseer_edge.vision.background import Background, Changes
from roomseer_edge.vision.detections import grown_xywh, scale_xywh, stacked_xywh, within
from roomseer_edge.vision.people.census import Census
from roomseer_edge.vision.people.patches import Patches
from roomseer_edge.vision.people.person import Person
from roomseer_edge.vision.people.screens import Screens
from roomseer_edge.vision.people.stillness import Fixtures
from roomseer_edge.vision.people.tracker import PersonDetector, PersonTracker

WARM_UP_S, AFTER_BLINDNESS_S = 2.0, 1.0
"""Until then, an occupant may simply not have been found yet, so an empty room is unknown."""
MAX_GAP_S = 5.0
"""A longer one between two frames is blindness."""
DISCOVERY_S = 300.0
"""For this long, the first person found may be one who kept still since the start."""
SHIFTED_SHARE, EMERGING_GROWTH = 0.3, 3.0
"""Such a person uncovers this much of their outline by moving. A newcomer's patch grows from a sliver."""
WINDOW_S = 1.5
BLIND_SHARE = 0.3
"""Of the window's frames. With more, the room is unknown."""
SHAPE_CHANGE_S = 0.5
_BOX_MARGIN = 1.2


@dataclass
class Scenery:
    """What only looks like a person in this view."""

    screens: Screens = field(default_factory=Screens)
    posters: Fixtures = field(default_factory=Fixtures)


@dataclass(frozen=True)
class _Observation:
    time_s: float
    is_blind: bool
    shares: Array
    shape: Array


class Occupancy:
    """Counts and places the people in each frame: first `follow`, then `describe` with the faces found."""

    def __init__(self, background: Background, scenery: Scenery) -> None:
        self._background = background
        self._screens = scenery.screens
        self._patches = Patches(background)
        self._tracker = PersonTracker(scenery.posters)
        self._census = Census(scenery.screens)
        self._look = Look()
        self._recent: deque[_Observation] = deque()
        self._people: list[Person] = []
        self._boxes_xywh: list[Array] = []
        self._started_s = self._unknown_until_s = self._occupied_s = self._corrected_s = -math.inf
        self._is_blind = False
        self.is_in_doubt = False
        """Whether the next frames will tell if the room is empty, who has gone, or how the light changes."""
        self.has_wanderer = False
        """Whether somebody is on the move whose face does not show where."""

    @property
    def is_unsteady(self) -> bool:
        """Whether the light has lately changed too often for the detector to see."""
        blind = sum(observation.is_blind for observation in self._recent)
        return blind > max(BLIND_SHARE * len(self._recent), 1)

    def note_blindness(self, time_s: float) -> None:
        """For a frame that shows nothing."""
        self._unknown_until_s, self.is_in_doubt = time_s + AFTER_BLINDNESS_S, False

    def follow(self, frame: Frame, changes: Changes, detector: PersonDetector) -> Array:
        """The boxes of all who may be people."""
        patches = self._patches.update(changes)
        self._tracker.carry(patches)
        scan = detector.scan(frame, changes, patches, self._tracker.people)
        self._is_blind = scan.is_blind
        self.is_in_doubt = scan.wants_next_frame or changes.is_light_changing
        self._tracker.update(frame, changes, scan)
        self._screens.update(changes, scan, self._tracker.people, frame.time_s)
        return stacked_xywh(person.box_xywh for person in self._tracker.people)

    def describe(
        self, frame: Frame, changes: Changes, tracks: Sequence[Track], with_look: bool
    ) -> Occupants | None:
        """None while the room may be empty or not."""
        time_s, size_xywh = frame.time_s, scale_xywh(frame.image)
        if not self._recent:
            self._started_s, self._unknown_until_s = time_s, time_s + WARM_UP_S
        elif time_s - self._recent[-1].time_s > MAX_GAP_S:
            self.note_blindness(time_s)
        faces_xywh = stacked_xywh(track.box_xywh for track in tracks) / size_xywh
        self._settle(time_s, changes, *self._census.take(time_s, self._tracker.people, tracks, faces_xywh))
        shape = np.array([*spread(changes.foreground), *spread(changes.motion)])
        living_xywh = faces_xywh[[at for at, track in enumerate(tracks) if track.has_moved]]
        self._remember(_Observation(time_s, self._is_blind, picture_shares(changes, living_xywh), shape))
        look = self._look.update(changes.picture, changes.elapsed_s) if with_look else np.empty(0)
        is_too_soon = time_s < self._unknown_until_s and not self._boxes_xywh
        self.is_in_doubt |= is_too_soon or any(
            each.is_missing or each.may_be_picture for each in self._people
        )
        self.has_wanderer = any(each.needs_a_look(changes) for each in self._people)
        if self.is_unsteady or is_too_soon:
            return None
        shares = np.mean([observation.shares for observation in self._recent], axis=0)
        earlier = min(self._recent, key=lambda each: abs(time_s - SHAPE_CHANGE_S - each.time_s))
        return Occupants(
            count=len(self._boxes_xywh),
            densities=np.clip(1 + np.log10(shares + 1e-4) / 4, 0, 1).astype(np.float32),
            shape=10 * np.concatenate([shape, shape - earlier.shape]).astype(np.float32),
            look=look,
            is_correction=time_s < self._corrected_s + WINDOW_S,
            boxes_xywh=self._boxes_xywh,
        )

    def _settle(
        self, time_s: float, changes: Changes, people: list[Person], strays_xywh: list[Array]
    ) -> None:
        """Take up this frame's occupants, and note if a room that has filled or emptied was misjudged."""
        boxes_xywh = [*(person.box_xywh for person in people), *strays_xywh]
        was_empty = not self._boxes_xywh and time_s - self._occupied_s > WINDOW_S
        if boxes_xywh and was_empty and self._were_there(time_s, changes, boxes_xywh):
            self._corrected_s = time_s
        if self._people and not boxes_xywh and all(person.seems_a_picture for person in self._people):
            self._corrected_s = time_s
        self._people, self._boxes_xywh = people, boxes_xywh
        self._occupied_s = time_s if boxes_xywh else self._occupied_s

    def _were_there(self, time_s: float, changes: Changes, boxes_xywh: list[Array]) -> bool:
        """Whether those who have just been found are part of the background, and so did not come in."""
        theirs = np.zeros_like(changes.foreground)
        for box_xywh in boxes_xywh:
            within(theirs, grown_xywh(box_xywh, _BOX_MARGIN))[:] = True
        if not (theirs := theirs & changes.foreground).any():
            return True
        is_first = self._occupied_s < self._started_s and time_s < self._started_s + DISCOVERY_S
        patches = (patch for patch in self._patches.latest if theirs[patch.mask].any())
        has_emerged = any(patch.area > EMERGING_GROWTH * patch.first_area for patch in patches)
        return is_first and not has_emerged and self._background.ghost_share(theirs) > SHIFTED_SHARE

    def _remember(self, observation: _Observation) -> None:
        self._recent.append(observation)
        while self._recent[0].time_s < observation.time_s - WINDOW_S:
            self._recent.popleft()
