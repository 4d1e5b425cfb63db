"""Test a bank of HMMs on readings that are drawn from the old one, and on what retraining taught it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.names import quoted
from roomseer_edge.samples.pooler import poolable_tasks
from roomseer_edge.samples.sample import feature_space
from roomseer_edge.tasks.banks import SEQUENCE_TICKS
from roomseer_edge.tasks.sounds.generations import generations_of, model_scores
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.banks import is_same_training
from roomseer_trainer.comparison.change import Change
from roomseer_trainer.comparison.part import CACHED_RESULTS, Part
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.retrain.memory import Memory

DRAWS = 500
MAX_FORGOTTEN = 0.25
"""Of a class's lessons. Each retraining fits them all anew, and so moves some."""


@dataclass(frozen=True)
class Scored:
    """Readings that last, and what a bank makes of each."""

    readings: Array
    scores: dict[str, Array]
    """By class."""
    log_likelihoods: Array
    """As in `Heard`."""

    def share_named(self, label: str) -> float:
        return float(np.mean(self.scores[label] > 0.5))


def is_comparable(old: Bundle, new: Bundle, task: str) -> bool:
    """Whether both have a bank for the task, and a reading means the same to both, as do those below it."""
    if not all(poolable_tasks(bundle, [task]) for bundle in (old, new)):
        return False
    read = old.task(task).inputs.keys() & old.manifest.tasks.keys() & new.manifest.tasks.keys()
    return all(feature_space(old, each) == feature_space(new, each) for each in (task, *read))


def memory_of(bundle: Bundle, task: str) -> Memory:
    return Memory.of(FittedTask.from_bundle(bundle, task))


def draws(bank: Bank) -> dict[str, Array]:
    """By class, and always the same."""
    return {label: bank.draw(label, DRAWS, np.random.default_rng(0)) for label in bank.labels}


def scored(bundle: Bundle, task: str, readings: Array) -> Scored:
    """By the device's graph."""
    entry = bundle.task(task)
    classes, generations = np.array(entry.settings.get("models", entry.labels)), generations_of(entry)
    sequences = np.repeat(readings[:, None], SEQUENCE_TICKS, axis=1).astype(np.float32)
    log_likelihoods, _ = bundle.graph(f"{task}/bank")(sequences=sequences)
    by_model = model_scores(log_likelihoods, classes.tolist(), generations)
    best = log_likelihoods[:, ~np.isin(classes, list(generations))].max(axis=1)
    scores = {label: by_model[:, classes == label].sum(axis=1) for label in entry.labels}
    return Scored(readings, scores, best)


def scored_draws(bundle: Bundle, source: Bundle, task: str) -> dict[str, Scored]:
    """By class, what the bundle makes of the source's draws."""
    return _scored_draws(Part.of(bundle, task), Part.of(source, task))


@lru_cache(CACHED_RESULTS)
def _scored_draws(part: Part, source: Part) -> dict[str, Scored]:
    drawn = draws(memory_of(source.bundle, source.task).original)
    return {label: scored(part.bundle, part.task, readings) for label, readings in drawn.items()}


def recognition(old: Bundle, new: Bundle, task: str) -> dict[str, tuple[float, float]]:
    """For each class of both, the share of its draws that the old and the new bank give to it."""
    before, after = scored_draws(old, old, task), scored_draws(new, old, task)
    labels = [label for label in before if label in new.task(task).labels]
    return {label: (before[label].share_named(label), after[label].share_named(label)) for label in labels}


def replaced(old: Bundle, new: Bundle, task: str) -> list[str]:
    """The classes that have lost a first-trained model to another."""
    after = memory_of(new, task).original
    return [
        label
        for label, tables in memory_of(old, task).original.models
        if label in after.labels and not any(is_same_training(tables, other) for _, other in after.models)
    ]


def lesson_changes(old: Bundle, new: Bundle, task: str) -> Iterator[Change]:
    """A lesson is the Gaussians that retraining added to a class. It is kept if their centres are."""
    for verb, having, lacking in (("gains", new, old), ("loses", old, new)):
        if poolable_tasks(having, [task]) and (labels := _lessons_beyond(having, lacking, task)):
            yield Change(f"`{task}` {verb} what retraining taught it of {quoted(labels)}", having is old)


def _lessons_beyond(having: Bundle, lacking: Bundle, task: str) -> list[str]:
    centres = memory_of(having, task).learned_centres
    if not is_comparable(having, lacking, task):
        return list(centres)

    def share(bundle: Bundle, label: str) -> float:
        return scored(bundle, task, centres[label]).share_named(label)

    shared = centres.keys() & {*lacking.task(task).labels}
    held = {label for label in shared if share(having, label) - share(lacking, label) <= MAX_FORGOTTEN}
    return list(centres.keys() - (held & memory_of(lacking, task).learned_centres.keys()))
