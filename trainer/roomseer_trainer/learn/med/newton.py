"""MED for a linear score, solved for the mean weights.

That problem is the conjugate of the tutorial's. It is smooth, convex and unconstrained, and it has one
unknown for each term instead of each row.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.med.margins import Margins
from roomseer_trainer.learn.med.priors import WeightPrior

MAX_STEPS = 300
TOLERANCE = 1e-8
"""The share of the cost that a further step may promise to save."""
_LENGTHS = 0.4 ** np.arange(40)


def solve(design: Array, margins: Margins, prior: WeightPrior, start: Array) -> tuple[Array, bool]:
    """The weights, and whether they converged. `design` is (rows, terms), the last being the bias's."""
    weights, scores = start, design @ start
    of_rows, of_weights = margins(scores), prior(weights)
    for _ in range(MAX_STEPS):
        cost, gradient = of_rows[0] + of_weights[0], of_rows[1] @ design + of_weights[1]
        step = -_divided_by_hessian(gradient, design, of_rows[2], of_weights[2])
        promised = -gradient @ step
        if abs(promised) <= TOLERANCE * max(cost, 1):
            return weights, True
        score_step = design @ step
        for length in _LENGTHS:
            of_rows, of_weights = margins(scores + length * score_step), prior(weights + length * step)
            if of_rows[0] + of_weights[0] <= cost - 0.1 * length * promised:
                break
        else:
            break
        weights, scores = weights + length * step, scores + length * score_step
    return weights, False


def _divided_by_hessian(gradient: Array, design: Array, of_rows: Array, of_weights: Array) -> Array:
    """Only the support rows have curvature. If the terms outnumber them, Woodbury's identity is cheaper."""
    support, scales = of_rows > 0, of_weights**-0.5
    rows, target = design[support], gradient * scales
    rows *= scales
    rows *= np.sqrt(of_rows[support, None])
    if len(rows) >= len(scales):
        return np.asarray(scales * _ridge_solve(rows.T @ rows, target))
    return np.asarray(scales * (target - _ridge_solve(rows @ rows.T, rows @ target) @ rows))


def _ridge_solve(gram: Array, target: Array) -> Array:
    """(I + gram)^-1 target. The identity grows where rounding would otherwise swallow it."""
    diagonal = np.diag_indices_from(gram)
    gram[diagonal] = 1 + gram[diagonal] * (1 + 1e-13)
    return np.asarray(cho_solve(cho_factor(gram, check_finite=False), target, check_finite=False))
