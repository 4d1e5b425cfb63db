"""`expressions` is a chain of parts, each a classifier over some of the classes.

Training makes one part. Merging puts it in front of the base's: the first part scores its own classes,
and each later one adds those that are still missing, by their odds against the classes that it shares.
If a trained class looks to the base like one of its own (`smiling` and `smile`), the two would split those
faces. That base part then yields: it only divides what the parts before it leave to the shared classes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.expressions.features import FEATURE_COUNT, FEATURES, UNIT_COUNT
from roomseer_edge.tasks.expressions.reader import CLASSIFIER, NEUTRAL, TASK, TYPICAL_PREFIX, typical_features
from roomseer_export.fitted import FittedTask, Tables, nest, under
from roomseer_export.graphs.builder import ExportedGraph, GraphBuilder
from roomseer_export.graphs.classifier import add_classifier


@dataclass(frozen=True)
class Part:
    """One classifier in the chain, over some of the classes.

    Its network reads some `columns` of [motion units, other features @ weights + biases].
    """

    labels: list[str]
    weights: Array
    biases: Array
    columns: Array
    network: Tables
    card: str
    yields: bool = False

    def to_tables(self) -> Tables:
        names = ("labels", "weights", "biases", "columns", "card", "yields")
        return {name: np.asarray(getattr(self, name)) for name in names} | nest("network", self.network)

    @classmethod
    def from_tables(cls, tables: Tables) -> "Part":
        arrays = tables["weights"], tables["biases"], tables["columns"]
        return cls(
            tables["labels"].tolist(),
            *arrays,
            under("network", tables),
            str(tables["card"]),
            bool(tables["yields"]),
        )


def assemble(parts: Sequence[Part], typical: Mapping[str, Array]) -> FittedTask:
    """`typical` holds the mean features of some or all of the classes."""
    labels = list(dict.fromkeys(label for part in parts for label in part.labels))
    tables = {TYPICAL_PREFIX + label: features for label, features in typical.items()}
    for number, part in enumerate(parts):
        tables |= nest(f"parts/{number}", part.to_tables())
    entry = TaskEntry(labels=labels, features=FEATURES, settings={"parts": len(parts)})
    return FittedTask(TASK, entry, tables, "\n\n".join(part.card for part in parts))


def graphs(task: FittedTask) -> dict[str, ExportedGraph]:
    """`features` (faces, FEATURE_COUNT) -> `probabilities` (faces, classes)."""
    graph = GraphBuilder(TASK)
    features = graph.input("features", np.float32, ["faces", FEATURE_COUNT])
    first, *others = parts_of(task)
    labels, scores = first.labels, _add_part(graph, "part0", first, features)
    for number, part in enumerate(others, 1):
        own_scores = _add_part(graph, f"part{number}", part, features)
        shared = [label for label in part.labels if label in labels]
        added = [label for label in part.labels if label not in labels]
        shared_before, shared_here = (
            graph.op("ReduceLogSumExp", _select(graph, values, names, shared), axes=[1])
            for values, names in ((scores, labels), (own_scores, part.labels))
        )
        if part.yields:
            whole = graph.op("ReduceLogSumExp", own_scores, axes=[1])
            is_shared = np.isin(labels, shared).astype(np.float32)
            scores = graph.op("Add", scores, graph.op("Mul", graph.op("Sub", shared_here, whole), is_shared))
            shared_here = whole
        log_odds = graph.op("Sub", _select(graph, own_scores, part.labels, added), shared_here)
        scores = graph.op("Concat", scores, graph.op("Add", log_odds, shared_before), axis=1)
        labels = labels + added
    graph.output("probabilities", graph.op("Softmax", scores), np.float32, ["faces", len(labels)])

    example = np.zeros((2, FEATURE_COUNT), np.float32)
    example[1, :UNIT_COUNT:2] = np.nan
    return {CLASSIFIER: graph.finish(features=example)}


def merge(base: FittedTask, trained: FittedTask) -> FittedTask:
    first, *waiting = parts_of(trained) + parts_of(base)
    chain, known = [first], set(first.labels)
    while waiting := [part for part in waiting if not known.issuperset(part.labels)]:
        link = next((part for part in waiting if known.intersection(part.labels)), None)
        if link is None:
            cause = f"the trained classes include none of the base's ({', '.join(base.entry.labels)})"
            anchor = NEUTRAL if NEUTRAL in base.entry.labels else base.entry.labels[0]
            raise InputError(
                TASK, cause, f"Add `{anchor}` examples and train again, or export with --replace"
            )
        chain.append(replace(link, yields=link.yields or _claims_a_trained_class(link, trained, known)))
        known.update(link.labels)
    return assemble(chain, typical_features(base.tables) | typical_features(trained.tables))


def _claims_a_trained_class(part: Part, trained: FittedTask, known: set[str]) -> bool:
    """Whether the part takes the typical face of a class that is new to it for a class that it would add."""
    faces = [face for label, face in typical_features(trained.tables).items() if label not in part.labels]
    if not faces:
        return False
    classifier = graphs(assemble([part], {}))[CLASSIFIER].loaded()
    answers = classifier(features=np.array(faces, np.float32))[0].argmax(axis=1)
    return any(part.labels[answer] not in known for answer in answers)


def parts_of(task: FittedTask) -> list[Part]:
    """The chain, first part first."""
    if task.entry.features != FEATURES:
        cause = f"was fitted on features {task.entry.features}, and this roomseer computes {FEATURES}"
        raise InputError(TASK, cause, "Train it with this release, and export with --replace")
    numbers = range(task.entry.settings["parts"])
    return [Part.from_tables(under(f"parts/{number}", task.tables)) for number in numbers]


def _add_part(graph: GraphBuilder, name: str, part: Part, features: str) -> str:
    units, others = graph.op_with_outputs(2, "Split", features, [UNIT_COUNT, len(part.weights)], axis=1)
    discriminants = graph.op("Gemm", others, part.weights, part.biases)
    inputs = graph.op("Gather", graph.op("Concat", units, discriminants, axis=1), part.columns, axis=1)
    return add_classifier(graph, name, part.network, inputs)


def _select(graph: GraphBuilder, scores: str, labels: list[str], wanted: list[str]) -> str:
    return graph.op("Gather", scores, [labels.index(label) for label in wanted], axis=1)
