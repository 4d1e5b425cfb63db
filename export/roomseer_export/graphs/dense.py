"""Raw features as dense inputs, and the simplest of the heads that score them."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import GraphBuilder

NUMBER = -1
"""In place of a category's code."""
MAX_INPUT = 1e6
"""Inputs are clipped to this, so that their squares stay finite in float32."""


class Head(Protocol):
    """A dataclass of arrays that turns inputs into scores, (samples, classes) or (samples, 1)."""

    kind: ClassVar[str]

    def __call__(self, inputs: Array) -> Array: ...

    def add_to(self, graph: GraphBuilder, inputs: str) -> str: ...


@dataclass(frozen=True)
class Encoding:
    """The mapping from raw features to a dense learner's inputs.

    Each input is (value - mean) / scale, or 0 if missing. A category's value is 1 where it occurs.
    """

    columns: Array
    """(inputs,) The feature that each input reads."""
    codes: Array
    means: Array
    scales: Array

    def keeping(self, inputs: Array) -> "Encoding":
        return Encoding(self.columns[inputs], self.codes[inputs], self.means[inputs], self.scales[inputs])

    def __call__(self, features: Array) -> Array:
        values = features[:, self.columns].astype(float)
        is_missing, coded = np.isnan(values), self.codes != NUMBER
        values[:, coded] = values[:, coded] == self.codes[coded]
        values -= self.means
        values /= self.scales
        values[is_missing] = 0
        return np.asarray(values.clip(-MAX_INPUT, MAX_INPUT, out=values))

    def add_to(self, graph: GraphBuilder, features: str) -> str:
        op = graph.op
        values = raw = op("Gather", features, self.columns, axis=1)
        if (coded := self.codes != NUMBER).any():
            occurs = op("Where", op("Equal", raw, self.codes.astype(float)), 1.0, 0.0)
            values = op("Where", coded, occurs, raw)
        scaled = op("Div", op("Sub", values, self.means), self.scales)
        return op("Clip", op("Where", op("IsNaN", raw), 0.0, scaled), -MAX_INPUT, MAX_INPUT)


@dataclass(frozen=True)
class Linear:
    """A head whose scores are linear in the inputs."""

    kind: ClassVar[str] = "linear"

    weights: Array
    """(inputs, scores)"""
    biases: Array

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(inputs @ self.weights + self.biases)

    def add_to(self, graph: GraphBuilder, inputs: str) -> str:
        return graph.op("Gemm", inputs, self.weights, self.biases)
