"""Warnings about columns of numbers that are valid, but whose scale hides them from a model."""

import logging
from pathlib import Path

import numpy as np

from roomseer_edge.core.arrays import Array

logger = logging.getLogger(__name__)

SWAMPED = 5
"""The deviation of a column, over the range of its middle 90%. Among Gaussian values it is 0.3."""


def warn_if_swamped(path: Path, name: str, values: Array) -> None:
    """One error code, such as 65535, makes the other values all alike once they are standardised."""
    seen = np.sort(values[~np.isnan(values)].astype(float))
    if len(seen) < 3:
        return
    tail = max(len(seen) // 20, 1)
    low, high = seen[tail], seen[-1 - tail]
    if 0 < SWAMPED * (high - low) < seen.std():
        logger.warning(
            "%s: the column %r holds %g, which swamps its usual values of %g to %g. "
            "Empty such cells if they are errors, or else give the column's logarithm.",
            *(path, name, max(seen[0], seen[-1], key=lambda end: abs(end - low)), low, high),
        )


def warn_if_rounded(path: Path, name: str, values: Array) -> None:
    seen = values[~np.isnan(values)]
    if len(seen) and np.ptp(seen) and np.std(seen.astype(np.float32) - seen) > 0.1 * seen.std():
        logger.warning(
            "%s: the values in the column %r differ only after the 7 digits that a model keeps. "
            "Subtract %.0f from them.",
            *(path, name, seen.min()),
        )
