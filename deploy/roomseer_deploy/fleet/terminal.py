"""A rollout as a terminal shows it."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from roomseer_edge.core.messages import printable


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
