"""A small dense network, read out twice: as discriminants, and as its belief in each class."""

from collections.abc import Mapping

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder

HIDDEN_LAYERS = ("first", "second")
MIN_BELIEF = 1e-3
"""Below this, one class is as unlikely as another."""


def embedding_graph(tables: Mapping[str, Array]) -> ExportedGraph:
    """`vectors` (batch, n) -> `embeddings` (batch, D)."""
    graph = GraphBuilder("embedding")

    def dense(layer: str, value: str) -> str:
        return graph.op("Gemm", value, tables[f"{layer}/weights"], tables[f"{layer}/biases"])

    width = len(tables["first/weights"])
    hidden = graph.input("vectors", np.float32, ["batch", width])
    for layer in HIDDEN_LAYERS:
        hidden = graph.op("Relu", dense(layer, hidden))
    beliefs = graph.op("MatMul", graph.op("Softmax", dense("kinds", hidden)), tables["class_of_kind"])
    log_beliefs = graph.op("Log", graph.op("Add", beliefs, MIN_BELIEF))
    embeddings = graph.op("Concat", dense("discriminants", hidden), log_beliefs, axis=1)
    graph.output("embeddings", embeddings, np.float32, ["batch", "dimensions"])
    return graph.finish(vectors=np.linspace(-1, 1, width, dtype=np.float32)[None])
