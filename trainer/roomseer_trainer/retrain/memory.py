"""What retraining starts from each time: the HMMs as first trained, and the pools that it has learned.

Starting from those, no sample counts twice and losses do not add up from one retraining to the next. The HMMs
travel in the bundle. The pools stay on the workstation, in a file named after the hash of the task's tables.
"""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.samples.sample import SOUNDS
from roomseer_export.fitted import FittedTask, Tables, nest, pack_arrays, under
from roomseer_export.tasks import banks, sounds
from roomseer_export.tasks.sounds import Model
from roomseer_trainer.retrain.bank import Bank

MAX_EXEMPLARS = 200
"""Of one class."""
_ORIGINAL, _POOLS = "first-trained-1", "pools-1"
_FIELDS = ("key", "label", "rival", "mean", "variance")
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
    """A task's history: its HMMs as deployed and as first trained, and the pools that it has learned."""

    task: FittedTask
    deployed: Bank
    original: Bank
    exemplars: list[Exemplar]
    is_lost: bool
    """The task was retrained, but its pools are not here."""

    @classmethod
    def of(cls, task: FittedTask, folder: Path | None = None) -> "Memory":
        models = sounds.models(task) if task.name == SOUNDS else list(banks.models(task).items())
        originals = [(label, _original(tables)) for label, tables in models]
        spread = float(task.tables.get("embedding/spread", 1.0))
        original = Bank([(label, tables) for label, tables in originals if len(tables["start"])], spread)
        if folder and (path := folder / file_name(task)).exists():
            return cls(task, Bank(models), original, _read(path), is_lost=False)
        return cls(task, Bank(models), original, [], any(under(_ORIGINAL, tables) for _, tables in models))

    @property
    def learned_centres(self) -> dict[str, Array]:
        """By class, the means of the state that retraining added."""
        return {
            label: tables["means"][-1][tables["counts"][-1] > 0]
            for label, tables in self.deployed.models
            if under(_ORIGINAL, tables)
        }

    def task_with(self, adapted: Bank, exemplars: Sequence[Exemplar]) -> FittedTask:
        """`adapted` lists the original's models first, and in their order."""
        originals = [tables for _, tables in self.original.models]
        models: list[Model] = []
        for index, (label, tables) in enumerate(adapted.models):
            no_states = {name: table[:0] for name, table in tables.items()}
            original = originals[index] if index < len(originals) else no_states
            models.append((label, tables if tables is original else tables | nest(_ORIGINAL, original)))
        labels = ", ".join(f"`{label}`" for label in sorted({each.label for each in exemplars}))
        card = f"{self.task.card.partition(_CARD_HEADING)[0].rstrip()}{_CARD_HEADING}{labels or 'none'}."
        if self.task.name == SOUNDS:
            return sounds.assemble(
                self.task.entry.features, under("embedding", self.task.tables), models, card
            )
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


def file_name(task: FittedTask) -> str:
    digest = hashlib.sha256(b"".join(task.tables[name].tobytes() for name in sorted(task.tables)))
    return f"{task.name}-{digest.hexdigest()[:16]}.npz"


def packed(exemplars: Sequence[Exemplar]) -> bytes:
    columns = {field: np.array([getattr(each, field) for each in exemplars]) for field in _FIELDS}
    return pack_arrays(nest(_POOLS, columns))


def _read(path: Path) -> list[Exemplar]:
    try:
        with path.open("rb") as file:
            columns = under(_POOLS, np.load(file, allow_pickle=False))
        rows = zip(*(columns[field] for field in _FIELDS), strict=True)
        return [Exemplar(str(key), str(label), str(rival), *pool) for key, label, rival, *pool in rows]
    except (OSError, EOFError, LookupError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(path, "is damaged, or from a newer roomseer", "Restore it, or delete it") from error


def _original(tables: Tables) -> Tables:
    """It has no states if retraining added the class."""
    return under(_ORIGINAL, tables) or {name: tables[name] for name in _HMM_TABLES}
