"""`lights` is one classifier."""

from roomseer_export.fitted import FittedTask
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.graphs.classifier import classifier_graph


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    return {"classifier": classifier_graph(task.tables, 1)}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    return trained
