"""Decode scenes, live as a device does or offline with hindsight, and count what was right."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.tasks.events.cues import BRIDGED_GAP_S, MISSING
from roomseer_edge.tasks.events.detector import EventDetector, cue_readers, event_models
from roomseer_trainer.learn.ddiomm import viterbi
from roomseer_trainer.spans import Span
from roomseer_trainer.tasks.events.fusion import symbol_pairs
from roomseer_trainer.tasks.scenes import Scene


def detect_live(bundle: Bundle, scene: Scene) -> list[Span]:
    detector = EventDetector(bundle)
    events = [event for moment in scene.moments for event in detector.push(moment)] + detector.finish()
    ends = [event for event in events if event.phase == "end"]
    return [Span(event.type, event.onset_s, event.onset_s + event.duration_s) for event in ends]


def detect_offline(bundle: Bundle, scene: Scene) -> list[Span]:
    spans, tables = [], bundle.tables("events")
    models = event_models(bundle)
    readers = [reader for name, model in models.items() for reader in cue_readers(bundle, name, model)]
    values = iter(scene.read_each(readers))
    for name, model in models.items():
        symbols = symbol_pairs(model.cues, [next(values) for _ in model.cues])
        is_sensed = (symbols != MISSING).any(axis=1)
        on_ticks = np.flatnonzero(viterbi(tables[f"{name}/transitions"], symbols) * is_sensed)
        for ticks in np.split(on_ticks, 1 + np.flatnonzero(np.diff(on_ticks) > BRIDGED_GAP_S * TICKS_PER_S)):
            if len(ticks):
                start_s, end_s = np.array([ticks[0], ticks[-1] + 1]) / TICKS_PER_S - model.delay_s
                spans.append(Span(name, start_s, end_s))
    return spans


def score_scenes(bundle: Bundle, scenes: Sequence[Scene], offline: bool = False) -> dict[str, Any]:
    """`accuracy` is found / (found + missed + false), over the types of event that the scenes label."""
    labels = sorted({span.label for scene in scenes for span in scene.spans}) or bundle.task("events").labels
    tallies = {label: Counter(found=0, missed=0, false=0) for label in labels}
    wrong_ticks = ticks = 0
    for scene in scenes:
        detected = Scene(scene.moments, (detect_offline if offline else detect_live)(bundle, scene))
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
