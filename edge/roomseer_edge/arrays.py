"""The array type of annotations, and the one bit of arithmetic that every task shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Shapes and element types are stated in names and docstrings."""


def softmax(log_scores: Array) -> Array:
    """Probabilities along the last axis, from unnormalised logarithms."""
    scores = np.exp(log_scores - log_scores.max(axis=-1, keepdims=True))
    return np.asarray(scores / scores.sum(axis=-1, keepdims=True))
