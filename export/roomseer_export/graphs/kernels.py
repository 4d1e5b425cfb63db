"""Heads that are not linear in their inputs: those of maximum entropy discrimination."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import GraphBuilder


def log_kernel(inputs: Array, centres: Array, sharpness: Array | float) -> Array:
    """-sharpness |input - centre|^2, (samples, centres)."""
    squares = (inputs**2).sum(axis=1, keepdims=True) + (centres**2).sum(axis=1)
    return np.asarray(sharpness * (2 * inputs @ centres.T - squares))


def _add_log_kernel(graph: GraphBuilder, inputs: str, centres: Array, sharpness: Array) -> str:
    crossed = graph.op("Gemm", inputs, 2 * sharpness * centres.T, -sharpness * (centres**2).sum(axis=1))
    return graph.op("Sub", crossed, graph.op("Mul", graph.op("ReduceSumSquare", inputs, axes=[1]), sharpness))


@dataclass(frozen=True)
class Radial:
    """A head whose scores are weighted sums of Gaussian kernels."""

    kind: ClassVar[str] = "radial"

    centres: Array
    sharpness: Array
    weights: Array
    """(centres, scores)"""
    biases: Array

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(
            np.exp(log_kernel(inputs, self.centres, self.sharpness)) @ self.weights + self.biases
        )

    def add_to(self, graph: GraphBuilder, inputs: str) -> str:
        bumps = graph.op("Exp", _add_log_kernel(graph, inputs, self.centres, self.sharpness))
        return graph.op("Gemm", bumps, self.weights, self.biases)


@dataclass(frozen=True)
class KernelDensity:
    """A head for anomaly detection, with two scores: the log of a sum of Gaussian kernels, and a threshold.

    The first keeps falling with the distance from the centres, so it ranks even far-off rows.
    """

    kind: ClassVar[str] = "familiarity"  # its name in stored tables

    centres: Array
    sharpness: Array
    log_weights: Array
    threshold: Array

    def __call__(self, inputs: Array) -> Array:
        terms = log_kernel(inputs, self.centres, self.sharpness) + self.log_weights
        return np.column_stack([np.logaddexp.reduce(terms, axis=1), np.full(len(inputs), self.threshold)])

    def add_to(self, graph: GraphBuilder, inputs: str) -> str:
        terms = graph.op(
            "Add", _add_log_kernel(graph, inputs, self.centres, self.sharpness), self.log_weights
        )
        total = graph.op("ReduceLogSumExp", terms, axes=[1])
        return graph.op("Gemm", total, [[1.0, 0.0]], [0.0, float(self.threshold)])


@dataclass(frozen=True)
class Products:
    """A head that is linear in some products of two inputs. The place after the last input holds 1."""

    kind: ClassVar[str] = "products"

    pairs: Array
    """(2, terms)"""
    weights: Array
    """(terms, scores)"""
    biases: Array

    def __call__(self, inputs: Array) -> Array:
        # Through a matrix for each score, since all the products of many rows might not fit in memory.
        padded = np.column_stack([inputs, np.ones(len(inputs))])
        forms = np.zeros((len(self.biases), padded.shape[1], padded.shape[1]))
        forms[:, self.pairs[0], self.pairs[1]] = self.weights.T
        return np.asarray(
            np.column_stack([(padded @ form * padded).sum(axis=1) for form in forms]) + self.biases
        )

    def add_to(self, graph: GraphBuilder, inputs: str) -> str:
        padded = graph.op("Pad", inputs, [0, 0, 0, 1], 1.0)
        terms = graph.op("Mul", *(graph.op("Gather", padded, places, axis=1) for places in self.pairs))
        return graph.op("Gemm", terms, self.weights, self.biases)


@dataclass(frozen=True)
class Ellipsoids:
    """A head that scores each class by the log of a Gaussian: bias - |(input - centre) @ whitener|^2 / 2."""

    kind: ClassVar[str] = "ellipsoids"

    centres: Array
    """(classes, inputs)"""
    whiteners: Array
    """(classes, inputs, inputs)"""
    biases: Array

    def __call__(self, inputs: Array) -> Array:
        whitened = ((inputs - centre) @ own for centre, own in zip(self.centres, self.whiteners, strict=True))
        return np.asarray(self.biases - np.column_stack([(each**2).sum(axis=1) for each in whitened]) / 2)

    def add_to(self, graph: GraphBuilder, inputs: str) -> str:
        whitened = graph.op("MatMul", graph.op("Sub", inputs, self.centres[:, None]), self.whiteners)
        squares = graph.op("Transpose", graph.op("ReduceSumSquare", whitened, axes=[2], keepdims=0))
        return graph.op("Sub", self.biases, graph.op("Mul", squares, 0.5))


@dataclass(frozen=True)
class BestOfLinear:
    """A head that gives each class its highest linear score over some transformations, such as shifts.

    The transformations are folded into the weights.
    """

    kind: ClassVar[str] = "best_of_linear"

    weights: Array
    """(transformations, inputs, classes)"""
    biases: Array

    def __call__(self, inputs: Array) -> Array:
        return np.asarray((inputs @ self.weights).max(axis=0) + self.biases)

    def add_to(self, graph: GraphBuilder, inputs: str) -> str:
        best = graph.op("ReduceMax", graph.op("MatMul", inputs, self.weights), axes=[0], keepdims=0)
        return graph.op("Add", best, self.biases)
