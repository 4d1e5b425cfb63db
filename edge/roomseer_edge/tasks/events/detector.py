"""Decode each type of event live, a fixed lag behind the stream."""

from collections import deque
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import TICKS_PER_S, Moment
from roomseer_edge.tasks.events.cues import BRIDGED_GAP_S, MISSING, Cue, CueReader

FEATURES = "cues-1"
MODALITIES = ("sounds", "presence")
LAG_TICKS = 6
MIN_LAG_TICKS = 2


class EventModel(BaseModel):
    """The manifest's description of one type of event."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    cues: list[Cue]
    """At most one for each modality; the more telling comes first."""
    durations: int
    delay_s: float
    """How long after an onset the first cue typically responds."""

    @property
    def lag_ticks(self) -> int:
        """How far behind the stream it is decided. Cues that are averages have done part of the waiting."""
        return max(LAG_TICKS + 1 - min((cue.ticks for cue in self.cues), default=1), MIN_LAG_TICKS)


@dataclass(frozen=True)
class Event:
    """The start or the end of an event."""

    type: str
    phase: Literal["start", "end"]
    onset_s: float
    duration_s: float
    """For a start, the duration so far."""
    confidence: float
    evidence: dict[str, float]
    """The highest value of each cue."""


def event_models(bundle: Bundle) -> dict[str, EventModel]:
    models = bundle.task("events", FEATURES).settings["events"]
    try:
        return {name: EventModel.model_validate(model) for name, model in models.items()}
    except ValidationError:
        raise InputError(
            bundle.origin, "its manifest describes an event wrongly", "Export it again"
        ) from None


def cue_readers(bundle: Bundle, name: str, model: EventModel) -> list[CueReader]:
    return [
        CueReader(cue, bundle.graph(f"events/{name}/{cue.task}") if cue.has_own_graph else None)
        for cue in model.cues
    ]


class EventDetector:
    """Finds a bundle's events, of every type or `only` of some, up to `LAG_TICKS` behind the stream."""

    def __init__(self, bundle: Bundle, only: Container[str] | None = None) -> None:
        models = {name: model for name, model in event_models(bundle).items() if only is None or name in only}
        self._decoders = [_Decoder(bundle, name, model) for name, model in models.items()]
        self.reads_look = any(cue.kind == "look_hmm" for model in models.values() for cue in model.cues)

    def push(self, moment: Moment) -> list[Event]:
        return [event for decoder in self._decoders for event in decoder.push(moment)]

    @property
    def ongoing(self) -> list[Event]:
        """The events that were on at the last tick decided, with their durations so far."""
        return [decoder.ongoing for decoder in self._decoders if decoder.ongoing]

    def finish(self) -> list[Event]:
        """Decide the ticks that are still within the lag, and end whatever is open."""
        return [event for decoder in self._decoders for event in decoder.finish()]


class _Decoder:
    def __init__(self, bundle: Bundle, name: str, model: EventModel) -> None:
        self._name = name
        self._delay_s = model.delay_s
        self._step = bundle.graph(f"events/{name}/ddiomm")
        self._readers = cue_readers(bundle, name, model)
        self._durations, self._lag_ticks = model.durations, model.lag_ticks
        self._start_afresh()
        self._undecided: deque[tuple[float, dict[str, float]]] = deque()
        self._open: Event | None = None
        self._last_on_s = self._last_unsensed_s = 0.0
        self.ongoing: Event | None = None

    def push(self, moment: Moment) -> list[Event]:
        symbols, values = [MISSING] * len(MODALITIES), {}
        for reader in self._readers:
            value = reader.read(moment)
            symbols[MODALITIES.index(reader.cue.task)] = reader.cue.symbol(value)
            if value is not None:
                values[reader.cue.name] = value
        if not values:
            return self._without_senses(moment.time_s)
        if symbols != self._idle_symbols:
            self._advance(symbols)
        self._undecided.append((moment.time_s, values))
        return self._decide_oldest() if len(self._undecided) > self._lag_ticks else []

    def finish(self) -> list[Event]:
        return self._decide_all() + self._close()

    def _start_afresh(self) -> None:
        long_off = np.arange(2 * self._durations) == self._durations - 1
        self._scores: Array = np.where(long_off, 0, -1e30).astype(np.float32)
        self._paths: Array = np.zeros((len(long_off), self._lag_ticks + 1), np.int64)
        self._best_path: Array = self._paths[0]
        self._idle_symbols: list[int] | None = None
        """Symbols that have stopped changing anything, as they do whenever nothing happens."""

    def _without_senses(self, time_s: float) -> list[Event]:
        """An event is not on while nothing can show it. Left to itself, the model would guess that it is."""
        self._last_unsensed_s = time_s
        if not self._undecided:
            return self._note_off(time_s - self._last_on_s)
        events = self._decide_all()
        if self.ongoing:  # its cues trail it, so it had not ended that much before them
            self._last_on_s += self._delay_s
        self._start_afresh()
        return events

    def _decide_all(self) -> list[Event]:
        return [event for _ in range(len(self._undecided)) for event in self._decide_oldest()]

    def _advance(self, symbols: list[int]) -> None:
        scores, paths, self._best_path = self._step(
            symbols=np.array(symbols, np.int64), scores=self._scores, paths=self._paths
        )
        is_idle = np.array_equal(scores, self._scores) and np.array_equal(paths, self._paths)
        self._scores, self._paths, self._idle_symbols = scores, paths, symbols if is_idle else None

    def _decide_oldest(self) -> list[Event]:
        is_on = self._best_path[-len(self._undecided)]
        time_s, now_s = self._undecided[0][0], self._undecided[-1][0]
        evidence = self._peak_evidence() if is_on else {}
        self._undecided.popleft()
        if not is_on:  # after an outage, its cues get the whole gap to recover
            return self._note_off(time_s - max(self._last_on_s, self._last_unsensed_s))
        self._last_on_s = time_s
        confidence = next(iter(evidence.values()))
        is_new, onset_s = self._open is None, max(time_s - self._delay_s, 0.0)
        event = self._open or Event(self._name, "start", onset_s, now_s - onset_s, confidence, evidence)
        self._open = replace(event, confidence=confidence, evidence=evidence)
        self.ongoing = replace(self._open, duration_s=onset_s + 1 / TICKS_PER_S - event.onset_s)
        return [self._open] if is_new else []

    def _note_off(self, gap_s: float) -> list[Event]:
        self.ongoing = None
        return self._close() if gap_s > BRIDGED_GAP_S else []

    def _peak_evidence(self) -> dict[str, float]:
        peaks = dict(self._open.evidence) if self._open else {}
        for _, values in self._undecided:
            peaks |= {name: max(value, peaks.get(name, 0.0)) for name, value in values.items()}
        return peaks

    def _close(self) -> list[Event]:
        event, self._open = self._open, None
        if event is None:
            return []
        end_s = self._last_on_s + 1 / TICKS_PER_S - self._delay_s
        return [replace(event, phase="end", duration_s=max(end_s - event.onset_s, event.duration_s))]
