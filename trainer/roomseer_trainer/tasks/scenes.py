"""A scene is a recording as the lower tasks perceived it, with its timed labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.events.cues import CueReader
from roomseer_edge.senses import TICKS_PER_S, Moment, Senses
from roomseer_edge.sources.chunks import Chunk

EARLY_S, LATE_S = 0.5, 1.5
"""How far outside its label an event may show: labels are rough, and the lower tasks take time."""


@dataclass(frozen=True)
class Span:
    label: str
    start_s: float
    end_s: float

    def ticks(self, early_s: float = 0.0, late_s: float = 0.0) -> slice:
        start = max(round((self.start_s - early_s) * TICKS_PER_S), 0)
        return slice(start, max(round((self.end_s + late_s) * TICKS_PER_S), start + 1))

    @property
    def reach(self) -> slice:
        return self.ticks(EARLY_S, LATE_S)


@dataclass(frozen=True)
class Scene:
    moments: Sequence[Moment]
    spans: Sequence[Span]
    group: str = ""
    """Scenes of one group never stand on both sides of a split."""

    def tick_labels(self) -> list[str | None]:
        labels = np.full(len(self.moments), None)
        for span in self.spans:
            labels[span.ticks()] = span.label
        return list(labels)

    def spans_of(self, label: str) -> list[Span]:
        return [span for span in self.spans if span.label == label]

    def ticks_with(self, label: str, early_s: float = 0.0, late_s: float = 0.0) -> Array:
        mask = np.zeros(len(self.moments), bool)
        for span in self.spans_of(label):
            mask[span.ticks(early_s, late_s)] = True
        return mask

    def ticks_without(self, label: str) -> Array:
        """A mask of the ticks that are out of reach of every such event."""
        return ~self.ticks_with(label, EARLY_S, LATE_S)

    def read(self, reader: CueReader) -> Array:
        """The cue at each tick, NaN where its sensor is missing."""
        return np.array([reader.read(moment) for moment in self.moments], float)


def perceive(senses: Senses, chunks: Iterable[Chunk]) -> list[Moment]:
    return [moment for chunk in chunks for moment in senses.push(chunk)] + senses.finish()
