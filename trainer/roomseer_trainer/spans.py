"""Timed labels, as a recording's table gives them or a composed scene implies them."""

from dataclasses import dataclass

from roomseer_edge.core.readings import TICKS_PER_S

EARLY_S, LATE_S = 0.5, 1.5
"""How far outside its label an event may show: labels are rough, and the lower tasks take time."""


@dataclass(frozen=True)
class Span:
    """A labelled interval of a recording."""

    label: str
    start_s: float
    end_s: float

    def ticks(self, early_s: float = 0.0, late_s: float = 0.0) -> slice:
        start = max(round((self.start_s - early_s) * TICKS_PER_S), 0)
        return slice(start, max(round((self.end_s + late_s) * TICKS_PER_S), start + 1))

    @property
    def reach(self) -> slice:
        return self.ticks(EARLY_S, LATE_S)
