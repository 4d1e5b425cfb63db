"""Structure from tests of conditional independence: Cheng, Bell and Liu's first algorithm (section 7.4.1)."""

import bisect
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.em import SemiSupervised
from roomseer_trainer.learn.held_out_error import HeldOutError, deal_folds
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.structure import (
    MAX_TABLE_CELLS,
    Parents,
    Structure,
    conditional_mutual_information,
    count_family,
    is_affordable,
    likeliest_neighbours,
    maximum_spanning_tree,
    shared_nats,
    table_cells,
)

Edge = tuple[int, int]
"""(parent, child)"""


@dataclass(eq=False, repr=False, kw_only=True)
class EMChengBellLiu(SemiSupervised):
    """A semi-supervised Bayesian network whose structure comes from independence tests.

    EM and the tests take turns, until the structure stops changing or `max_turns` are up (Box 7.5).
    """

    name = "em-cbl"

    epsilon: float = 0.01
    """Variables that share fewer nats than this are taken to be independent."""
    orderings: int = 10
    """How many random orders of the features are tried. The class always comes first."""
    neighbours: int = 5
    max_turns: int = 4

    def choose_structure(self, bins: Array, memberships: Array) -> Structure:
        information = conditional_mutual_information(bins, self.sizes_, memberships)
        return self._structure(bins, memberships, information, self.ranks_)

    def _fit(self, samples: Samples) -> None:
        rows, rng = self._binned(samples), np.random.default_rng(self.seed)
        bins, known = rows.labelled_bins, rows.known
        information = conditional_mutual_information(bins, self.sizes_, known)
        scorer = HeldOutError(self, bins, known, deal_folds(len(bins), samples.groups, rng))
        orders = [rng.permutation(len(information)) for _ in range(self.orderings)]
        self.ranks_ = min(
            orders, key=lambda ranks: scorer.of(self._structure(bins, known, information, ranks))
        )
        self.fit_bins(bins, known)
        for _ in range(self.max_turns if len(rows.repeats) else 0):
            before = self.structure_
            self._run_em(rows, before)
            if self.fit_bins(rows.bins, rows.expect(self)[0]).structure_ == before:
                break

    def _structure(self, bins: Array, memberships: Array, information: Array, ranks: Array) -> Structure:
        """Draft a tree, thicken it with the edges that tests call for, and thin out those that they do not.

        Edges point from lower ranks to higher, so a feature's parents separate it from all before it.
        """
        sizes, edges = self.sizes_, list[Edge]()

        def depends(edge: Edge) -> bool:
            parent, child = edge
            others = tuple(other for other, own in edges if own == child and other != parent)
            if table_cells(child, Parents((*others, parent)), sizes) > MAX_TABLE_CELLS:
                return False
            return (
                _information(count_family(bins, sizes, memberships, (*others, parent, child))) > self.epsilon
            )

        for edge in self._candidates(information, ranks):
            if depends(edge):
                edges.append(edge)
        for edge in edges[::-1]:
            if not depends(edge):
                edges.remove(edge)
        structure = _affordable_part(edges, sizes)
        return [
            Parents(features, self._needs_class(count_family(bins, sizes, memberships, (*features, child))))
            for child, (features, _) in enumerate(structure)
        ]

    def _candidates(self, information: Array, ranks: Array) -> list[Edge]:
        """The draft's edges and then the other likely ones, each lot with the strongest first."""
        drafted = np.zeros_like(information, bool)
        for child, parents in enumerate(maximum_spanning_tree(information)):
            drafted[child, parents.features] = drafted[parents.features, child] = True
        likely = (drafted | likeliest_neighbours(information, self.neighbours)) & (information > self.epsilon)
        edges = [(parent, child) for parent, child in np.argwhere(likely & (ranks[:, None] < ranks)).tolist()]
        return sorted(edges, key=lambda edge: (not drafted[edge], -information[edge]))

    def _needs_class(self, counts: Array) -> bool:
        """Whether I(X; C | parents) is enough, for counts of (classes, *parents' bins, own bins)."""
        return _information(np.moveaxis(counts, 0, -2)) > self.epsilon


def _information(counts: Array) -> float:
    """The information between the last two axes given the others, less what chance alone would show."""
    rows, columns = counts.sum(axis=-1), counts.sum(axis=-2)
    freedom = np.maximum((rows >= 1).sum(axis=-1) - 1, 0) * np.maximum((columns >= 1).sum(axis=-1) - 1, 0)
    return float((shared_nats(counts) - freedom.sum() / 2) / max(counts.sum(), 1))


def _affordable_part(edges: list[Edge], sizes: list[int]) -> Structure:
    """As many of the edges, from the first on, as the exported graph can take."""

    def first(count: int) -> Structure:
        parents: list[list[int]] = [[] for _ in sizes]
        for parent, child in sorted(edges[:count]):
            parents[child].append(parent)
        return [Parents(tuple(own)) for own in parents]

    counts = range(1, len(edges) + 1)
    return first(bisect.bisect(counts, False, key=lambda count: not is_affordable(first(count), sizes)))
