"""Fit the DDIOMM that turns an event's cues into starts and ends."""

from collections.abc import Sequence

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.tasks.events.cues import MISSING, Cue
from roomseer_edge.tasks.events.detector import MODALITIES, EventModel
from roomseer_export.tasks.events import FittedEvent
from roomseer_trainer.learn.ddiomm import DDIOMM
from roomseer_trainer.learn.discretise import entropy_cuts
from roomseer_trainer.spans import EARLY_S, LATE_S
from roomseer_trainer.tasks.events.caution import cautious_transitions
from roomseer_trainer.tasks.events.cues import Candidate
from roomseer_trainer.tasks.scenes import Scene

DURATIONS = {"ddiomm": 2 * TICKS_PER_S, "iomm": 1, "hmm": 1}
MIN_SEPARATION = 0.5
MAX_CUTS = 4


def fit_event(
    label: str, scenes: Sequence[Scene], candidates: Sequence[Candidate], model: str, false_alarm_cost: float
) -> FittedEvent:
    """The cost is in misses."""
    kept = [candidate for candidate in candidates if candidate.separation >= MIN_SEPARATION]
    if not kept:
        cause = "neither sound nor picture tells it from the rest of the recordings"
        raise InputError(label, cause, "Check its times, label every occurrence, and add time without it")
    cues = [_with_cuts(candidate, _align(label, scenes, [candidate])[0]) for candidate in kept]
    # Each cue is also taught alone, so that it carries on when the other sensor is missing.
    lessons = [[0]] if len(kept) == 1 else [[0, 1], [0], [1]]
    sequences = []
    for lesson in lessons:
        taught = [kept[index] for index in lesson]
        for scene, states in enumerate(_align(label, scenes, taught)[0]):
            symbols = symbol_pairs(
                [cues[index] for index in lesson], [candidate.values[scene] for candidate in taught]
            )
            sequences.append((symbols, states))
    levels = {cue.task: len(cue.cuts) + 2 for cue in cues}
    fitted = DDIOMM.fit(sequences, (levels.get("sounds", 1), levels.get("presence", 1)), 2, DURATIONS[model])

    def smooth(counted: DDIOMM) -> Array:
        if model == "hmm":
            return counted.as_hmm()
        return _rising_with_the_cues(counted.transitions(MODALITIES.index(cues[0].task)))

    # Only the first lesson is judged: a cue on its own cannot help its false alarms.
    transitions = cautious_transitions(fitted, smooth, sequences[: len(scenes)], false_alarm_cost)
    tables = {"counts": fitted.counts.astype(np.float32), "transitions": transitions.astype(np.float32)}
    for candidate in kept:
        tables |= candidate.tables
    return EventModel(cues=cues, durations=DURATIONS[model], delay_s=_align(label, scenes, kept)[1]), tables


def _rising_with_the_cues(transitions: Array) -> Array:
    """A higher level of a cue never makes the event less likely.

    Counts alone can say so: if every example rose through the lower levels, none began at the top one.
    """
    on = transitions[..., 1].copy()
    on[1:] = np.maximum.accumulate(on[1:], axis=0)
    on[:, 1:] = np.maximum.accumulate(on[:, 1:], axis=1)
    return np.stack([1 - on, on], axis=-1)


def _align(label: str, scenes: Sequence[Scene], candidates: Sequence[Candidate]) -> tuple[list[Array], float]:
    """Move each label to where its cues are high. Returns each scene's states, and the median delay.

    An input-output model can only start an event on an input that marks it, so labels must match to the tick.
    """
    all_states, delays_s = [], []
    late_s = LATE_S + (max(candidate.cue.ticks for candidate in candidates) - 1) / TICKS_PER_S
    for index, scene in enumerate(scenes):
        high = np.array([candidate.values[index] >= candidate.threshold for candidate in candidates])
        states = np.zeros(len(scene.moments), np.int64)
        for span in scene.spans_of(label):
            reach = span.ticks(EARLY_S, late_s)
            agreeing = high[:, reach].sum(axis=0)
            if agreeing.any():
                start = reach.start + int(agreeing.argmax())
                states[start : reach.start + np.flatnonzero(agreeing)[-1] + 1] = 1
                delays_s.append(start / TICKS_PER_S - span.start_s)
        all_states.append(states)
    return all_states, round(max(float(np.median(delays_s)), 0.0), 2)


def _with_cuts(candidate: Candidate, states: Sequence[Array]) -> Cue:
    values, is_on = np.concatenate(candidate.values), np.concatenate(states)
    high = values >= candidate.threshold
    finer = entropy_cuts(values[high], is_on[high], max_cuts=MAX_CUTS - 1)
    return candidate.cue.model_copy(update={"cuts": [candidate.threshold - 1e-6, *finer.tolist()]})


def symbol_pairs(cues: Sequence[Cue], values: Sequence[Array]) -> Array:
    symbols = np.full((len(values[0]), len(MODALITIES)), MISSING)
    for cue, series in zip(cues, values, strict=True):
        symbols[:, MODALITIES.index(cue.task)] = [
            cue.symbol(None if np.isnan(value) else value) for value in series
        ]
    return symbols
