"""Structures of Bayesian-network classifiers, and the counts that they call for."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph
from scipy.special import xlogy

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.elimination import cheapest_first
from roomseer_export.graphs.lookup import MAX_CELLS
from roomseer_trainer.learn.discretise import MISSING

MAX_TABLE_CELLS = 2**12
"""No feature gets parents that would make its table larger, per class."""
_NEGLIGIBLE_WEIGHT = 1e-9
_ROWS_PER_BATCH = 4096


class Parents(NamedTuple):
    """One feature's parents. The class itself has none."""

    features: tuple[int, ...] = ()
    has_class: bool = True


Structure = Sequence[Parents]


def table_cells(feature: int, parents: Parents, sizes: Sequence[int]) -> int:
    """The size of a family's table, per class."""
    return math.prod(sizes[member] for member in (*parents.features, feature))


def is_affordable(structure: Structure, sizes: Sequence[int]) -> bool:
    """Whether the exported graph can sum missing features out, and with room to spare."""
    families = [(*parents.features, feature) for feature, parents in enumerate(structure)]
    limit = MAX_CELLS // 16
    return math.prod(sizes) <= limit or all(cells <= limit for *_, cells in cheapest_first(families, sizes))


def likeliest_neighbours(information: Array, count: int) -> Array:
    """(features, features), symmetric: whether either is among the `count` that say most about the other."""
    itself = np.eye(len(information), dtype=bool)
    ranks = np.where(itself, np.inf, -information).argsort(axis=1).argsort(axis=1)
    return np.asarray(((ranks < count) | (count > ranks.T)) & ~itself)


def count_family(bins: Array, sizes: Sequence[int], memberships: Array, family: Sequence[int]) -> Array:
    """Weighted counts (classes, *family's bins), from the rows that have the whole family.

    `memberships` (samples, classes) is each row's weight in each class, and may be fractional.
    """
    columns = bins[:, family].T
    complete = (columns != MISSING).all(axis=0)
    shape = [sizes[member] for member in family]
    cells = np.ravel_multi_index(tuple(columns), shape, mode="clip")
    counts = [np.bincount(cells, weights * complete, math.prod(shape)) for weights in memberships.T]
    return np.reshape(counts, (-1, *shape))


def conditional_mutual_information(bins: Array, sizes: Sequence[int], memberships: Array) -> Array:
    """I(X_i; X_j | C) in nats, (features, features), each pair from the rows that have both (Box 7.2).

    It is -inf for a pair whose table would exceed `MAX_TABLE_CELLS`.
    """
    is_narrow = np.square(sizes) <= MAX_TABLE_CELLS
    narrow, information = np.flatnonzero(is_narrow), np.full((len(sizes), len(sizes)), -np.inf)
    if len(narrow):
        own_sizes = np.take(sizes, narrow).tolist()
        information[np.ix_(narrow, narrow)] = _of_all_pairs(bins[:, narrow], own_sizes, memberships)
    for wide in np.flatnonzero(~is_narrow).tolist():
        for other in np.flatnonzero(np.multiply(sizes, sizes[wide]) <= MAX_TABLE_CELLS).tolist():
            counts = count_family(bins, sizes, memberships, (wide, other))
            information[wide, other] = information[other, wide] = shared_nats(counts) / max(counts.sum(), 1)
    return information


def shared_nats(counts: Array) -> float:
    """The information between the last two axes given the others, summed over the samples."""
    rows, columns, totals = (counts.sum(axis=axes) for axes in (-1, -2, (-1, -2)))
    return float(
        sum(sign * xlogy(n, n).sum() for sign, n in ((1, counts), (-1, rows), (-1, columns), (1, totals)))
    )


def _of_all_pairs(bins: Array, sizes: Sequence[int], memberships: Array) -> Array:
    """One product of indicator matrices per class counts all the pairs at once."""
    owner = np.repeat(np.arange(len(sizes)), sizes)  # the feature of each indicator column
    starts = np.cumsum([0, *sizes[:-1]])
    level = np.arange(len(owner)) - starts[owner]
    information, samples = np.zeros((2, len(sizes), len(sizes)))
    for weights in memberships.T:
        pairs = np.zeros((len(owner), len(owner)))
        rows = np.flatnonzero(weights > _NEGLIGIBLE_WEIGHT)
        for batch in np.split(rows, range(_ROWS_PER_BATCH, len(rows), _ROWS_PER_BATCH)):
            roots = np.sqrt(weights[batch, None]).astype(np.float32)
            indicators = (np.repeat(bins[batch], sizes, axis=1) == level) * roots
            pairs += indicators.T @ indicators
        singles = np.add.reduceat(pairs, starts, axis=1)  # n(x_i) over the rows that have feature j
        totals = np.add.reduceat(singles, starts)
        joint_term = np.add.reduceat(np.add.reduceat(xlogy(pairs, pairs), starts, axis=1), starts)
        single_term = np.add.reduceat(xlogy(singles, singles), starts)
        information += joint_term - single_term - single_term.T + xlogy(totals, totals)
        samples += totals
    return np.divide(information, samples, out=np.zeros_like(samples), where=samples > 0)


def maximum_spanning_tree(weights: Array) -> list[Parents]:
    """The tree of greatest total weight, pointing away from feature 0, with the class as a parent of all.

    A weight of -inf forbids an edge. That may leave several trees, each rooted at its first feature.
    """
    is_allowed = np.isfinite(weights)
    costs = np.zeros(weights.shape)  # SciPy reads zero as "no edge"
    costs[is_allowed] = weights.max() + 1 - weights[is_allowed]
    forest, structure = csgraph.minimum_spanning_tree(np.triu(costs, 1)), [Parents()] * len(weights)
    _, tree_of = csgraph.connected_components(forest, directed=False)
    for root in np.unique(tree_of, return_index=True)[1]:
        members, parents = csgraph.breadth_first_order(forest, root, directed=False)
        for member in members[1:]:
            structure[member] = Parents((int(parents[member]),))
    return structure
