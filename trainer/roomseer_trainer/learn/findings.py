"""What a fitted learner has to say about itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from roomseer_edge.core.arrays import Array


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x_label: str
    y_label: str
    lines: Mapping[str, tuple[Array, Array]]
    """Each line's x and y, by its name."""
    log_x: bool = False


@dataclass(frozen=True, kw_only=True)
class Findings:
    notes: Sequence[str] = ()
    """Paragraphs of plain text."""
    figures: Mapping[str, float] = field(default_factory=dict)
    """Finite numbers by snake_case names, which `roomseer fit --json` prints too."""
    charts: Sequence[Chart] = ()
