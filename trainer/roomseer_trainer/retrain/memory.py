"""What retraining starts from each time: the HMMs as first trained, and the pools that it has learned.

Starting from those, no sample counts twice and losses do not add up from one retraining to the next. The HMMs
travel in the bundle. The pools stay on the workstation, in a file whose name each corrected HMM carries, so
that it is still found after an export has added or replaced other classes.
"""

import hashlib
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from roomseer_edge.audio.classes import OTHER
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.names import quoted
from roomseer_edge.samples.sample import SOUNDS
from roomseer_edge.tasks.sounds.generations import generations_of
from roomseer_export.fitted import FittedTask, nest, pack_arrays, under
from roomseer_export.tasks import banks, sounds
from roomseer_export.tasks.banks import FIRST_TRAINED, first_trained
from roomseer_export.tasks.sounds import Model
from roomseer_trainer.retrain.bank import Bank

MAX_EXEMPLARS = 200
"""Of one class."""
_POOLS, _FEATURES, _DIGEST = "pools-1", "features", "memory-digest"
_FIELDS = ("key", "label", "rival", "mean", "variance", "also_other")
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
    also_other: bool = False
    """It denies an alert, but its label is too new to lower the rival's score. So `other` learns it too."""

    @property
    def meaning(self) -> tuple[str, bool]:
        """What somebody said of it."""
        return self.label, self.also_other

    @property
    def mistake(self) -> tuple[str, str, bool]:
        """One correction mends all the pools that share it."""
        return self.label, self.rival, self.also_other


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
        originals = [(label, first_trained(tables)) for label, tables in models]
        spread, generations = float(task.tables.get("embedding/spread", 1.0)), generations_of(task.entry)
        original = Bank([model for model in originals if len(model[1]["start"])], spread, generations)
        is_retrained = any(under(FIRST_TRAINED, tables) for _, tables in models)
        memory = cls(task, Bank(models, spread, generations), original, [], is_lost=is_retrained)
        if folder and (path := folder / file_name(task)).exists():
            return replace(memory, exemplars=_read(path)[1], is_lost=False)
        if folder and is_retrained and not _digest_in(task):
            # Such a file is named after all the tables that the task had then, which an export changes.
            found = [pools for features, pools in _files(task, folder) if not features]
            best = max(found, key=lambda pools: (memory._learned_of(pools), -len(pools)), default=[])
            if memory._learned_of(best):
                return replace(memory, exemplars=best, is_lost=False)
        return memory

    @property
    def learned_centres(self) -> dict[str, Array]:
        """By class, the means of the state that retraining added."""
        return {
            label: tables["means"][-1][tables["counts"][-1] > 0]
            for label, tables in self.deployed.models
            if under(FIRST_TRAINED, tables)
        }

    def foreign_pools(self, folder: Path) -> int:
        """How many pools in the folder cannot serve this task, as they were learned on other features."""
        foreign = (
            pools for features, pools in _files(self.task, folder) if features != _features_of(self.task)
        )
        return len({each.key for pools in foreign if not self._learned_of(pools) for each in pools})

    def original_for(self, labels: Iterable[str]) -> Bank:
        """The first-trained bank, with the classes of sound that it is about to gain as a new generation."""
        if self.task.name != SOUNDS:
            return self.original
        return replace(
            self.original, generations=sounds.with_added(self.task.entry, sorted({*labels} - {OTHER}))
        )

    def task_with(self, adapted: Bank, exemplars: Sequence[Exemplar]) -> FittedTask:
        """`adapted` lists the original's models first, and in their order."""
        originals = [tables for _, tables in self.original.models]
        digest = np.frombuffer(hashlib.sha256(packed(self.task, exemplars)).digest()[:8], np.uint8)
        models: list[Model] = []
        for index, (label, tables) in enumerate(adapted.models):
            no_states = {name: table[:0] for name, table in tables.items()}
            original = originals[index] if index < len(originals) else no_states
            history = {} if tables is original else nest(FIRST_TRAINED, original) | {_DIGEST: digest}
            models.append((label, tables | history))
        labels = quoted(each.label for each in exemplars)
        card = f"{self.task.card.partition(_CARD_HEADING)[0].rstrip()}{_CARD_HEADING}{labels or 'none'}."
        if self.task.name == SOUNDS:
            added = {
                label: number for label, number in adapted.generations.items() if label in adapted.labels
            }
            embedding = under("embedding", self.task.tables)
            return sounds.assemble(self.task.entry.features, embedding, models, card, added)
        return banks.assemble(self.task.name, self.task.entry, dict(models), card)

    def _learned_of(self, pools: Sequence[Exemplar]) -> int:
        """How many of these pools the added states win, or 0 unless that is most of those meant for them."""
        centres = self.learned_centres
        means = [
            each.mean
            for each in pools
            if each.rival and each.label in centres and len(each.mean) == centres[each.label].shape[1]
        ]
        if not means:
            return 0
        before, after = (
            bank.log_likelihoods(np.array(means)).max(axis=1) for bank in (self.original, self.deployed)
        )
        won = int(np.sum(after > before + np.log(2)))
        return won if won > len(means) / 2 else 0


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
    """A task whose HMMs carry no name, as in the first release, goes by the hash of all its tables."""
    tables = b"".join(task.tables[name].tobytes() for name in sorted(task.tables))
    return f"{task.name}-{_digest_in(task) or hashlib.sha256(tables).hexdigest()[:16]}.npz"


def packed(task: FittedTask, exemplars: Sequence[Exemplar]) -> bytes:
    columns = {field: np.array([getattr(each, field) for each in exemplars]) for field in _FIELDS}
    return pack_arrays(nest(_POOLS, columns) | {_FEATURES: np.array(_features_of(task))})


def _digest_in(task: FittedTask) -> str | None:
    digests = (table for name, table in task.tables.items() if name.endswith(f"/{_DIGEST}"))
    return next((digest.tobytes().hex() for digest in digests), None)


def _features_of(task: FittedTask) -> str:
    return f"{task.entry.features}/{task.sound_embedding or ''}"


def _files(task: FittedTask, folder: Path) -> Iterator[tuple[str, list[Exemplar]]]:
    """All that are for a task of this name. A damaged one matters only to the bundle that names it."""
    for path in sorted(folder.glob(f"{task.name}-*.npz")):
        with suppress(InputError):
            yield _read(path)


def _read(path: Path) -> tuple[str, list[Exemplar]]:
    """The features, and the pools. The first release stored neither the features nor `also_other`."""
    try:
        with path.open("rb") as file:
            tables = dict(np.load(file, allow_pickle=False))
        columns = under(_POOLS, tables)
        columns.setdefault("also_other", np.zeros(len(columns["key"]), bool))
        rows = zip(*(columns[field] for field in _FIELDS), strict=True)
        return str(tables.get(_FEATURES, "")), [
            Exemplar(str(key), str(label), str(rival), mean, variance, bool(also_other))
            for key, label, rival, mean, variance, also_other in rows
        ]
    except (OSError, EOFError, LookupError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(path, "is damaged, or from a newer roomseer", "Restore it, or delete it") from error
