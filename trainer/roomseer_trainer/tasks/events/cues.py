"""Find the cue of each modality that best tells an event from the rest of its recordings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.tasks.events.cues import Cue, CueReader
from roomseer_edge.tasks.presence.classifier import NOBODY, SEVERAL
from roomseer_export.fitted import Tables, nest
from roomseer_trainer.tasks.events.media import cross_fit_media_hmms
from roomseer_trainer.tasks.scenes import Scene

BLOCK_TICKS = 2 * TICKS_PER_S
AVERAGED_TICKS = (1, 5, 12)
SURE_ENOUGH = 0.9
"""A lower task's class that separates this well is preferred to an HMM fitted on a few examples."""
GOOD_ENOUGH_SHARE = 0.95


@dataclass(frozen=True)
class Candidate:
    """A cue that might signal an event, and how well it does."""

    cue: Cue
    values: list[Array]
    """For each scene, the cue at each tick."""
    separation: float
    """The F1 score of calling it an event whenever the cue reaches `threshold`."""
    threshold: float
    tables: Tables = field(default_factory=dict)
    converged: bool = True
    """Whether the fits of the cue's own HMMs did, if it has any."""


def best_cues(
    label: str, scenes: Sequence[Scene], sound_classes: Sequence[str], seed: int
) -> list[Candidate]:
    """One for each modality that the event's examples have, the more telling first."""
    found = []
    if _has_examples(label, "sounds", scenes):
        if label in sound_classes:
            scores = [Cue(task="sounds", kind="score", label=label, ticks=ticks) for ticks in AVERAGED_TICKS]
            found.append(_best(_named(scores, label, scenes)))
        else:
            found += _own_hmm(Cue(task="sounds", kind="own_hmm", label=label), scenes, seed)
    if _has_examples(label, "presence", scenes):
        changes = [
            Cue(task="presence", kind=kind, label=name)
            for name in (NOBODY, SEVERAL)
            for kind in ("rise", "fall")
        ]
        visual = _named(changes, label, scenes)
        if _best(visual).separation < SURE_ENOUGH:
            for kind in ("own_hmm", "look_hmm"):
                visual += _own_hmm(Cue(task="presence", kind=kind, label=label), scenes, seed)
        found.append(_best(visual))
    return sorted(found, key=lambda candidate: -candidate.separation)


def _best(candidates: Iterable[Candidate]) -> Candidate:
    return max(candidates, key=lambda candidate: candidate.separation)


def _has_examples(label: str, task: str, scenes: Sequence[Scene]) -> bool:
    moments = (
        moment for scene in scenes for span in scene.spans_of(label) for moment in scene.moments[span.reach]
    )
    return any(moment.reading(task) for moment in moments)


def _named(cues: Sequence[Cue], label: str, scenes: Sequence[Scene]) -> list[Candidate]:
    by_scene = [scene.read_each([CueReader(cue) for cue in cues]) for scene in scenes]
    return [
        Candidate(cue, values, *_separation(label, scenes, values))
        for cue, *values in zip(cues, *by_scene, strict=True)
    ]


def _own_hmm(cue: Cue, scenes: Sequence[Scene], seed: int) -> list[Candidate]:
    fitted = cross_fit_media_hmms(cue, scenes, seed)
    if fitted is None:
        return []
    tables, values, converged = fitted
    return [
        Candidate(cue, values, *_separation(cue.label, scenes, values), nest(cue.task, tables), converged)
    ]


def _separation(label: str, scenes: Sequence[Scene], values: Sequence[Array]) -> tuple[float, float]:
    """Compare the cue's peak in each example with its peak in each block of other time."""
    examples, others = [], []
    for scene, cue in zip(scenes, values, strict=True):
        examples += [np.fmax.reduce(cue[span.reach]) for span in scene.spans_of(label)]
        elsewhere = np.where(scene.ticks_without(label), cue, np.nan)
        others += list(np.fmax.reduceat(elsewhere, np.arange(0, len(cue), BLOCK_TICKS)))
    thresholds = np.linspace(0.05, 0.95, 19)
    hits, false_alarms = (
        (np.array(peaks)[:, None] >= thresholds).sum(axis=0) for peaks in (examples, others)
    )
    f1 = 2 * hits / (hits + false_alarms + np.isfinite(examples).sum())
    # The middle of the thresholds that do about as well is safer than the luckiest one.
    return float(f1.max()), float(np.median(thresholds[f1 >= GOOD_ENOUGH_SHARE * f1.max()]))
