"""`faces`: the cascade's graph."""

from collections.abc import Mapping

from roomseer_edge.arrays import Array
from roomseer_edge.faces.cascade import GRAPH
from roomseer_edge.faces.patterns import SITES_PYX, pattern_planes
from roomseer_export.fitted import FittedTask
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.graphs.cascade import cascade_graph

MEAN_FACE = "mean_face"
"""The table that holds the average of the training faces: a self-test input that reaches the last stage."""


def face_graph(tables: Mapping[str, Array]) -> ExportedGraph:
    return cascade_graph(tables, SITES_PYX, pattern_planes(tables[MEAN_FACE]))


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    return {GRAPH: face_graph(task.tables)}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    """Training always fits both classes, so nothing of the base stays."""
    return trained
