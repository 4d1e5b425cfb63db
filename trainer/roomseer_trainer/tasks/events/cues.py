"""Find the cue of each modality that best tells an event from the rest of its recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.bundle.graph import Graph
from roomseer_edge.events.cues import Cue, CueReader
from roomseer_edge.presence.occupancy import NOBODY, SEVERAL
from roomseer_edge.senses import TICKS_PER_S
from roomseer_export.fitted import Tables, nest
from roomseer_export.tasks.events import own_bank_graph
from roomseer_trainer.learn.hmm import fit_gaussian_hmm
from roomseer_trainer.tasks.events.scenes import Scene

BLOCK_TICKS = 2 * TICKS_PER_S
SURE_ENOUGH = 0.9
"""A lower task's class that separates this well is preferred to an HMM fitted on a few examples."""
MIN_VARIANCE = {"sounds": 0.4, "presence": 0.02}


@dataclass(frozen=True)
class Candidate:
    cue: Cue
    values: list[Array]
    """For each scene, the cue at each tick."""
    separation: float
    """The F1 score of calling it an event whenever the cue reaches `threshold`."""
    threshold: float
    tables: Tables = field(default_factory=dict)


def best_cues(
    label: str, scenes: Sequence[Scene], sound_classes: Sequence[str], seed: int
) -> list[Candidate]:
    """One for each modality that the event's examples have, the more telling first."""
    found = []
    if _has_examples(label, "sounds", scenes):
        if label in sound_classes:
            found.append(_named(Cue(task="sounds", kind="score", label=label), label, scenes))
        else:
            found += _own_hmm(Cue(task="sounds", kind="own_hmm", label=label), scenes, seed)
    if _has_examples(label, "presence", scenes):
        changes = [
            Cue(task="presence", kind=kind, label=name)
            for name in (NOBODY, SEVERAL)
            for kind in ("rise", "fall")
        ]
        visual = [_named(cue, label, scenes) for cue in changes]
        if max(candidate.separation for candidate in visual) < SURE_ENOUGH:
            visual += _own_hmm(Cue(task="presence", kind="own_hmm", label=label), scenes, seed)
        found.append(max(visual, key=lambda candidate: candidate.separation))
    return sorted(found, key=lambda candidate: -candidate.separation)


def _has_examples(label: str, task: str, scenes: Sequence[Scene]) -> bool:
    moments = (
        moment for scene in scenes for span in scene.spans_of(label) for moment in scene.moments[span.reach]
    )
    return any(moment.reading(task) for moment in moments)


def _named(cue: Cue, label: str, scenes: Sequence[Scene]) -> Candidate:
    values = [scene.read(CueReader(cue)) for scene in scenes]
    return Candidate(cue, values, *_separation(label, scenes, values))


def _own_hmm(cue: Cue, scenes: Sequence[Scene], seed: int) -> list[Candidate]:
    """Each half of the examples is scored by HMMs of the other half, so that the values are honest."""
    halves = _halves(cue.label, scenes)
    values = [np.full(len(scene.moments), np.nan) for scene in scenes]
    for half in (False, True):
        tables = _fit_media_hmms(cue, scenes, [scene_halves != half for scene_halves in halves], seed)
        if not tables:
            return []
        bank = Graph(own_bank_graph(tables).model.SerializeToString())
        for scene, scene_halves, scene_values in zip(scenes, halves, values, strict=True):
            np.copyto(scene_values, scene.read(CueReader(cue, bank)), where=scene_halves == half)
    tables = _fit_media_hmms(cue, scenes, [np.ones_like(scene_halves) for scene_halves in halves], seed)
    return [Candidate(cue, values, *_separation(cue.label, scenes, values), nest(cue.task, tables))]


def _halves(label: str, scenes: Sequence[Scene]) -> list[Array]:
    """For each scene, a mask that alternates from example to example, and in long blocks between them."""
    masks, examples = [], 0
    for index, scene in enumerate(scenes):
        mask = (index + np.arange(len(scene.moments)) // (5 * BLOCK_TICKS)) % 2 == 1
        for span in scene.spans_of(label):
            mask[span.reach] = examples % 2
            examples += 1
        masks.append(mask)
    return masks


def _fit_media_hmms(cue: Cue, scenes: Sequence[Scene], usable: Sequence[Array], seed: int) -> Tables:
    """Empty if the usable ticks hold too little of the event, or of anything else."""
    runs: dict[str, list[Array]] = {"event": [], "rest": []}
    for scene, mask in zip(scenes, usable, strict=True):
        during = np.zeros_like(mask)
        for span in scene.spans_of(cue.label):
            during[span.ticks(early_s=-0.1, late_s=0.3)] = True
        runs["event"] += _feature_runs(scene, cue.task, mask & during)
        runs["rest"] += _feature_runs(scene, cue.task, mask & scene.ticks_without(cue.label))
    tables: Tables = {}
    for name, sequences in runs.items():
        ticks = sum(len(sequence) for sequence in sequences)
        if ticks < 3:
            return {}
        mixture_size = int(np.clip(ticks // 100, 1, 8))
        tables |= nest(
            name, fit_gaussian_hmm(sequences, 3, mixture_size, MIN_VARIANCE[cue.task], seed).tables()
        )
    return tables


def _feature_runs(scene: Scene, task: str, mask: Array) -> Iterator[Array]:
    """The features of the masked ticks, in unbroken runs of a few seconds at most."""
    run: list[Array] = []
    for moment, wanted in zip(scene.moments, mask, strict=True):
        reading = moment.reading(task) if wanted else None
        if run and (reading is None or len(run) == 2 * BLOCK_TICKS):
            yield np.array(run, float)
            run = []
        if reading is not None:
            run.append(reading.features)
    if run:
        yield np.array(run, float)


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
    return float(f1.max()), float(np.median(thresholds[f1 == f1.max()]))
