"""How each task's tables become graphs, and how a retrained task joins a base."""

import importlib
from typing import Protocol, cast

from roomseer_export.fitted import FittedTask
from roomseer_export.graphs.builder import ExportedGraph


class TaskExporter(Protocol):
    """What each task's export module provides."""

    def graphs(self, task: FittedTask) -> dict[str, ExportedGraph]:
        """The task's graphs, by their name within the task's folder of the bundle."""

    def merge(self, base: FittedTask, trained: FittedTask) -> FittedTask:
        """Trained classes replace or join the base's, and the others stay."""


def exporter_for(task: str) -> TaskExporter:
    return cast(TaskExporter, importlib.import_module(f"{__name__}.{task}"))
