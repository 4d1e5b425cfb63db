"""A small dense network."""

from collections.abc import Mapping

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder


def embedding_graph(tables: Mapping[str, Array]) -> ExportedGraph:
    """`vectors` (batch, n) -> `embeddings` (batch, D), through `0/weights`, `0/biases`, `1/weights`..."""
    graph = GraphBuilder("embedding")
    width = len(tables["0/weights"])
    value = graph.input("vectors", np.float32, ["batch", width])
    for layer in range(len(tables) // 2):
        value = graph.op("Relu", value) if layer else value
        value = graph.op("Gemm", value, tables[f"{layer}/weights"], tables[f"{layer}/biases"])
    graph.output("embeddings", value, np.float32, ["batch", "dimensions"])
    return graph.finish(vectors=np.linspace(-1, 1, width, dtype=np.float32)[None])
