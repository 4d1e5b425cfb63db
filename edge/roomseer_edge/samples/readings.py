"""One task's latest readings, in memory alone, and their division into pools."""

import math
from collections import deque
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.samples.sample import Pool

MAX_READINGS = 300
MAX_POOLS = 30
MIN_SCORE = 0.005


class _Reading(NamedTuple):
    time_s: float
    features: Array
    scores: Mapping[str, float]


class Readings:
    """One task's latest readings, and the pools made of them.

    A reading goes into one pool at most, which samples that overlap then share.
    """

    def __init__(self, min_count: int) -> None:
        self.latest_s = -math.inf
        self._min_count = min_count
        self._loose: deque[_Reading] = deque(maxlen=MAX_READINGS)
        self._pools: deque[tuple[float, Pool]] = deque(maxlen=MAX_POOLS)
        """Each with the time of its middle."""

    def add(self, time_s: float, features: Array, scores: Mapping[str, float]) -> None:
        self.latest_s = time_s
        self._loose.append(_Reading(time_s, features, scores))

    def pool_since(self, start_s: float) -> None:
        """Earlier readings are dropped. If there are too few for a pool, they wait for more."""
        while self._loose and self._loose[0].time_s < start_s:
            self._loose.popleft()
        if len(self._loose) < self._min_count:
            return
        readings = list(self._loose)
        self._loose.clear()
        traits = np.array([list(each.scores.values()) or each.features for each in readings], float)
        for start, end in pairwise(homogeneous_cuts(traits, self._min_count)):
            self._pools.append((readings[(start + end) // 2].time_s, _pooled(readings[start:end])))

    def pools_since(self, start_s: float) -> tuple[Pool, ...]:
        return tuple(pool for middle_s, pool in self._pools if middle_s >= start_s)


def homogeneous_cuts(rows: Array, min_count: int) -> list[int]:
    """The cuts, with both ends, that leave the least variance in parts of one to two times `min_count`.

    So a short sound gets a pool to itself, where a fixed grid would blend it into the quiet on either side.
    """
    sums = np.cumsum(np.pad(rows, [(1, 0), (0, 0)]), axis=0)
    explained, previous = np.full(len(sums), -np.inf), np.zeros(len(sums), int)
    explained[0] = 0
    for end in range(min_count, len(sums)):
        starts = np.arange(max(end - 2 * min_count + 1, 0), end - min_count + 1)
        totals = explained[starts] + ((sums[end] - sums[starts]) ** 2).sum(axis=1) / (end - starts)
        explained[end], previous[end] = totals.max(), starts[totals.argmax()]
    cuts = [len(rows)]
    while cuts[0]:
        cuts.insert(0, int(previous[cuts[0]]))
    return cuts


def _pooled(readings: list[_Reading]) -> Pool:
    features = np.array([each.features for each in readings], float)
    scores = {
        name: sum(each.scores[name] for each in readings) / len(readings) for name in readings[0].scores
    }
    return Pool(
        start_s=round(readings[0].time_s, 1),
        count=len(readings),
        means=features.mean(axis=0).round(2).tolist(),
        variances=features.var(axis=0).round(3).tolist(),
        scores={name: round(score, 2) for name, score in scores.items() if score >= MIN_SCORE},
    )
