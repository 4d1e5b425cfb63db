"""Tasks that are one HMM for each class, with its tables under `<class>/`."""

from collections.abc import Mapping

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.errors import InputError
from roomseer_export.fitted import FittedTask, Tables, nest, under
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.graphs.hmm_bank import hmm_bank_graph


def assemble(name: str, entry: TaskEntry, models: Mapping[str, Tables], card: str) -> FittedTask:
    tables = {key: table for label, model in models.items() for key, table in nest(label, model).items()}
    return FittedTask(name, entry.model_copy(update={"labels": sorted(models)}), tables, card)


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    return {"bank": hmm_bank_graph(list(models(task).values()))}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    if {*base.entry.labels} <= {*trained.entry.labels}:
        return trained
    if (base.entry.features, base.entry.settings) != (trained.entry.features, trained.entry.settings):
        remedy = "Train with the base's --model, or export with --replace"
        raise InputError(base.name, "cannot join classes of another kind of model", remedy)
    card = f"{trained.card}\n\nThe remaining classes come from the base:\n\n{base.card}"
    return assemble(base.name, base.entry, models(base) | models(trained), card)


def models(task: FittedTask) -> dict[str, Tables]:
    return {label: under(label, task.tables) for label in task.entry.labels}
