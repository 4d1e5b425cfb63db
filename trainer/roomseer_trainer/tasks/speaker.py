"""Train and evaluate `speaker`. The labels `speaking` and `not_speaking` are about the largest face."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.speaker.detector import LAG_TICKS, SpeakerDetector, reweighted, to_symbols
from roomseer_edge.tasks.speaker.features import FEATURES, INPUTS, NAMES, SpeakerFeatures
from roomseer_edge.tasks.speaker.mouths import Mouth
from roomseer_export.fitted import FittedTask
from roomseer_trainer.learn.discretise import entropy_cuts
from roomseer_trainer.learn.emissions import Categorical, GaussianMixtures
from roomseer_trainer.learn.hmm import HMM, warn_of_unconverged
from roomseer_trainer.learn.mmihmm import PSEUDO_COUNT, choose_alpha, fit_mmihmm
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.report import HeldOut, Report
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.figures import classification_figures
from roomseer_trainer.tasks.recorded import play, read_recordings
from roomseer_trainer.tasks.scenes import Scene

SPEAKING, NOT_SPEAKING = LABELS = ("speaking", "not_speaking")
MODELS = ("mmihmm", "hmm", "gaussian-mmihmm", "gaussian-hmm")
STATES = 3
"""Speaking; not speaking while a voice is heard; not speaking in quiet."""
MAX_CUTS = dict(zip(NAMES, (1, 2, 2, 2, 1), strict=True))
"""A voice is there or not: how clear it is says nothing of whose it is."""
MIN_TICKS = 20
_LOWER_TASKS = ("faces", "sounds", "speaker")


@dataclass(frozen=True)
class _Run:
    features: Array
    states: Array
    group: str


def train(data: Path, options: TrainOptions) -> FittedTask:
    options.chosen_model(MODELS)
    recordings = read_recordings(data, needs_video=True, needs_sound=True, classes=LABELS)
    if len({span.label for labelled in recordings for span in labelled.spans}) < 2:
        raise InputError(data, "has only one class", f"Label both {SPEAKING} and {NOT_SPEAKING}")
    scenes = play(options.base, _LOWER_TASKS, recordings, [Mouth], labelled_only=True)
    return fit_scenes(scenes, options, f"From {len(recordings)} recordings.")


def fit_scenes(scenes: Sequence[Scene], options: TrainOptions, card: str) -> FittedTask:
    model = options.chosen_model(MODELS)
    runs = [run for scene in scenes for run in _runs(scene)]
    speaking_ticks = sum(int((run.states == 0).sum()) for run in runs)
    if min(speaking_ticks, sum(len(run.states) for run in runs) - speaking_ticks) < MIN_TICKS:
        raise InputError(
            "speaker", "a face is in sight for too little of the labelled time", "Add closer recordings"
        )
    is_discrete = not model.startswith("gaussian")
    has_groups = len({run.group for run in runs}) > 1
    can_validate = has_groups and model.endswith("mmihmm")
    alpha = choose_alpha(lambda alpha: _validate(runs, is_discrete, alpha)) if can_validate else 1.0
    hmm, cuts = _fit(runs, is_discrete, alpha)
    warn_of_unconverged([] if hmm.converged else LABELS)
    entry = TaskEntry(
        labels=list(LABELS),
        features=FEATURES,
        inputs=INPUTS,
        settings={"cuts": cuts, "alpha": alpha, "speaking_weight": _speaking_weight(runs)},
    )
    chosen = f", with alpha {alpha} chosen by cross-validation" if can_validate else ""
    card = f"The model is `{model}`{chosen}. {card.strip()}"
    if options.on_report:
        options.on_report(
            Report(notes=[card], held_out=_held_out(runs, is_discrete, alpha) if has_groups else None)
        )
    return FittedTask("speaker", entry, hmm.tables(), card)


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    recordings = read_recordings(data, needs_video=True, needs_sound=True, classes=LABELS)
    return score_scenes(bundle, play(bundle, _LOWER_TASKS, recordings, [Mouth], labelled_only=True))


def largest_face(moment: Moment) -> int:
    tracks = moment.seen.tracks if moment.seen else None
    return max(tracks, key=lambda track: track.box_xywh[2]).id if tracks else -1


def score_scenes(
    bundle: Bundle, scenes: Sequence[Scene], labelled_face: Callable[[Moment], int] = largest_face
) -> dict[str, Any]:
    """Tick by tick, allowing for the detector's lag. A face that is not found is not speaking."""
    truths, answers = [], []
    for scene in scenes:
        detector = SpeakerDetector(bundle)
        for moment, label in zip(scene.moments, _lagged_labels(scene), strict=False):
            speaker = detector.push(moment)
            if label is not None:
                truths.append(label)
                answers.append(SPEAKING if speaker == labelled_face(moment) else NOT_SPEAKING)
    return classification_figures(truths, answers)


