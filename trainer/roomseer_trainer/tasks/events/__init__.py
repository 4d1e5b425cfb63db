"""Train and evaluate `events` on recordings with timed labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.errors import InputError
from roomseer_edge.events.detector import EventDetector
from roomseer_edge.senses import TICKS_PER_S, Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.events import assemble
from roomseer_trainer.examples import Example, read_examples
from roomseer_trainer.progress import with_progress
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.events.cues import best_cues
from roomseer_trainer.tasks.events.fusion import DURATIONS, fit_event
from roomseer_trainer.tasks.events.scenes import Scene, Span, perceive

NO_EVENT = (None, "none", "background", "other")
"""Labels that list a recording without marking an event in it."""
MIN_EXAMPLES = 3
_LOWER_TASKS = {"faces", "presence", "sounds"}


def train(data: Path, options: TrainOptions) -> FittedTask:
    options.chosen_model(list(DURATIONS))
    recordings = _read_labels(data)
    counts = Counter(span.label for spans in recordings.values() for span in spans)
    if not counts:
        raise InputError(data, "marks no event", "Give rows of file,label,start_s,end_s in labels.csv")
    for label, count in counts.items():
        if count < MIN_EXAMPLES:
            raise InputError(data, f"`{label}` has {count} examples", f"Label at least {MIN_EXAMPLES}")
    listed = ", ".join(f"`{label}` ({count} examples)" for label, count in sorted(counts.items()))
    card = f"Input-output Markov models for {listed}, from {len(recordings)} recordings."
    return fit_scenes(_perceive_all(options.base, recordings), options, card)


def fit_scenes(scenes: Sequence[Scene], options: TrainOptions, card: str) -> FittedTask:
    model = options.chosen_model(list(DURATIONS))
    sounds = options.base.manifest.tasks.get("sounds")
    events = {}
    for label in with_progress(
        sorted({span.label for scene in scenes for span in scene.spans}), "Fitting events"
    ):
        candidates = best_cues(label, scenes, sounds.labels if sounds else [], options.seed)
        events[label] = fit_event(label, scenes, candidates, model)
    return assemble(events, sounds.settings["embedding"] if sounds else None, card)


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    return score_scenes(bundle, _perceive_all(bundle, _read_labels(data)))


def detect(bundle: Bundle, scene: Scene) -> list[Span]:
    detector = EventDetector(bundle)
    events = [event for moment in scene.moments for event in detector.push(moment)] + detector.finish()
    return [
        Span(event.type, event.onset_s, event.onset_s + event.duration_s)
        for event in events
        if event.phase == "end"
    ]


def score_scenes(bundle: Bundle, scenes: Sequence[Scene]) -> dict[str, Any]:
    """`accuracy` is found / (found + missed + false), over the types of event that the scenes label."""
    labels = sorted({span.label for scene in scenes for span in scene.spans}) or bundle.task("events").labels
    tallies = {label: Counter(found=0, missed=0, false=0) for label in labels}
    wrong_ticks = ticks = 0
    for scene in scenes:
        detected = Scene(scene.moments, detect(bundle, scene))
        wrong = np.zeros(len(scene.moments), bool)
        for label, tally in tallies.items():
            claimed, clear = detected.ticks_with(label), scene.ticks_without(label)
            tally.update("found" if claimed[span.reach].any() else "missed" for span in scene.spans_of(label))
            tally["false"] += sum(bool(clear[span.ticks()].all()) for span in detected.spans_of(label))
            wrong |= claimed != scene.ticks_with(label)
        wrong_ticks, ticks = wrong_ticks + int(wrong.sum()), ticks + len(wrong)
    total = sum(tallies.values(), Counter())
    return {
        "accuracy": total["found"] / total.total() if total else 1.0,
        "frame_error": wrong_ticks / ticks,
        "hours": ticks / TICKS_PER_S / 3600,
        "events": {label: dict(tally) for label, tally in tallies.items()},
    }


def _read_labels(data: Path) -> dict[Recording, list[Span]]:
    by_path: dict[Path, list[Example]] = defaultdict(list)
    for example in read_examples(data):
        by_path[example.path].append(example)
    recordings = {}
    for path, examples in by_path.items():
        recording = Recording(path)
        duration_s = recording.duration_s or max(chunk.time_s for chunk in recording)
        recordings[recording] = [
            Span(str(example.label), *example.span_s(duration_s))
            for example in examples
            if example.label not in NO_EVENT
        ]
    return recordings


def _perceive_all(bundle: Bundle, recordings: dict[Recording, list[Span]]) -> list[Scene]:
    tasks = _LOWER_TASKS.intersection(bundle.manifest.tasks)
    return [
        Scene(perceive(Senses(bundle, tasks, recording.has_video, recording.has_sound), recording), spans)
        for recording, spans in with_progress(recordings.items(), "Playing recordings")
    ]
