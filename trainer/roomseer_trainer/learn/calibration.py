"""Temperature scaling, which turns a classifier's scores into calibrated probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar

from roomseer_edge.core.arrays import Array


def calibrate(scores: Array, is_truth: Array) -> tuple[float, float]:
    """The factor that makes the softmax of `scores` fit best, and its log loss. Both are (rows, classes).

    A factor changes no decision. Targets are softened by a row's worth, which keeps the factor finite.
    """
    rows, classes = scores.shape
    targets = (rows * is_truth + 1) / (rows + classes)
    gaps = scores - scores.max(axis=1, keepdims=True)
    mean_gap = (targets * gaps).sum() / rows

    def log_loss(log_factor: float) -> float:
        factor = np.exp(log_factor)
        return float(np.log(np.exp(factor * gaps).sum(axis=1)).mean() - factor * mean_gap)

    best = minimize_scalar(log_loss, bounds=(-8, 6), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x)), float(best.fun)
