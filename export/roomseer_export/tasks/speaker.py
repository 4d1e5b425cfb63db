"""`speaker` is one HMM."""

from roomseer_export.fitted import FittedTask
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.graphs.hmm_bank import hmm_bank_graph


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    return {"hmm": hmm_bank_graph([task.tables])}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    """Training needs both classes, so nothing of the base is left."""
    return trained
