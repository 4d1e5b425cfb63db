"""`faces`: the cascade's graph, and that of any pixel network behind it."""

from collections.abc import Mapping

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.faces.cascade import GRAPH, PIXEL_GRAPH
from roomseer_edge.tasks.faces.patterns import SITES_PYX, pattern_planes
from roomseer_edge.tasks.faces.pixels import SIDE
from roomseer_export.fitted import FittedTask, under
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.graphs.cascade import cascade_graph
from roomseer_export.graphs.classifier import classifier_graph

MEAN_FACE = "mean_face"
"""The table that holds the average of the training faces: a self-test input that reaches the last stage."""
PIXEL_NETWORK = "pixel_network"


def face_graph(tables: Mapping[str, Array]) -> ExportedGraph:
    return cascade_graph(tables, SITES_PYX, pattern_planes(tables[MEAN_FACE]))


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    exported = {GRAPH: face_graph(task.tables)}
    if network := under(PIXEL_NETWORK, task.tables):
        exported[PIXEL_GRAPH] = classifier_graph(network, SIDE**2)
    return exported


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    """Training always fits both classes, so nothing of the base stays."""
    return trained
