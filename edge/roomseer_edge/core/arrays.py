"""The array type of annotations, and the arithmetic that tasks share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Shapes and element types are stated in names and docstrings."""


def median(values: Array) -> Array:
    """Along the last axis. `np.median` spends most of its time on overhead, and loads a megabyte more."""
    half, is_odd = divmod(values.shape[-1], 2)
    ranked = np.partition(values, half)  # several times faster for one rank than for two
    upper = ranked[..., half]
    return np.asarray(((upper if is_odd else ranked[..., :half].max(axis=-1)) + upper) / 2)


def softmax(log_scores: Array) -> Array:
    """Probabilities along the last axis, from unnormalised logarithms."""
    scores = np.exp(log_scores - log_scores.max(axis=-1, keepdims=True))
    return np.asarray(scores / scores.sum(axis=-1, keepdims=True))
