"""The neighbourhood of a structure: one edge added, removed or reversed (section 7.5.1)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.structure import Parents, Structure

Change = dict[int, Parents]
"""The new parents of the one or two features that a move touches. One that loses a parent comes first."""


@dataclass(frozen=True)
class Neighbourhood:
    """The moves that lead from one structure to another, as a sequence of `Change`s."""

    structure: Structure
    allowed: Array
    """(features, features) The edges that may be added."""
    edges: Array
    """(parents, children)"""
    paths: Array
    """(ancestors, descendants) How many paths lead from one to the other. A feature has one to itself."""

    @classmethod
    def of(cls, structure: Structure, allowed: Array) -> "Neighbourhood":
        """Every move that closes no cycle, and adds no edge but the `allowed`."""
        count = len(structure)
        bare = cls([Parents()] * count, allowed, np.zeros_like(allowed), np.eye(count, dtype=np.int64))
        return bare.after(dict(enumerate(structure)))

    def after(self, change: Change) -> "Neighbourhood":
        """That of the changed structure. An edge makes a path of each to its parent and from its child."""
        structure, edges, paths = list(self.structure), self.edges.copy(), self.paths.copy()
        for child, parents in change.items():
            for parent in {*parents.features} ^ {*structure[child].features}:
                edges[parent, child] ^= True
                ancestors, sign = paths[:, parent].nonzero()[0], 1 if edges[parent, child] else -1
                paths[ancestors] += sign * paths[ancestors, parent, None] * paths[child]
            structure[child] = parents
        return Neighbourhood(structure, self.allowed, edges, paths)

    @cached_property
    def toggles(self) -> Array:
        """(moves, 2) Edges, as (parent, child), to add or remove. (i, i) is the class's edge to i."""
        possible = self.edges | (self.allowed & (self.paths.T == 0))
        np.fill_diagonal(possible, True)
        return _pairs(possible)

    @cached_property
    def reversals(self) -> Array:
        """Those of the edges that are the only path to their child."""
        return _pairs((self.edges & (self.paths == 1)).T)[:, ::-1]

    def __len__(self) -> int:
        return len(self.toggles) + len(self.reversals)

    def __getitem__(self, move: int) -> Change:
        if move < len(self.toggles):
            parent, child = self.toggles[move].tolist()
            return {child: self._toggled(parent, child)}
        parent, child = self.reversals[move - len(self.toggles)].tolist()
        return {child: self._toggled(parent, child), parent: self._toggled(child, parent)}

    def _toggled(self, parent: int, child: int) -> Parents:
        features, has_class = self.structure[child]
        if parent == child:
            return Parents(features, not has_class)
        return Parents(tuple(sorted({*features} ^ {parent})), has_class)


def _pairs(matrix: Array) -> Array:
    return np.transpose(np.divmod(matrix.ravel().nonzero()[0], len(matrix)))
