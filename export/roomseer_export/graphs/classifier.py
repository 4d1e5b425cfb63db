"""Any fitted classifier's tables as a graph: raw features in, log p(c, observed features) out.

The tables are a dense learner's, or one lookup network's, or `log_prior` and some independent factors. Each
factor lies under the name of its kind, with the `columns` that it reads.
"""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.fitted import Tables, under
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder
from roomseer_export.graphs.densities import Cauchy, GaussianTree
from roomseer_export.graphs.heads import ENCODING, add_dense
from roomseer_export.graphs.lookup import LookupNetwork, add_lookup

LOOKUP = "lookup"
DENSITIES: dict[str, type[Cauchy | GaussianTree]] = {"cauchy": Cauchy, "gaussian": GaussianTree}


def classifier_graph(tables: Tables, feature_count: int) -> ExportedGraph:
    """`features` (samples, features), NaN if missing -> `log_joint`, `probabilities` (samples, classes)."""
    graph = GraphBuilder("classifier")
    features = graph.input("features", np.float32, ["samples", feature_count])
    log_joint = add_classifier(graph, "network", tables, features)
    for name, value in (("log_joint", log_joint), ("probabilities", graph.op("Softmax", log_joint))):
        graph.output(name, value, np.float32, ["samples", "classes"])
    return graph.finish(features=example_features(feature_count))


def example_features(feature_count: int) -> Array:
    example = np.zeros((2, feature_count), np.float32)
    example[1, ::2] = np.nan
    return example


def add_classifier(graph: GraphBuilder, name: str, tables: Tables, features: str) -> str:
    """Add a classifier to a larger graph, under a name of its own, and return its log p(c, x)."""
    if under(ENCODING, tables):
        return add_dense(graph, tables, features)
    factors = []
    for kind in (LOOKUP, *DENSITIES):
        if own := under(kind, tables):
            inputs = graph.op("Gather", features, own.pop("columns"), axis=1)
            if kind == LOOKUP:
                factors.append(add_lookup(graph, name, LookupNetwork.from_tables(own), inputs))
            else:
                factors.append(DENSITIES[kind](**own).add_to(graph, inputs))
    if not factors:
        return add_lookup(graph, name, LookupNetwork.from_tables(tables), features)
    return graph.op("Sum", tables["log_prior"], *factors)
