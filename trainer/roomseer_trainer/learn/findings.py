"""What a fitted learner adds to a training report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from roomseer_edge.core.arrays import Array


@dataclass(frozen=True)
class Chart:
    """A line chart for a report, as data."""

    title: str
    caption: str
    x_label: str
    y_label: str
    lines: Mapping[str, tuple[Array, Array]]
    """Each line's x and y, by its name."""
    log_x: bool = False


@dataclass(frozen=True, kw_only=True)
class Findings:
    """A fitted learner's own section of a report: notes, figures and charts."""

    notes: Sequence[str] = ()
    """Paragraphs of plain text."""
    figures: Mapping[str, float] = field(default_factory=dict)
    """Finite numbers by snake_case names, which `roomseer fit --json` prints too."""
    charts: Sequence[Chart] = ()
