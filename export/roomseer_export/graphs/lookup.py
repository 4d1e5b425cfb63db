"""The lookup-table graph: any discrete Bayesian-network classifier, from raw features to log p(c, x)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_export.fitted import Tables
from roomseer_export.graphs.builder import FLOAT, INT64, LOG_ZERO, GraphBuilder
from roomseer_export.graphs.elimination import plan_elimination

if TYPE_CHECKING:
    from onnx import GraphProto

MAX_CELLS = 2**20
"""The largest table, per sample and class, that a device may build to sum missing features out."""


@dataclass(frozen=True)
class LookupNetwork:
    """A discrete Bayesian-network classifier, as a table of log-probabilities for each feature.

    log p(c, x) = log p(c) + sum_i log p(x_i | parents_i, c), where x_i counts the cuts below feature i.
    """

    cuts: list[Array]
    parents: list[tuple[int, ...]]
    """Each feature's parents among the other features."""
    log_prior: Array
    log_tables: list[Array]
    """Each (classes, *parents' bins, own bins). The first axis is 1 where the class is not a parent."""

    @property
    def sizes(self) -> list[int]:
        return [len(cuts) + 1 for cuts in self.cuts]

    @property
    def families(self) -> list[tuple[int, ...]]:
        """The features along each table's axes."""
        return [(*parents, feature) for feature, parents in enumerate(self.parents)]

    def to_tables(self) -> Tables:
        tables = {"log_prior": self.log_prior}
        for feature, parents in enumerate(self.parents):
            tables[f"{feature}/cuts"] = self.cuts[feature]
            tables[f"{feature}/parents"] = np.array(parents, np.int64)
            tables[f"{feature}/log_table"] = self.log_tables[feature]
        return tables

    @classmethod
    def from_tables(cls, tables: Tables) -> "LookupNetwork":
        features = range(sum(name.endswith("/cuts") for name in tables))
        return cls(
            [tables[f"{feature}/cuts"] for feature in features],
            [tuple(tables[f"{feature}/parents"].tolist()) for feature in features],
            tables["log_prior"],
            [tables[f"{feature}/log_table"] for feature in features],
        )


def add_lookup(graph: GraphBuilder, name: str, network: LookupNetwork, features: str) -> str:
    """Add a network to a larger graph, under a name of its own, and return its log p(c, x)."""
    cuts = np.full((len(network.cuts), max(network.sizes)), np.inf)
    for row, own_cuts in zip(cuts, network.cuts, strict=True):
        row[: len(own_cuts)] = own_cuts
    above = graph.op("Greater", graph.op("Unsqueeze", features, [2]), cuts)
    bins = graph.op("ReduceSum", graph.op("Cast", above, to=INT64), [2], keepdims=0)
    missing = graph.op("IsNaN", features)
    missing_count = graph.op("ReduceSum", graph.op("Cast", missing, to=FLOAT), keepdims=0)
    log_likelihood = graph.op(
        "If",
        graph.op("Greater", missing_count, 0.0),
        then_branch=_marginalising_branch(GraphBuilder(f"{name}.missing"), network, bins, missing),
        else_branch=_complete_branch(GraphBuilder(f"{name}.complete"), network, bins),
    )
    return graph.op("Add", log_likelihood, network.log_prior)


def _complete_branch(graph: GraphBuilder, network: LookupNetwork, bins: str) -> "GraphProto":
    """One gather from all the tables laid end to end, whatever the structure."""
    classes = len(network.log_prior)
    shape = (len(network.cuts), max(map(len, network.families)))
    members, strides = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    blocks = []
    for feature, (family, table) in enumerate(zip(network.families, network.log_tables, strict=True)):
        members[feature, : len(family)] = family
        strides[feature, : len(family)] = table[0].size // np.cumprod(table.shape[1:])
        blocks.append(np.broadcast_to(table.reshape(len(table), -1).T, (table[0].size, classes)))
    starts = np.cumsum([0, *map(len, blocks[:-1])], dtype=np.int64)

    steps = graph.op("Mul", graph.op("Gather", bins, members, axis=1), strides)
    rows = graph.op("Add", graph.op("ReduceSum", steps, [2], keepdims=0), starts)
    total = graph.op("ReduceSum", graph.op("Gather", np.concatenate(blocks), rows), [1], keepdims=0)
    return _branch(graph, total)


def _marginalising_branch(
    graph: GraphBuilder, network: LookupNetwork, bins: str, missing: str
) -> "GraphProto":
    """Sum over every feature, with evidence that allows an observed one a single bin."""
    # The factors are the families' tables, and then each feature's evidence.
    plan = plan_elimination(
        [*network.families, *([each] for each in range(len(network.sizes)))], network.sizes
    )
    if plan.cells > MAX_CELLS:
        cause = f"summing out missing features would take a table of {plan.cells:,} cells"
        raise InputError("the Bayesian network", cause, "Train it with fewer parents or bins")

    factors = [
        graph.constant(table.transpose(0, *np.argsort(family) + 1)[None])
        for family, table in zip(network.families, network.log_tables, strict=True)
    ]
    observed = graph.op("Equal", graph.op("Unsqueeze", bins, [2]), np.arange(max(network.sizes)))
    allowed = graph.op("Or", observed, graph.op("Unsqueeze", missing, [2]))
    evidence = graph.op("Where", allowed, 0.0, LOG_ZERO)
    for feature, size in enumerate(network.sizes):
        factors.append(graph.op("Slice", evidence, [feature, 0], [feature + 1, size], [1, 2]))

    for step in plan.steps:
        aligned = [
            graph.op("Unsqueeze", factors[number], axes) if axes else factors[number]
            for number, axes in step.new_axes.items()
        ]
        factors.append(
            graph.op("ReduceLogSumExp", graph.op("Sum", *aligned), axes=[step.summed_axis], keepdims=0)
        )
    return _branch(graph, graph.op("Sum", *(factors[number] for number in plan.remaining)))


def _branch(graph: GraphBuilder, log_likelihood: str) -> "GraphProto":
    graph.output(f"{log_likelihood}.result", log_likelihood, np.float32, ["samples", "classes"])
    return graph.graph()
