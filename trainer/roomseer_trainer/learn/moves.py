"""The neighbourhood of a structure: one edge added, removed or reversed (section 7.5.1)."""

import graphlib
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.structure import Parents, Structure

Change = dict[int, Parents]
"""The new parents of the one or two features that a move touches."""


@dataclass(frozen=True)
class Neighbourhood:
    """The moves that lead from one structure to another, as a sequence of `Change`s."""

    structure: Structure
    toggles: Array
    """(moves, 2) Edges, as (parent, child), that can be added or removed. (i, i) is the class's edge to i."""
    reversals: Array

    @classmethod
    def of(cls, structure: Structure, allowed: Array) -> "Neighbourhood":
        """Every move that closes no cycle, and adds no edge but the `allowed`: (features, features)."""
        edges, far = np.zeros((2, len(structure), len(structure)), bool)  # [child, ancestor]
        graph = {child: list(parents.features) for child, parents in enumerate(structure)}
        for child in graphlib.TopologicalSorter(graph).static_order():
            for parent in graph[child]:
                edges[child, parent] = True
                far[child] |= edges[parent] | far[parent]
        toggles = edges.T | (allowed & ~edges & ~far) | np.eye(len(structure), dtype=bool)
        return cls(structure, _pairs(toggles), _pairs(edges & ~far)[:, ::-1])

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
    return np.column_stack(np.divmod(np.flatnonzero(matrix), len(matrix)))
