"""Records rooms' states as spans: stretches of time in which nothing changed."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from roomseer_deploy.dashboard.payloads import State
from roomseer_deploy.dashboard.room import Room
from roomseer_deploy.fleet.contact import SILENT_AFTER_S
from roomseer_deploy.history.days import DAY_S
from roomseer_deploy.history.writer import HistoryWriter
from roomseer_edge.core.messages import ONLINE

MIN_SPAN_S = 1.0
"""Between urgent changes, which do not wait for `Timing.step_s` as the others do."""

Cells = tuple[object, ...]
"""A span's columns after its device, start and end. Without any, the span is not stored."""


@dataclass(frozen=True)
class Series:
    """A table of spans, and what it holds of a state."""

    table: str
    cells: Callable[[State], Cells]
    is_urgent: Callable[[Cells, Cells], bool] = lambda old, new: False


def _occupancy_cells(state: State) -> Cells:
    return (state.occupancy, None, None) if state.paused else (state.occupancy, state.people, state.activity)


def _zone_cells(state: State) -> Cells:
    return (json.dumps(state.zone_counts, separators=(",", ":")),) if state.zones else ()


OCCUPANCY = Series("spans", _occupancy_cells, is_urgent=lambda old, new: old[0] != new[0])
ZONES = Series("zone_spans", _zone_cells)


@dataclass
class _Span:
    start_s: float
    end_s: float
    cells: Cells
    stretch: object


class SpanRecorder:
    """Writes one series for all rooms, and holds each room's open span."""

    def __init__(self, series: Series, history: HistoryWriter, step_s: float) -> None:
        self._series, self._history, self._step_s = series, history, step_s
        self._spans: dict[str, _Span] = {}
        history.on_forgetting(lambda device: self._spans.pop(device, None))

    def record(self, rooms: Iterable[Room], now_s: float) -> None:
        """A span reaches to the last word from its room, and no further. A short absence leaves a gap too."""
        for room in rooms:
            span, heard_s = self._spans.get(room.name), room.state_heard_s
            if heard_s is not None and (span is None or heard_s > span.end_s):
                self._note(room, heard_s, now_s if room.status == ONLINE else math.inf)

    def _note(self, room: Room, heard_s: float, now_s: float) -> None:
        span, cells = self._spans.get(room.name), self._series.cells(room.state)
        if span and span.stretch is room.stretch and heard_s - span.end_s <= SILENT_AFTER_S:
            is_urgent = self._series.is_urgent(span.cells, cells)
            if now_s - span.end_s < (min(self._step_s, MIN_SPAN_S) if is_urgent else self._step_s):
                return
            span.end_s = heard_s
            self._write(room.name, span)
            if cells == span.cells:
                return
        if heard_s >= self._history.remembered_from_s(room.name):
            self._spans[room.name] = _Span(heard_s, heard_s, cells, room.stretch)

    def _write(self, device: str, span: _Span) -> None:
        if span.cells:
            row = device, span.start_s, span.end_s, *span.cells
            statement = f"INSERT OR REPLACE INTO {self._series.table} VALUES ({', '.join('?' * len(row))})"
            self._history.write(statement, *row, is_expendable=True)
        if span.end_s - span.start_s > DAY_S:  # or a room that never changes would never expire
            span.start_s = span.end_s
