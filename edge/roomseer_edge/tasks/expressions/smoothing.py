"""What a track remembers between readings: its likely expression, and how its face differs from others."""

import math
from collections.abc import Mapping

import numpy as np

from roomseer_edge.core.arrays import Array

MEAN_DWELL_S = 2.0
EVIDENCE_PERIOD_S = 0.4
"""Readings closer than this repeat each other, so each counts for only its share of the period."""
MIN_PROBABILITY = 0.02
"""No reading rules a class out: one bad frame must not overturn a settled belief."""

BASELINE_MEMORY_S = 20.0
BASELINE_PRIOR_S = 10.0
"""After this long, half of a face's difference from the typical one is taken off."""
SURE = 0.8


class StickyFilter:
    """The forward pass of an HMM in continuous time, whose state is now and then redrawn at random."""

    def __init__(self, class_count: int) -> None:
        self.belief: Array = np.full(class_count, 1 / class_count)

    def update(self, probabilities: Array, elapsed_s: float) -> None:
        unchanged = math.exp(-elapsed_s / MEAN_DWELL_S)
        predicted = unchanged * self.belief + (1 - unchanged) / len(self.belief)
        evidence = np.maximum(probabilities, MIN_PROBABILITY) ** min(elapsed_s / EVIDENCE_PERIOD_S, 1.0)
        self.belief = predicted * evidence / (predicted @ evidence)


class RunningBaseline:
    """Learns how one face differs from the typical one of the same expression, and takes that off.

    This is EM, a reading at a time: the classifier's probabilities say which typical face to compare with.
    Where only `neutral` has one, it is a running neutral.
    """

    def __init__(self, typical: Mapping[int, Array]) -> None:
        """`typical` holds mean features, by the class's number."""
        self._classes, self._typical = list(typical), np.array(list(typical.values()))
        self._difference: Array = np.zeros(())
        self._watched_s = 0.0

    def knows(self, probabilities: Array) -> bool:
        """Whether the expression is surely one that has a typical face."""
        return bool(probabilities[self._classes].sum() >= SURE)

    def observe(self, features: Array, probabilities: Array, duration_s: float) -> None:
        """Take in a face, unless it is turned far enough to hide a unit."""
        if duration_s > 0 and self.knows(probabilities) and not np.isnan(features).any():
            expected = np.average(self._typical, axis=0, weights=probabilities[self._classes])
            self._watched_s = min(self._watched_s, BASELINE_MEMORY_S) + duration_s
            surprise = features - expected - self._difference
            self._difference = self._difference + surprise * duration_s / self._watched_s

    def corrected(self, features: Array) -> Array:
        trust = self._watched_s / (self._watched_s + BASELINE_PRIOR_S)
        return np.asarray(features - trust * self._difference, np.float32)
