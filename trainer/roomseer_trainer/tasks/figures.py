"""What `evaluate` reports for a task that gives each example one class."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roomseer_edge.core.errors import InputError


def classification_figures(truths: Sequence[str], answers: Sequence[str | None]) -> dict[str, Any]:
    if not truths:
        raise InputError("the data", "give this task nothing to judge", "Add longer or clearer examples")
    labels = np.array(truths)
    right = np.array([truth == answer for truth, answer in zip(truths, answers, strict=True)])
    recall = {label: float(right[labels == label].mean()) for label in sorted(set(truths))}
    return {
        "accuracy": float(right.mean()),
        "balanced_accuracy": float(np.mean(list(recall.values()))),
        "recall": recall,
        "examples": len(truths),
    }
