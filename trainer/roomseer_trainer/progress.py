"""The progress of long work: bars on a terminal, and plain lines where a command asks for them.

Work is a stack of stages. The outermost one owns the display, and those within it add their rows.
"""

import logging
import sys
import threading
from collections.abc import Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import TextIO, TypeVar, cast

from rich.console import Console
from rich.file_proxy import FileProxy
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

Item = TypeVar("Item")

LINE_EVERY_S = 2.0

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


def with_progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """The items, as a stage that counts them."""
    with _stage(description, len(items) if isinstance(items, Sized) else total) as (display, row):
        for item in items:
            yield item
            display.advance(row)


@contextmanager
def working_on(description: str, lines_to: TextIO | None = None) -> Iterator[None]:
    """A stage of unknown length. Without a terminal, `lines_to` is told of it and of the stages within it."""
    with _stage(description, None) as (display, _), ExitStack() as stack:
        if lines_to and display.disable:
            stack.enter_context(_printing_lines(display, lines_to))
        yield


@contextmanager
def _stage(description: str, total: int | None) -> Iterator[tuple[Progress, TaskID]]:
    with ExitStack() as stack:
        display = _display.get() or stack.enter_context(_opened_display())
        row = display.add_task(description, total=total)
        stack.callback(display.remove_task, row)
        yield display, row


@contextmanager
def _opened_display() -> Iterator[Progress]:
    """It is drawn on standard error, and only if that is a terminal."""
    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        refresh_per_second=4,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        disable=not sys.stderr.isatty(),
    )
    with ExitStack() as stack:
        _display.set(display)
        stack.callback(_display.set, None)
        if not display.disable:
            stack.enter_context(display)
            _log_above(display, stack)
        yield display


def _log_above(display: Progress, stack: ExitStack) -> None:
    """Until the stack closes. A line that is written straight to the terminal would tear the bars."""
    for handler in logging.getLogger().handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr:
            handler.setStream(cast(TextIO, FileProxy(display.console, sys.stderr)))
            stack.callback(handler.setStream, sys.stderr)


@contextmanager
def _printing_lines(display: Progress, file: TextIO) -> Iterator[None]:
    """Names the innermost stage at once, and again every `LINE_EVERY_S`."""
    is_over = threading.Event()

    def print_line() -> None:
        stage = display.tasks[-1]
        count = f": {stage.completed:.0f} of {stage.total:.0f}" if stage.total else ""
        print(f"{stage.description}{count} ({display.tasks[0].elapsed:.0f} s)", file=file, flush=True)

    def keep_printing() -> None:
        with suppress(OSError):  # nobody reads them any more
            while not is_over.wait(LINE_EVERY_S):
                print_line()

    print_line()
    (thread := threading.Thread(target=keep_printing, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()
