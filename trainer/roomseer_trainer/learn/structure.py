"""Structures of Bayesian-network classifiers, and the counts that they call for."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph
from scipy.special import xlogy

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.lookup import MAX_CELLS, plan_marginalising
from roomseer_trainer.learn.discretise import MISSING

MAX_TABLE_CELLS = 2**12
"""Searches give no feature a larger table, per class."""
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
    return plan_marginalising(families, sizes).cells <= MAX_CELLS // 16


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

    One product of indicator matrices per class counts all the pairs at once.
    """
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
    """The tree of greatest total weight, pointing away from feature 0, with the class as a parent of all."""
    costs = np.triu(weights.max() + 1 - weights, 1)  # positive, since SciPy reads zero as "no edge"
    _, parents = csgraph.breadth_first_order(csgraph.minimum_spanning_tree(costs), 0, directed=False)
    return [Parents(), *(Parents((int(parent),)) for parent in parents[1:])]
