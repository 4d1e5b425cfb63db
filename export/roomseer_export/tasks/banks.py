"""Tasks that are one HMM for each class, with its tables under `<class>/`."""

from collections.abc import Mapping

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.errors import InputError
from roomseer_export.fitted import FittedTask, Tables, nest, under
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.graphs.hmm_bank import hmm_bank_graph

FIRST_TRAINED = "first-trained-1"
"""Under this name, an HMM that retraining has changed keeps the tables that it had before."""
_HMM_TABLES = ("start", "transitions", "counts", "means", "variances")


def assemble(name: str, entry: TaskEntry, models: Mapping[str, Tables], card: str) -> FittedTask:
    tables = {key: table for label, model in models.items() for key, table in nest(label, model).items()}
    return FittedTask(name, entry.model_copy(update={"labels": sorted(models)}), tables, card)


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    return {"bank": hmm_bank_graph(list(models(task).values()))}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    """A class that the base has from this very training stays, with whatever it has learned since."""
    present = models(base)
    is_same_kind = (base.entry.features, base.entry.settings) == (
        trained.entry.features,
        trained.entry.settings,
    )
    fresh = {
        label: model
        for label, model in models(trained).items()
        if not (is_same_kind and label in present and is_same_training(present[label], model))
    }
    if present.keys() <= fresh.keys():
        return trained
    if not fresh:
        return base
    if not is_same_kind:
        remedy = "Train with the base's --model, or export with --replace"
        raise InputError(base.name, "cannot join classes of another kind of model", remedy)
    card = f"{trained.card}\n\nThe remaining classes come from the base:\n\n{base.card}"
    return assemble(base.name, base.entry, present | fresh, card)


def first_trained(tables: Tables) -> Tables:
    """Of an HMM. It has no states if retraining added the class."""
    return under(FIRST_TRAINED, tables) or {name: tables[name] for name in _HMM_TABLES}


def is_same_training(present: Tables, trained: Tables) -> bool:
    """Whether a model is the trained one, or was before it was retrained."""
    first = under(FIRST_TRAINED, present) or present
    return all(name in trained and np.array_equal(table, trained[name]) for name, table in first.items())


def models(task: FittedTask) -> dict[str, Tables]:
    return {label: under(label, task.tables) for label in task.entry.labels}
