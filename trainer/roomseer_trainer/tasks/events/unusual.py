"""The event `unusual_sound`: whatever is unlike a room's ordinary sound, by MED anomaly detection."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.tasks.events.cues import NOVELTY_TICKS, Cue
from roomseer_edge.tasks.events.detector import EventModel
from roomseer_export.fitted import FittedTask, nest
from roomseer_export.tasks.events import assemble
from roomseer_trainer.learn.med.anomaly import MedAnomalyDetector
from roomseer_trainer.report import Report
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.recorded import play, read_recordings
from roomseer_trainer.tasks.scenes import Scene

LABEL = "unusual_sound"
FALSE_ALARMS = 0.002
"""Of the ordinary windows."""
MIN_SOUND_S, MAX_WINDOWS = 60, 10_000
STEP_TICKS = 3
STRETCH_WINDOWS = 30
"""Windows this close are alike, and so are held out together."""
_ON_IF_OFF_OR_ON = [[1e-6, 0.1], [1e-6, 0.1], [0.3, 0.99]]
"""The chance that it is on next, while the sound is missing, ordinary or unusual."""


def train(data: Path, options: TrainOptions) -> FittedTask:
    """Every recording counts as ordinary, but for any stretch that is labelled `unusual_sound`."""
    scenes = play(options.base, ["sounds"], read_recordings(data, needs_sound=True))
    if _duration_s(scenes) < MIN_SOUND_S:
        raise InputError(data, f"holds under {MIN_SOUND_S} s of sound", "Record an ordinary hour or more")
    return fit_scenes(scenes, options)


def fit_scenes(scenes: Sequence[Scene], options: TrainOptions) -> FittedTask:
    by_scene = [_windows(scene) for scene in scenes]
    windows = np.array([window for each in by_scene for window in each])
    owners = np.repeat(np.arange(len(scenes)), [len(each) for each in by_scene])
    stretches = owners + np.arange(len(windows)) // STRETCH_WINDOWS
    drawn = np.sort(np.random.default_rng(options.seed).permutation(len(windows))[:MAX_WINDOWS])
    detector = MedAnomalyDetector(false_alarms=FALSE_ALARMS, seed=options.seed)
    detector.fit(windows[drawn], groups=stretches[drawn]).log_caveats()

    card = f"`{LABEL}`: MED anomaly detection, on {_duration_s(scenes) / 60:.0f} minutes of ordinary sound."
    if options.on_report:
        options.on_report(Report(notes=[card, *detector.caveats]))
    on = np.array(_ON_IF_OFF_OR_ON, np.float32)[:, None, :, None]
    tables = {"transitions": np.stack([1 - on, on], axis=-1), **nest("sounds", detector.to_tables())}
    tables["sounds/feature_count"] = np.array(windows.shape[1])
    model = EventModel(
        cues=[Cue(task="sounds", kind="novelty", label=LABEL, cuts=[0.5])], durations=1, delay_s=0.7
    )
    return assemble({LABEL: (model, tables)}, options.base.task("sounds").settings["embedding"], card)


def _duration_s(scenes: Sequence[Scene]) -> float:
    return sum(int(scene.ticks_without(LABEL).sum()) for scene in scenes) / TICKS_PER_S


def _windows(scene: Scene) -> list[Array]:
    """Some of these end up in the bundle, so each is pooled over a whole second."""
    is_ordinary, pooled = scene.ticks_without(LABEL), []
    for start in range(0, len(scene.moments) - NOVELTY_TICKS + 1, STEP_TICKS):
        heard = [
            moment.heard.features for moment in scene.moments[start : start + NOVELTY_TICKS] if moment.heard
        ]
        if len(heard) == NOVELTY_TICKS and is_ordinary[start : start + NOVELTY_TICKS].all():
            pooled.append(np.mean(heard, axis=0))
    return pooled
