"""Train and evaluate `presence` on labelled video."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.bundle.networks import YOLOX
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.tasks.presence.classifier import FEATURES, LABELS, MIN_VARIANCE, presence_features
from roomseer_edge.vision.people.detectors import FITTED_ON_NETWORK
from roomseer_export.fitted import FittedTask
from roomseer_trainer.learn.hmm import fit_gaussian_hmm
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.banks import Run, cut_into_runs, fit_task
from roomseer_trainer.tasks.figures import classification_figures
from roomseer_trainer.tasks.recorded import play, read_recordings
from roomseer_trainer.tasks.scenes import Scene

PEOPLE = dict(zip(LABELS, (0, 1, 1, 2), strict=True))
"""The fewest that each class stands for."""
MARGIN_S = 1.5
"""After a change of label, the tracker takes this long to follow."""


def train(data: Path, options: TrainOptions) -> FittedTask:
    options.chosen_model(["hmm"])
    recordings = read_recordings(data, needs_video=True, classes=LABELS)
    # Without the base's own `presence`, which may be tied to the lesser detector.
    scenes = play(options.base, ["faces"], recordings, labelled_only=True)
    return fit_scenes(scenes, options, f"Gaussian HMMs, from {len(scenes)} recording(s).")


def fit_scenes(
    scenes: Sequence[Scene], options: TrainOptions, card: str, trust_tracker: bool = False
) -> FittedTask:
    """Ticks at which the tracker finds too few people teach nothing: they look just like a quieter room.

    With `trust_tracker`, those with too many are left out too. Without, they teach what this room's fans and
    screens look like.
    """
    runs = [run for scene in scenes for run in _runs(scene, trust_tracker)]
    if unseen := {span.label for scene in scenes for span in scene.spans} - {run.label for run in runs}:
        remedy = "Record for longer, and let people walk in after the start"
        raise InputError(", ".join(sorted(unseen)), "the tracker never sees as many people as that", remedy)

    fit = partial(
        fit_gaussian_hmm, mixture_size=1, min_variance=MIN_VARIANCE, seed=options.seed, staged=False
    )
    settings = FITTED_ON_NETWORK if options.base.has_graph(YOLOX) else {}
    return fit_task(
        "presence", TaskEntry(labels=[], features=FEATURES, settings=settings), runs, fit, options, card
    )


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    """Tick by tick, wherever presence is known."""
    recordings = read_recordings(data, needs_video=True, classes=LABELS)
    scenes = play(bundle, ["faces", "presence"], recordings, labelled_only=True)
    ticks = [
        (span.label, moment.presence)
        for scene in scenes
        for span in scene.spans
        for moment in scene.moments[span.ticks()]
        if moment.presence
    ]
    answers = [max(presence.scores, key=presence.scores.__getitem__) for _, presence in ticks]
    figures = classification_figures([label for label, _ in ticks], answers)
    agrees = [(PEOPLE[label] > 0) == (presence.people > 0) for label, presence in ticks]
    return {**figures, "occupied_accuracy": float(np.mean(agrees))}


def _runs(scene: Scene, trust_tracker: bool) -> list[Run]:
    runs = []
    for span in scene.spans:
        moments = scene.moments[span.ticks(early_s=-MARGIN_S * (span.start_s > 0))]
        seen = [moment.seen.occupants for moment in moments if moment.seen and moment.seen.occupants]
        least = PEOPLE[span.label]
        usable = [
            each for each in seen if (min(each.count, 2) == least if trust_tracker else each.count >= least)
        ]
        features = np.array([presence_features(each) for each in usable], float)
        runs += cut_into_runs(span.label, scene.group, features, length=TICKS_PER_S)
    return runs
