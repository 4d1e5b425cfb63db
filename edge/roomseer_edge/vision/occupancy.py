"""Bodies and faces -> the evidence of people in the room."""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Occupants, Track
from roomseer_edge.vision.appearance import Look, skin_share
from roomseer_edge.vision.background import Background, Changes
from roomseer_edge.vision.bodies import Body, BodyTracker
from roomseer_edge.vision.detections import centres_xy

WARM_UP_S = 2.0
"""Until then, an occupant may simply not have moved yet, so an empty room is unknown."""
DISCOVERY_S = 300.0
"""For this long, the first person found may be one who kept still since the start."""
EXIT_HOLD_S = 0.25
"""For somebody last seen walking at the picture's edge."""
LOST_HOLD_S = 1.0
SEATED_HOLD_S = 120.0
"""Someone seated since start-up is part of the background, and shows only when they shift."""
WINDOW_S = 1.5
SHAPE_CHANGE_S = 0.5
FRAGMENT_SHARE = 0.3
MAX_STEP_S = 0.3
"""One changed frame must not count as sustained movement, however long after the last it comes."""


@dataclass(frozen=True)
class _Observation:
    time_s: float
    places_xy: list[Array]
    shares: Array
    shape: Array


class Occupancy:
    """Counts and places the people in each frame, and holds on to those who go briefly unseen."""

    def __init__(self, background: Background) -> None:
        self._bodies = BodyTracker(background)
        self._look = Look()
        self._recent: deque[_Observation] = deque()
        self._places_xy: list[Array] = []
        self._started_s = self._held_until_s = self._corrected_s = -math.inf

    @property
    def is_at_rest(self) -> bool:
        """Nobody is held, and nothing has moved or stood out from the room for a whole window."""
        return self._recent[-1].time_s >= self._held_until_s and not any(
            observation.shares.any() for observation in self._recent
        )

    def rest(self, time_s: float) -> None:
        """In place of `update`, for a frame that is like the last."""
        self._remember(replace(self._recent[-1], time_s=time_s))

    def update(
        self, frame: Frame, changes: Changes, tracks: Sequence[Track], with_look: bool
    ) -> Occupants | None:
        """None while the room may be empty or not."""
        time_s, size_wh = frame.time_s, frame.image.shape[1::-1]
        if not self._recent:
            self._started_s = time_s
        elapsed_s = min(time_s - self._recent[-1].time_s, MAX_STEP_S) if self._recent else 0.0
        bodies = self._bodies.update(changes, elapsed_s)
        faces_xywh = [track.box_xywh / np.tile(size_wh, 2) for track in tracks if track.has_moved]
        places_xy = max(_body_places_xy(bodies), [centres_xy(face) for face in faces_xywh], key=len)
        if places_xy:
            self._hold(time_s, changes, bodies)
        shape = np.array([*_spread(changes.foreground), *_spread(changes.motion)])
        self._remember(_Observation(time_s, places_xy, _shares(changes, faces_xywh), shape))
        look = self._look.update(changes.picture, elapsed_s) if with_look else np.empty(0)
        if self._held_until_s < 0 and time_s < self._started_s + WARM_UP_S:
            return None
        usual_count = statistics.median_low(len(observation.places_xy) for observation in self._recent)
        if len(places_xy) == max(usual_count, 1):  # else the count flickers, or people are held unseen
            self._places_xy = places_xy
        shares = np.mean([observation.shares for observation in self._recent], axis=0)
        earlier = next(
            observation for observation in self._recent if observation.time_s >= time_s - SHAPE_CHANGE_S
        )
        return Occupants(
            count=max(usual_count, 1) if time_s < self._held_until_s else 0,
            densities=np.clip(1 + np.log10(shares + 1e-4) / 4, 0, 1).astype(np.float32),
            shape=10 * np.concatenate([shape, shape - earlier.shape]).astype(np.float32),
            look=look,
            is_correction=time_s < self._corrected_s + WINDOW_S,
            places_xy=self._places_xy,
        )

    def _remember(self, observation: _Observation) -> None:
        self._recent.append(observation)
        while self._recent[0].time_s < observation.time_s - WINDOW_S:
            self._recent.popleft()

    def _hold(self, time_s: float, changes: Changes, bodies: list[Body]) -> None:
        if self._held_until_s < 0 and time_s < self._started_s + DISCOVERY_S:
            # A face with no foreground round it is part of the background too.
            was_there = (
                any(map(self._bodies.was_in_background, bodies)) if bodies else not changes.foreground.any()
            )
            self._corrected_s = time_s if was_there else -math.inf
        if not bodies:
            hold_s = LOST_HOLD_S
        elif any(body.has_travelled or body.touches_edge for body in bodies):
            hold_s = (
                EXIT_HOLD_S if all(body.touches_edge and body.is_moving for body in bodies) else LOST_HOLD_S
            )
        else:
            hold_s = SEATED_HOLD_S
        self._held_until_s = time_s + hold_s


def _body_places_xy(bodies: list[Body]) -> list[Array]:
    """Shadows and stray limbs make patches too, so only sizeable upright ones add to the first."""
    bodies = sorted(bodies, key=lambda body: -body.area)
    people = [body for body in bodies if body.is_upright and body.area >= FRAGMENT_SHARE * bodies[0].area]
    return [body.centre_xy for body in people or bodies[:1]]


def _shares(changes: Changes, faces_xywh: Sequence[Array]) -> Array:
    skin = skin_share(changes.picture, changes.foreground | changes.motion)
    face_share = sum(face[2:].prod() for face in faces_xywh)
    motion, foreground = (np.count_nonzero(mask) / mask.size for mask in (changes.motion, changes.foreground))
    return np.array([motion, foreground, skin, face_share])


def _spread(mask: Array) -> tuple[float, float, float, float]:
    """A mask's size, height in the frame, width and tallness, each as a share of the frame."""
    moments = cv2.moments(mask.view(np.uint8))
    if not (area := moments["m00"]):
        return 0.0, 0.5, 0.0, 0.0
    height, width = mask.shape
    across, down = (math.sqrt(max(moments[name], 0) / area) for name in ("mu20", "mu02"))
    return math.sqrt(area / mask.size), moments["m01"] / area / height, across / width, down / height
