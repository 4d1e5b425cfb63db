"""Graphs for real-valued features: log p(observed features | c) under Cauchy or tree-shaped Gaussian laws.

Inside, values are laid out (samples, classes, features).
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import GraphBuilder

NO_PARENT = -1


@dataclass(frozen=True)
class Cauchy:
    """A Cauchy density for each class and feature.

    The features are independent: p(x | c) = 1 / (pi scale (1 + ((x - location) / scale)^2)).
    """

    locations: Array
    """(classes, features)"""
    scales: Array

    def add_to(self, graph: GraphBuilder, features: str) -> str:
        values = graph.op("Unsqueeze", features, [1])
        z = graph.op("Div", graph.op("Sub", values, self.locations), self.scales)
        tails = graph.op("Log", graph.op("Add", graph.op("Mul", z, z), 1.0))
        log_densities = graph.op("Sub", -np.log(math.pi * self.scales), tails)
        observed = graph.op("Where", graph.op("IsNaN", values), 0.0, log_densities)
        return graph.op("ReduceSum", observed, [2], keepdims=0)


@dataclass(frozen=True)
class GaussianTree:
    """A Gaussian for each class, in which a feature depends on at most one other.

    With z = (x - mean) / deviation, each z is N(r z_parent, v), where v = 1 - r^2 (equation 7.5).

    Missing features are integrated out from the leaves up. All that lies below a feature reaches it as a
    factor exp(-J z^2 / 2 + h z), and it passes its parent another, leaving a constant g for the total:

        observed:  J' = r^2 / v    h' = r z / v  g = h z - (J + 1 / v) z^2 / 2 - log(2 pi v deviation^2) / 2
        missing:   J' = r^2 J / d  h' = r h / d  g = (v h^2 / d - log d) / 2,  where d = 1 + v J
    """

    parents: Array
    """(features,) `NO_PARENT` for a root."""
    means: Array
    """(classes, features)"""
    deviations: Array
    correlations: Array
    """Of each feature with its parent; zero for a root."""

    @property
    def levels(self) -> list[Array]:
        """The features at each depth, the deepest first."""
        levels = [np.flatnonzero(self.parents == NO_PARENT)]
        while len(children := np.flatnonzero(np.isin(self.parents, levels[0]))):
            levels.insert(0, children)
        return levels

    def add_to(self, graph: GraphBuilder, features: str) -> str:
        values = graph.op("Unsqueeze", features, [1])
        z = graph.op("Div", graph.op("Sub", values, self.means), self.deviations)
        constants, message = [], [graph.constant(0.0)] * 2
        for level, above in pairwise([*self.levels, np.empty(0, int)]):
            *message, g = self._add_level(graph, level, graph.op("Gather", z, level, axis=2), *message)
            constants.append(graph.op("ReduceSum", g, [2], keepdims=0))
            if len(above):
                to_parents = (self.parents[level, None] == above).astype(np.float32)
                message = [graph.op("MatMul", part, to_parents) for part in message]
        return graph.op("Sum", *constants)

    def _add_level(self, graph: GraphBuilder, level: Array, z: str, j: str, h: str) -> list[str]:
        """J', h' and g for the features of one depth."""
        op, r = graph.op, self.correlations[:, level]
        v = 1 - r**2
        log_normaliser = np.log(2 * math.pi * v * self.deviations[:, level] ** 2) / 2
        slope = op("Sub", h, op("Mul", op("Add", j, 1 / v), op("Mul", z, 0.5)))
        observed = [r**2 / v, op("Mul", z, r / v), op("Sub", op("Mul", slope, z), log_normaliser)]
        d = op("Add", op("Mul", j, v), 1.0)
        h_over_d = op("Div", h, d)
        twice_g = op("Sub", op("Mul", op("Mul", h, v), h_over_d), op("Log", d))
        missing = [op("Mul", op("Div", j, d), r**2), op("Mul", h_over_d, r), op("Mul", twice_g, 0.5)]
        is_missing = op("IsNaN", z)
        return [op("Where", is_missing, *pair) for pair in zip(missing, observed, strict=True)]
