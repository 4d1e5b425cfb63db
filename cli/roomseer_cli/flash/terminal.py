"""The questions and the progress of `roomseer flash`, on standard error."""

import sys
from dataclasses import dataclass
from pathlib import Path

import typer

from roomseer_edge.core.errors import InputError


@dataclass
class TerminalOperator:
    """The person at the terminal, if there is one."""

    has_agreed: bool
    """To every loss, with --yes."""
    _is_swapping: bool = False

    def confirm(self, loss: str, insist: bool = False) -> None:
        if self.has_agreed and not insist:
            return
        if not sys.stdin.isatty():
            raise InputError(
                "roomseer flash", " ".join(loss.split()), "To agree without a terminal, add --yes"
            )
        if not typer.confirm(f"{loss}\nGo on?", abort=not self._is_swapping, err=True):
            raise InputError("That disk", "was left as it is", "Insert another")

    def await_card(self, room: str, place: Path, number: int, count: int) -> None:
        self._is_swapping = True
        request = f"Card {number} of {count}: insert the one for {room} at {place}, and press Enter"
        typer.prompt(request, default="", show_default=False, err=True)


def show_progress(step: str, done_bytes: int, total_bytes: int) -> None:
    if sys.stderr.isatty():
        line = f"{step} {100 * done_bytes // total_bytes}%" if done_bytes < total_bytes else ""
        print(f"{line:20}", end="\r", file=sys.stderr, flush=True)
