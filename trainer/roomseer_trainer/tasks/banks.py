"""Fit one HMM for each class, from labelled runs of observations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.arrays import Array
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.banks import assemble
from roomseer_trainer.learn.hmm import warn_of_unconverged
from roomseer_trainer.learn.hmm_selection import Fit, fit_best_hmm
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.report import HeldOut, Report
from roomseer_trainer.tasks import TrainOptions


@dataclass(frozen=True)
class Run:
    """A labelled sequence of consecutive observations, from one group of recordings."""

    label: str
    group: str
    observations: Array


def cut_into_runs(label: str, group: str, observations: Array, length: int) -> list[Run]:
    """Overlapping runs, since the device's window opens anywhere."""
    starts = range(0, max(len(observations) - length, 0) + 1, max(length // 3, 1))
    return [Run(label, group, observations[start : start + length]) for start in starts if len(observations)]


def fit_task(
    name: str, entry: TaskEntry, runs: Sequence[Run], fit: Fit, options: TrainOptions, card: str
) -> FittedTask:
    """Validation chooses each class's number of states, and the card ends with those."""
    labels = sorted({run.label for run in runs})
    by_label = [[run for run in runs if run.label == label] for label in labels]
    calls = [(fit, [run.observations for run in own], [run.group for run in own]) for own in by_label]
    hmms = dict(zip(labels, in_parallel(fit_best_hmm, calls, "Fitting HMMs"), strict=True))
    warn_of_unconverged(label for label, hmm in hmms.items() if not hmm.converged)
    states = {label: len(hmm.start) for label, hmm in hmms.items()}
    listed = ", ".join(f"`{label}` {count}" for label, count in states.items())
    card = f"{card.strip()} States, by cross-validation where a class has several recordings: {listed}."
    if options.on_report:
        options.on_report(report_on(runs, fit, states, card))
    return assemble(name, entry, {label: hmm.tables() for label, hmm in hmms.items()}, card)


def report_on(runs: Sequence[Run], fit: Fit, states: Mapping[str, int], card: str) -> Report:
    """Refit without a third of each class's groups, and score those."""
    groups = {label: sorted({run.group for run in runs if run.label == label}) for label in states}
    held_groups = {group for own in groups.values() for group in own[1::3]}
    kept = {
        label: [run.observations for run in runs if run.label == label and run.group not in held_groups]
        for label in states
    }
    held = [run for run in runs if run.group in held_groups]
    if len({run.label for run in held}) < 2 or not all(kept.values()):
        return Report(
            notes=[card, "There are too few classes or recordings to hold some out. Use `roomseer evaluate`."]
        )
    refitted = in_parallel(fit, [(kept[label], states[label]) for label in states], "Validating")
    scores = [hmm.log_likelihoods([run.observations for run in held]) for hmm in refitted]
    method = "Scored on a third of each class's recordings, by HMMs fitted without them."
    truths, sources = [run.label for run in held], [run.group for run in held]
    return Report(notes=[card], held_out=HeldOut(list(states), truths, np.transpose(scores), method, sources))
