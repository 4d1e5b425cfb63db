"""Choosing the penalty on rows held out from the training set."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from roomseer_trainer.learn.findings import Chart

Setting = TypeVar("Setting")

UNTUNED_PENALTY = 1.0
CLEARLY_WORSE = 1.02
MIN_POINTS = 5
"""Under the lowest penalties a model may learn nothing, and their errors differ by chance."""


@dataclass(frozen=True)
class PathPoint(Generic[Setting]):
    """A point on a regularisation path: a setting and a penalty, with their held-out error."""

    setting: Setting
    penalty: float
    error: float
    factor: float
    """What calibrates the held-out scores."""


def until_worse(points: Iterable[PathPoint[Setting]]) -> list[PathPoint[Setting]]:
    """Ends a path of rising penalties when two in a row are clearly past its best."""
    path: list[PathPoint[Setting]] = []
    for point in points:
        path.append(point)
        errors = [each.error for each in path]
        if len(path) >= MIN_POINTS and min(errors[-2:]) > CLEARLY_WORSE * min(errors):
            break
    return path


def penalty_chart(paths: Mapping[str, Sequence[PathPoint[Setting]]], measure: str) -> list[Chart]:
    """The held-out error along each path, as one chart; no chart if nothing was tried."""
    lines = {
        name: (np.array([point.penalty for point in path]), np.array([point.error for point in path]))
        for name, path in paths.items()
    }
    caption = (
        "The error on rows held out from the training set. The model has the settings of the lowest point."
    )
    return [Chart("Choosing the penalty", caption, "Penalty", measure, lines, log_x=True)] if lines else []
