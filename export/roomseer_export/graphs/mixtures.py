"""Mixtures whose components' log-densities are linear in the inputs and in products of them."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from roomseer_edge.core.arrays import Array, softmax
from roomseer_export.graphs.builder import GraphBuilder


def log_sum_and_shares(scores: Array, temperature: float = 1.0) -> tuple[Array, Array]:
    """Along the last axis: the log of the sum of exponentials, and its gradient."""
    peaks = scores.max(axis=-1, keepdims=True)
    shares = np.exp((scores - peaks) / temperature)
    totals = shares.sum(axis=-1, keepdims=True)
    return (peaks + temperature * np.log(totals))[..., 0], shares / totals


@dataclass(frozen=True)
class Quadratic:
    """P sufficient statistics: 1, each of D standardised inputs, and the products of some pairs of those."""

    centre: Array
    scale: Array
    pairs: Array
    """(2, products), which index the first 1 + D statistics."""

    def linear_terms(self, inputs: Array) -> Array:
        return np.column_stack([np.ones(len(inputs)), (inputs - self.centre) / self.scale])

    def statistics(self, inputs: Array) -> Array:
        terms = self.linear_terms(inputs)
        return np.hstack([terms, terms[:, self.pairs[0]] * terms[:, self.pairs[1]]])

    def _add_terms(self, graph: GraphBuilder, inputs: str) -> tuple[str, str]:
        """The linear terms, and all the statistics."""
        op = graph.op
        terms = op("Pad", op("Div", op("Sub", inputs, self.centre), self.scale), [0, 1, 0, 0], 1.0)
        if not self.pairs.size:
            return terms, terms
        products = op("Mul", *(op("Gather", terms, side, axis=1) for side in self.pairs))
        return terms, op("Concat", terms, products, axis=1)


@dataclass(frozen=True)
class ClassMixtures(Quadratic):
    """A head that scores each class by a mixture of its own."""

    kind: ClassVar[str] = "class_mixtures"

    parameters: Array
    """(P, classes, components)"""

    def __call__(self, inputs: Array) -> Array:
        return log_sum_and_shares(np.tensordot(self.statistics(inputs), self.parameters, 1))[0]

    def add_to(self, graph: GraphBuilder, inputs: str) -> str:
        scores = _product(graph, self._add_terms(graph, inputs)[1], self.parameters)
        return graph.op("ReduceLogSumExp", scores, axes=[2], keepdims=0)


@dataclass(frozen=True)
class GatedExperts(Quadratic):
    """A mixture of experts for p(targets | inputs).

    Gates choose among M linear experts, each with a Gaussian over O outputs.
    """

    kind: ClassVar[str] = "gated_experts"

    gates: Array
    """(P, M)"""
    weights: Array
    """(1 + D, M, O)"""
    whiteners: Array
    """(M, O, O), triangular: a residual times its expert's has unit covariance."""

    def __call__(self, inputs: Array) -> Array:
        """(samples, O): the mean, which has the least squared error."""
        return np.asarray(np.einsum("nm,nmo->no", self.gate_probabilities(inputs), self.expert_means(inputs)))

    def likeliest(self, inputs: Array) -> Array:
        """(samples, O): the most trusted expert's answer. Where answers fork, the mean lies on neither."""
        best = self.gate_probabilities(inputs).argmax(axis=1)
        return np.asarray(self.expert_means(inputs)[np.arange(len(best)), best])

    def log_density(self, inputs: Array, targets: Array) -> Array:
        scores = self.statistics(inputs) @ self.gates
        evidence = expert_log_densities(targets[:, None] - self.expert_means(inputs), self.whiteners)
        return np.asarray(log_sum_and_shares(scores + evidence)[0] - log_sum_and_shares(scores)[0])

    def gate_probabilities(self, inputs: Array) -> Array:
        return softmax(self.statistics(inputs) @ self.gates)

    def expert_means(self, inputs: Array) -> Array:
        """(samples, M, O)"""
        return np.tensordot(self.linear_terms(inputs), self.weights, 1)

    def add_to(self, graph: GraphBuilder, inputs: str) -> str:
        op, (terms, statistics) = graph.op, self._add_terms(graph, inputs)
        scores, means = op("MatMul", statistics, self.gates), _product(graph, terms, self.weights)
        shares = op("Unsqueeze", op("Softmax", scores), [2])
        return op("ReduceSum", op("Mul", shares, means), [1], keepdims=0)


def log_peaks(whiteners: Array) -> Array:
    """Each expert's log-density at its mean."""
    return np.asarray(np.log(np.diagonal(whiteners, axis1=1, axis2=2) / np.sqrt(2 * np.pi)).sum(axis=1))


def expert_log_densities(residuals: Array, whiteners: Array) -> Array:
    """(samples, M, O) -> (samples, M)"""
    whitened = residuals.swapaxes(0, 1) @ whiteners
    return np.asarray(log_peaks(whiteners) - np.einsum("mso,mso->sm", whitened, whitened) / 2)


def _product(graph: GraphBuilder, rows: str, table: Array) -> str:
    flat = graph.op("MatMul", rows, table.reshape(len(table), -1))
    return graph.op("Reshape", flat, [-1, *table.shape[1:]])
