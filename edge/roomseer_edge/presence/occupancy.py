"""Bodies and faces -> whether the room is occupied, and by how many."""

import statistics
from collections import deque
from dataclasses import dataclass

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.presence.background import Background, Changes
from roomseer_edge.presence.bodies import Bodies, Body

FEATURES = "bodies-1"
NOBODY, ONE_STILL, ONE_ACTIVE, SEVERAL = LABELS = ("nobody", "one_still", "one_active", "several")

WARM_UP_S = 2.0
"""Until then, an occupant may simply not have moved yet, so an empty room is unknown."""
DISCOVERY_S = 300.0
"""For this long, the first person found may be one who kept still since the start."""
EXIT_HOLD_S = 1.0
SEATED_HOLD_S = 120.0
"""Someone seated since start-up is part of the background, and shows only when they shift."""
COUNT_WINDOW_S = 1.5
ACTIVE_MOTION_SHARE = 0.005
FRAGMENT_SHARE = 0.3
MAX_STEP_S = 0.3
"""One changed frame must not count as sustained movement, however long after the last it comes."""


@dataclass(frozen=True)
class Presence:
    people: int
    scores: dict[str, float]
    features: Array
    """How the foreground is placed and moves, for events that have their own video HMM."""
    is_correction: bool = False
    """Somebody has turned out to have been there all along: the change from `nobody` is no arrival."""


class Occupancy:
    def __init__(self, background: Background) -> None:
        self._bodies = Bodies(background)
        self._latest_s = -np.inf
        self._known_from_s: float | None = None
        self._held_until_s = -np.inf
        self._recent: deque[tuple[float, int, float]] = deque()
        self._shapes: deque[tuple[float, Array]] = deque()

    def update(self, time_s: float, changes: Changes, living_faces: int) -> Presence | None:
        bodies = self._bodies.update(changes, min(time_s - self._latest_s, MAX_STEP_S))
        self._latest_s = time_s
        if self._known_from_s is None:
            self._known_from_s = time_s + WARM_UP_S
        count = max(_head_count(bodies), living_faces)
        is_first = count > 0 and self._held_until_s < 0 and time_s < self._known_from_s + DISCOVERY_S
        is_correction = is_first and self._was_there(changes, bodies)
        if count:
            self._known_from_s = time_s
            seated = bodies and not any(body.has_travelled or body.touches_edge for body in bodies)
            self._held_until_s = time_s + (SEATED_HOLD_S if seated else EXIT_HOLD_S)
        self._recent.append((time_s, count, float(changes.motion.mean())))
        while self._recent[0][0] < time_s - COUNT_WINDOW_S:
            self._recent.popleft()
        features = self._features(time_s, changes)
        if time_s < self._known_from_s:
            return None
        _, counts, motions = zip(*self._recent, strict=True)
        people = max(statistics.median_low(counts), 1) if time_s < self._held_until_s else 0
        alone = ONE_ACTIVE if statistics.fmean(motions) > ACTIVE_MOTION_SHARE else ONE_STILL
        label = (NOBODY, alone, SEVERAL)[min(people, 2)]
        return Presence(people, {name: float(name == label) for name in LABELS}, features, is_correction)

    def _was_there(self, changes: Changes, bodies: list[Body]) -> bool:
        # A face with no foreground round it is part of the background.
        return any(map(self._bodies.was_in_background, bodies)) if bodies else not changes.foreground.any()

    def _features(self, time_s: float, changes: Changes) -> Array:
        shape = np.array([*_spread(changes.foreground), *_spread(changes.motion)])
        self._shapes.append((time_s, shape))
        while self._shapes[0][0] < time_s - 0.5:
            self._shapes.popleft()
        return np.concatenate([shape, shape - self._shapes[0][1]]).astype(np.float32) * 10


def _head_count(bodies: list[Body]) -> int:
    """Shadows and stray limbs make patches too, so only sizeable upright ones add to the first."""
    largest = max((body.area for body in bodies), default=0)
    return max(
        sum(body.is_upright and body.area >= FRAGMENT_SHARE * largest for body in bodies), min(len(bodies), 1)
    )


def _spread(mask: Array) -> tuple[float, float, float, float]:
    """A mask's size, height in the frame, width and tallness, each as a share of the frame."""
    rows, columns = np.nonzero(mask)
    if not len(rows):
        return 0.0, 0.5, 0.0, 0.0
    height, width = mask.shape
    return (len(rows) / mask.size) ** 0.5, rows.mean() / height, columns.std() / width, rows.std() / height
