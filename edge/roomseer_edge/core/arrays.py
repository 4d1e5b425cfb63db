"""The array type of annotations, and the arithmetic that tasks share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Shapes and element types are stated in names and docstrings."""


def median(values: Array) -> Array:
    """Along the last axis. `np.median` spends most of its time on overhead, and loads a megabyte more."""
    count = values.shape[-1]
    middle = [(count - 1) // 2, count // 2]
    ranked = np.partition(values, middle)
    return np.asarray((ranked[..., middle[0]] + ranked[..., middle[1]]) / 2)


def softmax(log_scores: Array) -> Array:
    """Probabilities along the last axis, from unnormalised logarithms."""
    scores = np.exp(log_scores - log_scores.max(axis=-1, keepdims=True))
    return np.asarray(scores / scores.sum(axis=-1, keepdims=True))
