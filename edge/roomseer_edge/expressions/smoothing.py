"""What a track remembers between readings: its likely expression, and its own face at rest."""

import math

import numpy as np

from roomseer_edge.arrays import Array

MEAN_DWELL_S = 2.0
EVIDENCE_PERIOD_S = 0.4
"""Readings closer than this repeat each other, so each counts for only its share of the period."""
MIN_PROBABILITY = 0.02
"""No reading rules a class out: one bad frame must not overturn a settled belief."""

NEUTRAL_MEMORY_S = 20.0
NEUTRAL_PRIOR_S = 10.0
"""After this long at rest, half of a face's difference from the typical one is taken off."""


class StickyFilter:
    """The forward pass of an HMM in continuous time, whose state is now and then redrawn at random."""

    def __init__(self, class_count: int) -> None:
        self.belief: Array = np.full(class_count, 1 / class_count)

    def update(self, probabilities: Array, elapsed_s: float) -> None:
        unchanged = math.exp(-elapsed_s / MEAN_DWELL_S)
        predicted = unchanged * self.belief + (1 - unchanged) / len(self.belief)
        evidence = np.maximum(probabilities, MIN_PROBABILITY) ** min(elapsed_s / EVIDENCE_PERIOD_S, 1.0)
        self.belief = predicted * evidence / (predicted @ evidence)


class RunningNeutral:
    """Learns how one face at rest differs from the typical one, and takes that off its features."""

    def __init__(self, typical: Array) -> None:
        self._typical = typical
        self._difference = np.zeros_like(typical)
        self._watched_s = 0.0

    def observe(self, features: Array, duration_s: float) -> None:
        """Take in a face at rest, unless it is turned far enough to hide a unit."""
        if duration_s > 0 and not np.isnan(features).any():
            self._watched_s = min(self._watched_s, NEUTRAL_MEMORY_S) + duration_s
            self._difference += (features - self._typical - self._difference) * duration_s / self._watched_s

    def corrected(self, features: Array) -> Array:
        trust = self._watched_s / (self._watched_s + NEUTRAL_PRIOR_S)
        return np.asarray(features - trust * self._difference, np.float32)
