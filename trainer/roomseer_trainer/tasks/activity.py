"""Train and evaluate `activity` on labelled recordings with video and sound."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.activity.observations import FEATURES, INPUTS, SYMBOLS, ActivityObserver, Layering
from roomseer_edge.tasks.activity.recogniser import MIN_WINDOW_S, WINDOW_S, ActivityRecogniser
from roomseer_export.fitted import FittedTask
from roomseer_trainer.learn.hmm import HMM, fit_discrete_hmm, fit_gaussian_hmm
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.banks import Run, cut_into_runs, fit_task
from roomseer_trainer.tasks.figures import classification_figures
from roomseer_trainer.tasks.recorded import play, read_recordings
from roomseer_trainer.tasks.scenes import Scene

MIN_VARIANCE = 0.04
_LOWER_TASKS = ("faces", "presence", "sounds")


def train(data: Path, options: TrainOptions) -> FittedTask:
    model = options.chosen_model(get_args(Layering))
    scenes = _play(options.base, data)
    return fit_scenes(scenes, options, f"Layered HMMs ({model}), from {len(scenes)} recordings.")


def fit_scenes(scenes: Sequence[Scene], options: TrainOptions, card: str) -> FittedTask:
    layering = cast(Layering, options.chosen_model(get_args(Layering)))
    runs = [run for scene in scenes for run in _runs(scene, layering)]
    if brief := {span.label for scene in scenes for span in scene.spans} - {run.label for run in runs}:
        cause = f"is never both seen and heard for {MIN_WINDOW_S} s"
        raise InputError(", ".join(sorted(brief)), cause, "Record a minute or more of each activity")

    fit = partial(_fit_hmm, layering, options.seed)
    settings: dict[str, Any] = {"model": layering}
    if layering == "single-layer":
        settings["reads_embeddings"] = {"sounds": options.base.task("sounds").settings["embedding"]}
    entry = TaskEntry(labels=[], features=FEATURES, inputs=INPUTS, settings=settings)
    return fit_task("activity", entry, runs, fit, options, card)


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    return score_scenes(bundle, _play(bundle, data))


def score_scenes(bundle: Bundle, scenes: Sequence[Scene]) -> dict[str, Any]:
    """Tick by tick, wherever the activity is known."""
    truths, answers = [], []
    for scene in scenes:
        recogniser = ActivityRecogniser(bundle)
        activities = [recogniser.push(moment) for moment in scene.moments]
        for span in scene.spans:
            known = [activity for activity in activities[span.ticks()] if activity]
            truths += [span.label] * len(known)
            answers += known
    return classification_figures(truths, answers)


def _play(bundle: Bundle, data: Path) -> list[Scene]:
    recordings = read_recordings(data, needs_video=True, needs_sound=True)
    return play(bundle, _LOWER_TASKS, recordings, labelled_only=True)


def _fit_hmm(layering: Layering, seed: int, sequences: Sequence[Array], states: int) -> HMM:
    if layering == "max-belief":
        return fit_discrete_hmm(sequences, states, SYMBOLS, seed)
    return fit_gaussian_hmm(sequences, states, 2, MIN_VARIANCE, seed, staged=False)


def _runs(scene: Scene, layering: Layering) -> list[Run]:
    runs = []
    for span in scene.spans:
        observer = ActivityObserver(layering)
        seconds = [
            observer.push(moment)
            for moment in scene.moments[span.ticks()]
            if moment.heard and moment.presence
        ]
        observations = np.array([second for second in seconds if second is not None])
        if len(observations) >= MIN_WINDOW_S:
            runs += cut_into_runs(span.label, scene.group, observations, WINDOW_S)
    return runs
