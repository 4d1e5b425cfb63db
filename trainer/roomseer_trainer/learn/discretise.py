"""Entropy discretisation, with Fayyad and Irani's (1993) minimum-description-length stopping rule.

A value's bin is the number of cuts below it, so a value on a cut falls in the lower bin. Values and cuts
are compared as float32, as the exported graphs compare them.
"""

import hashlib
import heapq
import math
from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from roomseer_edge.core.arrays import Array

MISSING = -1
"""The bin of NaN."""
_MAX_REMEMBERED = 10_000

_remembered: dict[tuple[bytes, int | None], Array] = {}


def entropy_cuts(values: Array, labels: Array, max_cuts: int | None = None) -> Array:
    """Ascending float32 cuts; none if the values say nothing of the labels. NaNs are left out.

    The cuts that remove the most entropy come first, so `max_cuts` keeps the best.
    """
    values = np.asarray(values, np.float32)
    known = ~np.isnan(values)
    levels, level_of = np.unique(values[known], return_inverse=True)
    classes, class_of = np.unique(np.asarray(labels)[known], return_inverse=True)
    below = np.zeros((len(levels) + 1, len(classes)))  # below[k]: class counts of the first k levels
    np.add.at(below, (level_of + 1, class_of), 1)
    below = below.cumsum(axis=0)

    splits: list[int] = []
    candidates = _accepted_split(below, 0, len(levels))
    while candidates and len(splits) != max_cuts:
        _, start, split, stop = heapq.heappop(candidates)
        splits.append(split)
        for candidate in _accepted_split(below, start, split) + _accepted_split(below, split, stop):
            heapq.heappush(candidates, candidate)
    return np.sort(_cuts_between(levels)[np.array(splits, int) - 1])


def remembered_cuts(values: Array, class_numbers: Array, max_cuts: int | None) -> Array:
    """`entropy_cuts`, for validation that gives several learners the same rows in turn."""
    rows = np.asarray(values, np.float32).tobytes() + np.asarray(class_numbers, np.int32).tobytes()
    key = hashlib.sha256(rows).digest(), max_cuts
    if (cuts := _remembered.get(key)) is None:
        if len(_remembered) >= _MAX_REMEMBERED:
            _remembered.clear()
        cuts = _remembered[key] = entropy_cuts(values, class_numbers, max_cuts)
    return cuts.copy()


def category_cuts(values: Array) -> Array:
    """Cuts that give each distinct code a bin of its own.

    The codes in a gap get an empty one, or else they would pass for their neighbours.
    """
    values = np.asarray(values, np.float32)
    codes = np.unique(values[~np.isnan(values)])
    is_gap = np.diff(codes) >= 2
    cuts = _cuts_between(codes)
    return np.sort(np.concatenate([cuts[~is_gap], codes[:-1][is_gap] + 0.5, codes[1:][is_gap] - 0.5]))


def with_more_cuts(cuts: Array, values: Array, count: int) -> Array:
    """At least `count` cuts, if the values allow. Each new one is as far in rank from the rest as can be."""
    if len(cuts) >= count:
        return cuts
    levels, repeats = np.unique(values[~np.isnan(values)].astype(np.float32), return_counts=True)
    between, ranks = _cuts_between(levels), np.cumsum(repeats)[:-1]
    taken = [0, *ranks[np.searchsorted(levels, cuts, side="right") - 1], repeats.sum()]
    distances = np.abs(np.subtract.outer(taken, ranks)).min(axis=0)
    while len(cuts) < min(count, len(between)):
        farthest = distances.argmax()
        cuts = np.append(cuts, between[farthest])
        distances = np.minimum(distances, np.abs(ranks - ranks[farthest]))
    return np.sort(cuts)


def to_bins(features: Array, cuts: Sequence[Array]) -> Array:
    """(samples, features) values -> (samples, features) bins, `MISSING` for NaN."""
    features = np.asarray(features, np.float32)
    bins = [np.searchsorted(own_cuts, column) for own_cuts, column in zip(cuts, features.T, strict=True)]
    return np.where(np.isnan(features), MISSING, np.column_stack(bins))


def _cuts_between(levels: Array) -> Array:
    lower, upper = levels[:-1], levels[1:]
    middle = lower / 2 + upper / 2
    return np.where(middle < upper, middle, lower)  # between neighbouring floats, the middle may round up


def _accepted_split(below: Array, start: int, stop: int) -> list[tuple[float, int, int, int]]:
    """The best split of levels [start, stop) as [(-gain, start, split, stop)], or [] if it does not pay.

    With n samples of k classes, and k1 and k2 classes on the two sides, it pays when
    n (H - H_split) > log(n - 1) + log(3^k - 2) - (k H - k1 H1 - k2 H2).
    """
    if stop - start < 2:
        return []
    whole = below[stop] - below[start]
    left = below[start + 1 : stop] - below[start]
    best = int(np.argmin(_code_length(left) + _code_length(whole - left)))
    counts = np.stack([whole, left[best], whole - left[best]])
    lengths, classes, samples = _code_length(counts), np.count_nonzero(counts, axis=1), counts.sum(axis=1)
    whole_minus_sides = np.array([1, -1, -1])
    gain = whole_minus_sides @ lengths
    cost = math.log(samples[0] - 1) + math.log(3 ** int(classes[0]) - 2)
    cost -= whole_minus_sides @ (classes * lengths / samples)
    return [(-gain, start, start + 1 + best, stop)] if gain > cost else []


def _code_length(counts: Array) -> Array:
    """n H in nats, for class counts along the last axis."""
    total = counts.sum(axis=-1)
    return np.asarray(xlogy(total, total) - xlogy(counts, counts).sum(axis=-1))
