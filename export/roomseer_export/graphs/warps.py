"""Gaussians over inputs that a power has freed of their skew."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import GraphBuilder
from roomseer_export.graphs.dense import MAX_INPUT
from roomseer_export.graphs.kernels import Ellipsoids


def warped(inputs: Array, powers: Array) -> Array:
    """Yeo and Johnson's transform. A power of 1 changes nothing, and none may be 0 or 2."""
    own = 1 + np.sign(inputs) * (powers - 1)
    return np.asarray((np.sign(inputs) * ((1 + np.abs(inputs)) ** own - 1) / own).clip(-MAX_INPUT, MAX_INPUT))


@dataclass(frozen=True)
class WarpedEllipsoids(Ellipsoids):
    """`Ellipsoids` over inputs that first pass through Yeo and Johnson's power transform."""

    kind: ClassVar[str] = "warped_ellipsoids"

    powers: Array
    """(inputs,)"""

    def __call__(self, inputs: Array) -> Array:
        return super().__call__(warped(inputs, self.powers))

    def add_to(self, graph: GraphBuilder, inputs: str) -> str:
        op = graph.op
        signs = op("Sign", inputs)
        own = op("Add", op("Mul", signs, self.powers - 1), 1.0)
        sizes = op("Div", op("Sub", op("Pow", op("Add", op("Abs", inputs), 1.0), own), 1.0), own)
        return super().add_to(graph, op("Clip", op("Mul", signs, sizes), -MAX_INPUT, MAX_INPUT))
