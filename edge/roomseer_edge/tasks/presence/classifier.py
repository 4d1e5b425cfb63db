"""The evidence of people -> a score for each class of presence, by a bank of HMMs."""

from collections import deque

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Moment, Occupants, Presence, Seen
from roomseer_edge.tasks.banks import SEQUENCE_TICKS, TrailingBank, posteriors
from roomseer_edge.tasks.parts import FrameReader, Sampler

FEATURES = "occupants-1"
NOBODY, ONE_STILL, ONE_ACTIVE, SEVERAL = LABELS = ("nobody", "one_still", "one_active", "several")
MIN_VARIANCE = 0.01
_STALE_AFTER_S = 1.5
"""What was seen before a blind spell says nothing of the room after it."""
_COUNT_WEIGHT = 3.0
"""So large that an unfamiliar room's densities, which lie between 0 and 1, can never outvote the tracker."""


def presence_features(occupants: Occupants) -> Array:
    counts = [_COUNT_WEIGHT * (occupants.count >= least) for least in (1, 2, 3)]
    return np.array([*counts, *occupants.densities], np.float32)


def sampler(bundle: Bundle) -> Sampler:
    def sample(moment: Moment) -> tuple[Array, dict[str, float]] | None:
        presence = moment.presence
        return (presence_features(presence.occupants), presence.scores) if presence else None

    return sample


class PresenceClassifier(FrameReader):
    """Judges the occupants of each frame with one HMM for each class."""

    def __init__(self, bundle: Bundle) -> None:
        self._judged_s = 0.0
        self._counts: deque[int] = deque(maxlen=SEQUENCE_TICKS)
        self._bank: TrailingBank | None = None
        if "presence" in bundle.manifest.tasks:  # its first training needs only the occupants
            self._labels = bundle.task("presence", FEATURES).labels
            self._bank = TrailingBank(bundle.graph("presence/bank"))

    def see_between(self, frame: Frame, seen: Seen, reading: object) -> object:
        """A new count takes the bank a few frames to accept, and need not wait for analysed ones."""
        return self.see(frame, seen) if len(set(self._counts)) > 1 else reading

    def see(self, frame: Frame, seen: Seen) -> Presence | None:
        if (occupants := seen.occupants) is None or self._bank is None:
            return None
        if frame.time_s - self._judged_s > _STALE_AFTER_S:
            self._bank.forget()
        self._judged_s = frame.time_s
        self._counts.append(occupants.count)
        probabilities = posteriors(self._bank.log_likelihoods(presence_features(occupants)[None]))[0]
        scores = dict(zip(self._labels, probabilities.tolist(), strict=True))
        if scores.get(NOBODY, 0) > 0.5:
            return Presence(0, scores, occupants)
        return Presence(max(occupants.count, 2) if scores.get(SEVERAL, 0) > 0.5 else 1, scores, occupants)
