"""The conditional likelihood of a mixture, between Jensen's inequality and its reverse.

A component's log p(m, x) is linear in its natural parameters: s_m = theta_m . T(x). With the evidence
e_m = log p(y | m, x),

    log p(y | x) = log sum_m exp(s_m + e_m) - log sum_m exp(s_m).

When the scores move by d, Jensen bounds the first sum from below by its tangent. The second is negated, and
needs a bound from above. With h = softmax(s), its Hessian diag(h) - h h' has no eigenvalue over 1/2, so

    log sum_m exp(s_m + d_m) <= log sum_m exp(s_m) + h . d + REVERSE_JENSEN_WEIGHT / 2 * |d|^2

for every d. The tutorial puts the same weight on each sample's squared distance from a component, which
charges every direction for all of them. Here samples add their outer products, so the steps are longer.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.mixtures import log_sum_and_shares
from roomseer_trainer.learn.cem.ascent import TOLERANCE, Fit, ascend

REVERSE_JENSEN_WEIGHT = 0.5
ANNEALING = (1.5, 1.2)
"""The temperatures before 1. A warm E step shares samples out more evenly, which smooths local peaks away."""
_JITTER = 1e-6
"""Curvature can be added to a bound freely. This lets collinear statistics be solved for."""


class ConditionalLikelihood:
    """The log-likelihood of a mixture's answers given its inputs, with the bound that maximises it.

    `statistics` are (samples, P), whose first is the constant 1, and parameters are (P, components).
    `penalty` is the precision of a Gaussian prior about zero on all parameters but the constant's.
    """

    def __init__(self, statistics: Array, penalty: float, over_relax: bool = True) -> None:
        self._statistics, self._over_relax = statistics, over_relax
        self._precisions = np.append(0.0, np.full(statistics.shape[1] - 1, penalty))
        curvature = REVERSE_JENSEN_WEIGHT * statistics.T @ statistics + np.diag(self._precisions + _JITTER)
        self._factor = cho_factor(curvature)

    def evaluate(self, parameters: Array, evidence: Array, temperature: float = 1.0) -> tuple[float, Array]:
        """The value and gradient, given log p(answer | component, sample), (samples, components)."""
        scores, pull = self._statistics @ parameters, self._precisions[:, None] * parameters
        joint, attraction = log_sum_and_shares(scores + evidence, temperature)
        marginal, repulsion = log_sum_and_shares(scores)
        value = (joint - marginal).sum() - np.vdot(pull, parameters) / 2
        return float(value), self._statistics.T @ (attraction - repulsion) - pull

    def bound_step(self, gradient: Array) -> Array:
        return np.asarray(cho_solve(self._factor, gradient, check_finite=False))

    def maximise(
        self, start: Array, evidence: Array, max_iterations: int, temperature: float = 1.0
    ) -> Fit[Array]:
        return ascend(
            lambda parameters: self.evaluate(parameters, evidence, temperature),
            lambda _: self.bound_step,
            start,
            max_iterations=max_iterations,
            min_gain=TOLERANCE * len(evidence),
            over_relax=self._over_relax,
        )
