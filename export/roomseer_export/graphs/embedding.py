"""A small dense network, read out twice: as discriminants, and as its belief in each class."""

from collections.abc import Mapping

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder

HIDDEN_LAYERS = ("first", "second")
MIN_BELIEF = 1e-3
"""Below this, one class is as unlikely as another."""


def embedding_graph(tables: Mapping[str, Array]) -> ExportedGraph:
    """`vectors` (batch, n) -> `embeddings` (batch, D).

    Columns beyond those that the first layer reads are a borrowed network's. They join the last hidden layer.
    """
    graph = GraphBuilder("embedding")

    def dense(layer: str, value: str) -> str:
        return graph.op("Gemm", value, tables[f"{layer}/weights"], tables[f"{layer}/biases"])

    own_width = len(tables["first/weights"])
    width = own_width + len(tables["kinds/weights"]) - len(tables["second/biases"])
    vectors = graph.input("vectors", np.float32, ["batch", width])
    hidden = graph.op("Slice", vectors, [0], [own_width], [1])
    for layer in HIDDEN_LAYERS:
        hidden = graph.op("Relu", dense(layer, hidden))
    if width > own_width:
        hidden = graph.op("Concat", hidden, graph.op("Slice", vectors, [own_width], [width], [1]), axis=1)
    beliefs = graph.op("MatMul", graph.op("Softmax", dense("kinds", hidden)), tables["class_of_kind"])
    log_beliefs = graph.op("Log", graph.op("Add", beliefs, MIN_BELIEF))
    embeddings = graph.op("Concat", dense("discriminants", hidden), log_beliefs, axis=1)
    graph.output("embeddings", embeddings, np.float32, ["batch", "dimensions"])
    return graph.finish(vectors=np.linspace(0, 1, width, dtype=np.float32)[None])
