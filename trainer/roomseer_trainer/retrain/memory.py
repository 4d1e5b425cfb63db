"""What a bundle remembers of retraining: its HMMs as they were first trained, and the pools that it learned.

Each retraining starts from those two again. So nothing counts twice, and losses cannot creep up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.samples.sample import SOUNDS
from roomseer_export.fitted import FittedTask, Tables, nest, under
from roomseer_export.tasks import banks, sounds
from roomseer_export.tasks.sounds import Model
from roomseer_trainer.retrain.bank import Bank

MAX_EXEMPLARS = 200
"""Of one class."""
_FORMAT = "retrained-1"
_HMM_TABLES = ("start", "transitions", "counts", "means", "variances")
_CARD_HEADING = "\n\nRetrained on pooled statistics from the site's devices: "


@dataclass(frozen=True)
class Exemplar:
    """A labelled pool."""

    key: str
    """Tells pools apart, and says nothing of their room or time."""
    label: str
    rival: str
    """The class that it was mistaken for. Empty if it was not, and must only stay as it is."""
    mean: Array
    variance: Array


@dataclass(frozen=True)
class Memory:
    task: FittedTask
    deployed: Bank
    original: Bank
    exemplars: list[Exemplar]

    @classmethod
    def of(cls, task: FittedTask) -> "Memory":
        models = sounds.models(task) if task.name == SOUNDS else list(banks.models(task).items())
        originals = [(label, _original(tables)) for label, tables in models]
        exemplars = [each for label, tables in models for each in _exemplars(label, under(_FORMAT, tables))]
        return cls(task, Bank(models), Bank([model for model in originals if model[1]]), exemplars)

    def task_with(self, adapted: Bank, exemplars: Sequence[Exemplar]) -> FittedTask:
        """`adapted` lists the original's models first, and in their order."""
        models: list[Model] = []
        for index, (label, tables) in enumerate(adapted.models):
            own = [each for each in exemplars if each.label == label]
            if own and label not in dict(models):
                original = self.original.models[index][1] if index < len(self.original.models) else {}
                tables = tables | nest(_FORMAT, _tables(own) | nest("original", original))
            models.append((label, tables))
        labels = ", ".join(f"`{label}`" for label in sorted({each.label for each in exemplars}))
        card = f"{self.task.card.partition(_CARD_HEADING)[0].rstrip()}{_CARD_HEADING}{labels or 'none'}."
        if self.task.name == SOUNDS:
            return sounds.assemble(under("embedding", self.task.tables), models, card)
        return banks.assemble(self.task.name, self.task.entry, dict(models), card)


def within_capacity(exemplars: Sequence[Exemplar]) -> list[Exemplar]:
    """Of a class that has too many, those that differ most: an old sound is not crowded out by a new one."""
    kept = []
    for label in sorted({each.label for each in exemplars}):
        own = sorted((each for each in exemplars if each.label == label), key=lambda each: each.key)
        chosen = _farthest_apart(np.array([each.mean for each in own])) if len(own) > MAX_EXEMPLARS else None
        kept += own if chosen is None else [own[index] for index in sorted(chosen)]
    return kept


def _farthest_apart(points: Array) -> set[int]:
    chosen, latest, distances = {0}, 0, np.full(len(points), np.inf)
    for _ in range(MAX_EXEMPLARS - 1):
        distances = np.minimum(distances, ((points - points[latest]) ** 2).sum(axis=1))
        chosen.add(latest := int(distances.argmax()))
    return chosen


def _original(tables: Tables) -> Tables:
    """Empty for a class that retraining added."""
    remembered = under(_FORMAT, tables)
    return under("original", remembered) if remembered else {name: tables[name] for name in _HMM_TABLES}


def _tables(exemplars: Sequence[Exemplar]) -> Tables:
    fields = ("key", "rival", "mean", "variance")
    return {field: np.array([getattr(each, field) for each in exemplars]) for field in fields}


def _exemplars(label: str, tables: Tables) -> list[Exemplar]:
    columns = [tables[field] for field in ("key", "rival", "mean", "variance") if tables]
    return [
        Exemplar(str(key), label, str(rival), mean, variance)
        for key, rival, mean, variance in zip(*columns, strict=True)
    ]