def _lagged_labels(scene: Scene) -> list[str | None]:
    return [*[None] * LAG_TICKS, *scene.tick_labels()]


def _runs(scene: Scene) -> Iterator[_Run]:
    extractor = SpeakerFeatures()
    rows = [extractor.push(moment).get(largest_face(moment)) for moment in scene.moments]
    ticks = zip(rows, _lagged_labels(scene), strict=False)
    for is_usable, run in groupby(ticks, key=lambda tick: tick[0] is not None and tick[1] is not None):
        if is_usable:
            features, labels = map(np.array, zip(*run, strict=True))
            has_voice = features[:, NAMES.index("voice")] > 0.3
            yield _Run(features, np.where(labels == SPEAKING, 0, np.where(has_voice, 1, 2)), scene.group)


def _fit(runs: Sequence[_Run], is_discrete: bool, alpha: float) -> tuple[HMM, list[list[float]] | None]:
    chain = np.full(STATES, 1 / STATES), np.full((STATES, STATES), 1 / STATES)
    cuts = _cuts(runs) if is_discrete else None
    if cuts is None:
        shape = (STATES, 1, len(NAMES))
        blank = HMM(*chain, GaussianMixtures(np.ones(shape[:2]), np.zeros(shape), np.ones(shape)))
    else:
        blank = HMM(
            *chain, Categorical(np.ones((STATES, np.prod([len(own) + 1 for own in cuts]))), PSEUDO_COUNT)
        )
    hmm = fit_mmihmm(blank, [_observations(run, cuts) for run in runs], alpha, [run.states for run in runs])
    # The device's window opens anywhere, not only where recordings begin.
    visits = 1 + np.bincount(np.concatenate([run.states for run in runs]), minlength=STATES)
    return replace(hmm, start=visits / visits.sum()), cuts


def _cuts(runs: Sequence[_Run]) -> list[list[float]]:
    features = np.concatenate([run.features for run in runs])
    states = np.concatenate([run.states for run in runs])
    voice, *of_face = features.T
    # The face matters only while there is a voice to account for.
    voiced = states < 2
    cuts = [entropy_cuts(voice, states == 0, MAX_CUTS["voice"])]
    cuts += [
        entropy_cuts(own[voiced], states[voiced], MAX_CUTS[name])
        for name, own in zip(NAMES[1:], of_face, strict=True)
    ]
    return [own.tolist() for own in cuts]


def _speaking_weight(runs: Sequence[_Run]) -> float:
    """Evens the odds, since how much of the training data is speech says nothing of a room."""
    share = np.mean(np.concatenate([run.states for run in runs]) == 0)
    return float((1 - share) / share)


def _observations(run: _Run, cuts: list[list[float]] | None) -> Array:
    return run.features.astype(float) if cuts is None else to_symbols(run.features, cuts)


def _held_out(runs: Sequence[_Run], is_discrete: bool, alpha: float) -> HeldOut:
    groups = [run.group for run in runs]
    is_speaking, chances = [], []
    splits = list(GroupKFold(min(3, len(set(groups)))).split(groups, groups=groups))
    calls = [([runs[index] for index in train_indices], is_discrete, alpha) for train_indices, _ in splits]
    for (_, test_indices), (hmm, cuts) in zip(splits, in_parallel(_fit, calls), strict=True):
        is_speaking += [runs[index].states == 0 for index in test_indices]
        chances += [hmm.filter(_observations(runs[index], cuts))[:, 0] for index in test_indices]
    chance = reweighted(np.concatenate(chances), _speaking_weight(runs))
    truths = np.where(np.concatenate(is_speaking), SPEAKING, NOT_SPEAKING).tolist()
    scores = np.log(np.column_stack([chance, 1 - chance]).clip(1e-9))
    sources = [
        groups[index] for _, test_indices in splits for index in test_indices for _ in runs[index].states
    ]
    return HeldOut(LABELS, truths, scores, "Tick by tick, cross-validated by subject or recording.", sources)


def _validate(runs: Sequence[_Run], is_discrete: bool, alpha: float) -> float:
    held_out = _held_out(runs, is_discrete, alpha)
    return float(balanced_accuracy_score(held_out.truths, held_out.answers))
