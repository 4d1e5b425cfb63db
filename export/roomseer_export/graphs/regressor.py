"""Any fitted regressor's tables as a graph."""

import numpy as np

from roomseer_export.fitted import Tables
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder
from roomseer_export.graphs.classifier import example_features
from roomseer_export.graphs.heads import add_dense


def regressor_graph(tables: Tables, feature_count: int) -> ExportedGraph:
    """`features` (samples, features), NaN if missing -> `prediction` (samples,)."""
    graph = GraphBuilder("regressor")
    features = graph.input("features", np.float32, ["samples", feature_count])
    standard = graph.op("Squeeze", add_dense(graph, tables, features), [1])
    prediction = graph.op("Add", graph.op("Mul", standard, tables["answer_scale"]), tables["answer_mean"])
    graph.output("prediction", prediction, np.float32, ["samples"])
    return graph.finish(features=example_features(feature_count))
