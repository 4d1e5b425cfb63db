"""Tasks: media and labels in, a fitted task out."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.errors import InputError
from roomseer_export.fitted import FittedTask
from roomseer_trainer.report import Report


@dataclass(frozen=True)
class TrainOptions:
    """The settings that every task's `train` takes."""

    base: Bundle
    """Supplies the lower layers and the face networks."""
    model: str | None = None
    """A learner's name; None is the task's default."""
    seed: int = 0
    on_report: Callable[[Report], None] | None = None
    """A task hands its report to this. Without it, nobody will read one, and the task can save the work."""

    def chosen_model(self, known: Sequence[str]) -> str:
        """`model`, checked against a task's own; the first of those is the default."""
        if self.model not in (None, *known):
            raise InputError(
                f"--model {self.model}", "does not suit this task", f"Choose from {', '.join(known)}"
            )
        return self.model or known[0]


class TaskTrainer(Protocol):
    """What each task's module provides. `data` is a folder per class, or a folder with labels.csv."""

    def train(self, data: Path, options: TrainOptions) -> FittedTask: ...

    def evaluate(self, bundle: Bundle, data: Path) -> dict[str, Any]:
        """Figures that JSON can hold, `accuracy` among them, from the code that a device runs."""


def trainer_for(task: str) -> TaskTrainer:
    return cast(TaskTrainer, importlib.import_module(f"{__name__}.{task}"))
