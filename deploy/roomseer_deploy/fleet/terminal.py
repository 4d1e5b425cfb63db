"""A rollout, and a list of rooms, as a terminal shows them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from roomseer_edge.core.messages import printable

_MOST_NAMES = 5


def name_list(names: Sequence[str]) -> str:
    """Short enough for one line, as in "a, b, c, d and 33 more"."""
    shown = _MOST_NAMES - 1
    *first, last = [*names[:shown], f"{len(names) - shown} more"] if len(names) > _MOST_NAMES else names
    return f"{', '.join(first)} and {last}" if first else last


class TerminalDisplay:
    """Shows a rollout as printed lines and a progress bar."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("")

    def say(self, line: str) -> None:
        print(printable(line), flush=True)

    def show_progress(self, done: float, total: int, detail: str) -> None:
        self._progress.update(self._task, completed=done, total=total, description=printable(detail))


@contextmanager
def terminal_display() -> Iterator[TerminalDisplay]:
    console = Console()
    columns = (BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield TerminalDisplay(progress)
