"""`presence` has no parameters: its entry names the classes that upper layers read."""

from roomseer_export.fitted import FittedTask
from roomseer_export.graphs.builder import ExportedGraph


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    return {}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    return trained
