"""MED for a linear score, solved for the mean weights.

That problem is the conjugate of the tutorial's. It is smooth, convex and unconstrained, and it has one
unknown for each term instead of each row.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.med.margins import Margins
from roomseer_trainer.learn.med.priors import WeightPrior

MAX_STEPS = 300
TOLERANCE = 1e-8
"""The share of the cost that a further step may promise to save."""
_LENGTHS = 0.4 ** np.arange(40)


def solve(
    design: Array, margins: Margins, prior: WeightPrior, start: Array, tolerance: float = TOLERANCE
) -> tuple[Array, bool]:
    """The weights, and whether they converged. `design` is (rows, terms), the last being the bias's."""
    weights, scores, hessian = start, design @ start, _Hessian(design, prior)
    of_rows, of_weights = margins(scores), prior(weights)
    for _ in range(MAX_STEPS):
        cost, gradient = of_rows[0] + of_weights[0], of_rows[1] @ design + of_weights[1]
        step = -hessian.divide(gradient, of_rows[2], of_weights[2])
        promised = -gradient @ step
        if abs(promised) <= tolerance * max(cost, 1):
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


@dataclass
class _Hessian:
    """The cost's second derivative: the prior's diagonal, and a part for each support row."""

    design: Array
    prior: WeightPrior
    _kernel: Array | None = None

    def divide(self, gradient: Array, of_rows: Array, of_weights: Array) -> Array:
        """Given the curvatures. If the terms outnumber the support rows, Woodbury's identity is cheaper."""
        support, scales = np.flatnonzero(of_rows > 0), of_weights**-0.5
        roots, target = np.sqrt(of_rows[support]), gradient / of_weights
        if len(support) >= len(scales):
            rows = self.design[support]
            rows *= scales
            rows *= roots[:, None]
            return np.asarray(scales * _ridge_solve(rows.T @ rows, gradient * scales))
        gram, pulls = self._kernel_of(support, scales), np.zeros(len(of_rows))
        gram *= roots
        gram *= roots[:, None]
        pulls[support] = roots * _ridge_solve(gram, roots * (self.design @ target)[support])
        return np.asarray(target - pulls @ self.design / of_weights)

    def _kernel_of(self, support: Array, scales: Array) -> Array:
        """The scaled rows' dot products. Without switches the scales are fixed, so all steps share them."""
        if self._kernel is None and self.prior.on_probability == 1 and 2 * len(support) > len(self.design):
            self._kernel = _dot_products(self.design * scales)
        if self._kernel is None:
            return _dot_products(self.design[support] * scales)
        return self._kernel[support].take(support, axis=1)


def _dot_products(rows: Array) -> Array:
    return np.asarray(rows @ rows.T)


def _ridge_solve(gram: Array, target: Array) -> Array:
    """(I + gram)^-1 target, spoiling `gram`. The identity grows where rounding would otherwise swallow it."""
    np.fill_diagonal(gram, 1 + gram.diagonal() * (1 + 1e-13))
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(cho_solve(factor, target, check_finite=False))
