"""Train and evaluate `events` on recordings with timed labels."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.rules import DEFAULT_RULES
from roomseer_edge.core.errors import InputError
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.events import assemble
from roomseer_trainer.learn.hmm import warn_of_unconverged
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.progress import with_progress
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.events import unusual
from roomseer_trainer.tasks.events.cues import best_cues
from roomseer_trainer.tasks.events.fusion import DURATIONS, fit_event
from roomseer_trainer.tasks.events.report import report_on_cues
from roomseer_trainer.tasks.events.scoring import score_scenes
from roomseer_trainer.tasks.recorded import Labelled, play, read_recordings
from roomseer_trainer.tasks.scenes import Scene

logger = logging.getLogger(__name__)

NO_EVENT = ("none", "background", "other")
"""Labels that list a recording without marking an event in it."""
MIN_EXAMPLES = 3
FALSE_EVENT_COST = 2.0
FALSE_ALERT_COST = 3.0
"""In misses. The higher is for events that have a built-in rule."""
_LOWER_TASKS = {"faces", "presence", "sounds"}


def train(data: Path, options: TrainOptions) -> FittedTask:
    model = options.chosen_model([*DURATIONS, "unusual"])
    if model == "unusual":
        return unusual.train(data, options)
    recordings = _read_events(data)
    counts = Counter(span.label for labelled in recordings for span in labelled.spans)
    if not counts:
        raise InputError(data, "marks no event", "Give rows of file,label,start_s,end_s in labels.csv")
    for label, count in counts.items():
        if count < MIN_EXAMPLES:
            raise InputError(data, f"`{label}` has {count} examples", f"Label at least {MIN_EXAMPLES}")
    listed = ", ".join(f"`{label}` ({count} examples)" for label, count in sorted(counts.items()))
    card = f"One `{model}` for each of {listed}, from {len(recordings)} recordings."
    return fit_scenes(_play(options.base, recordings), options, card)


def fit_scenes(scenes: Sequence[Scene], options: TrainOptions, card: str) -> FittedTask:
    model = options.chosen_model(list(DURATIONS))
    sounds = options.base.manifest.tasks.get("sounds")
    labels = sorted({span.label for scene in scenes for span in scene.spans})
    calls = [(label, scenes, sounds.labels if sounds else [], options.seed) for label in labels]
    candidates = dict(zip(labels, in_parallel(best_cues, calls, "Finding cues"), strict=True))
    events = {}
    for label in with_progress(labels, "Fitting events"):
        cost = FALSE_ALERT_COST if label in DEFAULT_RULES else FALSE_EVENT_COST
        events[label] = fit_event(label, scenes, candidates[label], model, cost)
        logger.info("%s reads %s.", label, " and ".join(cue.name for cue in events[label][0].cues))
    warn_of_unconverged(label for label in labels if not all(each.converged for each in candidates[label]))
    if options.on_report:
        options.on_report(report_on_cues(scenes, candidates, card))
    return assemble(events, sounds.settings["embedding"] if sounds else None, card)


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    scenes = _play(bundle, _read_events(data))
    offline = score_scenes(bundle, scenes, offline=True)
    return {
        **score_scenes(bundle, scenes),
        "offline": {key: offline[key] for key in ("accuracy", "frame_error")},
    }


def _read_events(data: Path) -> list[Labelled]:
    return [
        replace(labelled, spans=[span for span in labelled.spans if span.label not in NO_EVENT])
        for labelled in read_recordings(data)
    ]


def _play(bundle: Bundle, recordings: Sequence[Labelled]) -> list[Scene]:
    return play(bundle, _LOWER_TASKS.intersection(bundle.manifest.tasks), recordings)
