"""Progress bars for long work."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterable[Item]:
    """Show a bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        return items
    return track(items, description, total=total, console=Console(stderr=True), transient=True)


def working_on(description: str) -> AbstractContextManager[object]:
    """A spinner, for work whose length is not known."""
    return Console(stderr=True).status(description) if sys.stderr.isatty() else nullcontext()
