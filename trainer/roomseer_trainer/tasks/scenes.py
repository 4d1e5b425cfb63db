"""A scene is a recording as the lower tasks perceived it, with its timed labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Chunk
from roomseer_edge.core.readings import Moment
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.tasks.events.cues import CueReader
from roomseer_trainer.spans import EARLY_S, LATE_S, Span


@dataclass(frozen=True)
class Scene:
    """A recording as the lower tasks perceived it, tick by tick, with its timed labels."""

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
        return self.read_each([reader])[0]

    def read_each(self, readers: Sequence[CueReader]) -> list[Array]:
        """Several cues in one pass, since the moments may have to be unpacked."""
        values = np.empty((len(readers), len(self.moments)))
        for tick, moment in enumerate(self.moments):
            values[:, tick] = [reader.read(moment) for reader in readers]
        return list(values)


def perceive(senses: Senses, chunks: Iterable[Chunk]) -> list[Moment]:
    return list(stream_moments(senses, chunks))


def stream_moments(senses: Senses, chunks: Iterable[Chunk]) -> Iterator[Moment]:
    for chunk in chunks:
        yield from senses.push(chunk)
    yield from senses.finish()
