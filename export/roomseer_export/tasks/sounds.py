"""`sounds`: an embedding under `embedding/`, and HMMs under `bank/<index>/`, each standing for one class."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from roomseer_edge.audio.classes import OTHER, SILENCE
from roomseer_edge.audio.extractors import NETWORKS_OF_FEATURES
from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.bundle.reader import RELEASED_STARTER_PATHS, Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.sounds.generations import GENERATIONS, Generations, generations_of
from roomseer_export.fitted import FittedTask, Tables, nest, under
from roomseer_export.graphs.builder import ExportedGraph
from roomseer_export.graphs.embedding import embedding_graph
from roomseer_export.graphs.hmm_bank import hmm_bank_graph
from roomseer_export.tasks.banks import FIRST_TRAINED, is_same_training

Model = tuple[str, Tables]
"""A class, and the tables of an HMM for it."""


def assemble(
    features: str,
    embedding: Mapping[str, Array],
    models: Sequence[Model],
    card: str,
    generations: Generations | None = None,
) -> FittedTask:
    """`features` names the extractor that the embedding reads."""
    fingerprint = hashlib.sha256(b"".join(embedding[name].tobytes() for name in sorted(embedding)))
    if NETWORKS_OF_FEATURES[features]:  # their name holds the network's hash
        fingerprint.update(features.encode())
    classes = [label for label, _ in models]
    settings: dict[str, object] = {"models": classes, "embedding": fingerprint.hexdigest()[:16]}
    if generations:
        settings[GENERATIONS] = dict(generations)
    tables = nest("embedding", embedding)
    for index, (_, model) in enumerate(models):
        tables |= nest(f"bank/{index}", model)
    entry = TaskEntry(labels=sorted({*classes, SILENCE}), features=features, settings=settings)
    return FittedTask("sounds", entry, tables, card)


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    return {
        "embedding": embedding_graph(under("embedding", task.tables)),
        "bank": hmm_bank_graph([model for _, model in models(task)]),
    }


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    if base.sound_embedding != trained.sound_embedding:
        remedy = "Train with --base set to the same bundle, or export with --replace"
        raise InputError("sounds", "was trained on another embedding than the base's", remedy)
    present = models(base)
    fresh = [
        (label, model)
        for label, model in models(trained)
        if not any(label == owner and is_same_training(tables, model) for owner, tables in present)
    ]
    if not fresh:  # the base has them all from an earlier export, with whatever they have learned since
        return base
    if not (kept := kept_models(base, [label for label, _ in fresh])):
        return trained
    card = f"{trained.card}\n\nThe remaining classes come from the base:\n\n{base.card}"
    embedding, generations = under("embedding", base.tables), with_added(base.entry, trained.entry.labels)
    return assemble(base.entry.features, embedding, kept + fresh, card, generations)


def with_added(base: TaskEntry, classes: Iterable[str]) -> Generations:
    """The base's generations, and one more for those of the classes that it lacks."""
    generations = generations_of(base)
    newest = max(generations.values(), default=0) + 1
    return {**generations, **{label: newest for label in classes if label not in base.labels}}


def with_released_additions(task: FittedTask) -> FittedTask:
    """roomseer 0.1.0 added classes to its starter without a generation, and they may have silenced an alarm.

    Those that its retraining added are left, since they may be meant to silence a false alert.
    """
    starter = Bundle.read(RELEASED_STARTER_PATHS[0]).task("sounds")
    is_on_it = task.sound_embedding == starter.settings["embedding"] and {*starter.labels} <= {
        *task.entry.labels
    }
    if generations_of(task.entry) or not is_on_it:
        return task
    added = with_added(starter, [label for label, tables in models(task) if not under(FIRST_TRAINED, tables)])
    return assemble(task.entry.features, under("embedding", task.tables), models(task), task.card, added)


def kept_models(base: FittedTask, trained_classes: Sequence[str]) -> list[Model]:
    """New examples of `other` add to it: forgetting its everyday sounds would raise false alerts."""
    replaced = set(trained_classes) - {OTHER}
    return [model for model in models(base) if model[0] not in replaced]


def models(task: FittedTask) -> list[Model]:
    return [
        (label, under(f"bank/{index}", task.tables))
        for index, label in enumerate(task.entry.settings["models"])
    ]
