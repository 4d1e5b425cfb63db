"""Fit a Gaussian mixture that is conditioned on its inputs: gates that choose among linear experts."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.mixtures import GatedExperts, expert_log_densities, log_peaks, log_sum_and_shares
from roomseer_trainer.learn.cem.ascent import EM_TOLERANCE, TOLERANCE, Fit, has_settled
from roomseer_trainer.learn.cem.bound import ANNEALING, ConditionalLikelihood
from roomseer_trainer.learn.cem.family import Family
from roomseer_trainer.learn.numerics import clusters

MAX_ITERATIONS = 500
_WARM_ITERATIONS = 5
_GATE_STEPS = 8
_NEGLIGIBLE_SHARE = 1e-12
"""Most samples belong wholly to other experts, and leaving them out spares most of the work."""
_RIDGE = 0.01
_SCATTER = 1e-3
"""With `_RIDGE`, the experts' prior on standardised data: one imagined residual of this variance."""


def fit_experts(
    inputs: Array,
    targets: Array,
    components: int,
    *,
    family: Family | None = None,
    plain_em: bool = False,
    penalty: float = 1.0,
    over_relax: bool = True,
    max_iterations: int = MAX_ITERATIONS,
    seed: int = 0,
) -> Fit[GatedExperts]:
    """EM on the joint density of `inputs` (samples, D) and `targets` (samples, O), then conditional EM.

    Both may have any units, and must be finite. `penalty` keeps the gates soft.
    """
    family, units = family or Family.of(inputs), Family.of(targets, full=False).basis
    state = _State(family, inputs, units.linear_terms(targets)[:, 1:], components, seed)
    objectives, converged = state.by_em(max_iterations)
    if not plain_em and components > 1:
        likelihood = ConditionalLikelihood(state.statistics, penalty, over_relax)
        for temperature in ANNEALING:
            state.by_cem(likelihood, _WARM_ITERATIONS, temperature)
        objectives, converged = state.by_cem(likelihood, max_iterations)
    weights, whiteners = state.weights * units.scale, state.whiteners / units.scale[:, None]
    weights[0] += units.centre
    model = GatedExperts(**vars(family.basis), gates=state.gates, weights=weights, whiteners=whiteners)
    return Fit(model, objectives, converged)


class _State:
    """A fit to standardised targets. It starts from k-means over inputs and targets together."""

    def __init__(self, family: Family, inputs: Array, targets: Array, components: int, seed: int) -> None:
        self._family, self._targets = family, targets
        self._terms, self.statistics = family.basis.linear_terms(inputs), family.basis.statistics(inputs)
        shares = np.eye(components)[clusters(np.hstack([self._terms, targets]), components, seed)[1]]
        self.gates = family.likeliest(self.statistics, shares)
        self._refit_experts(shares)

    def by_em(self, max_iterations: int) -> tuple[list[float], bool]:
        objectives: list[float] = []
        for _ in range(max_iterations):
            log_likelihoods, shares = log_sum_and_shares(self.statistics @ self.gates + self._evidence)
            objectives.append(float(log_likelihoods.sum()))
            if has_settled(objectives, EM_TOLERANCE * self._targets.size):
                return objectives, True
            self.gates = self._family.likeliest(self.statistics, shares)
            self._refit_experts(shares)
        return objectives, False

    def by_cem(
        self, likelihood: ConditionalLikelihood, max_iterations: int, temperature: float = 1.0
    ) -> tuple[list[float], bool]:
        """The experts stand only in the first log-sum, so Jensen alone bounds them. The gates need both."""
        objectives: list[float] = []
        for _ in range(max_iterations):
            scores = self.statistics @ self.gates + self._evidence
            self._refit_experts(log_sum_and_shares(scores, temperature)[1])
            fit = likelihood.maximise(self.gates, self._evidence, _GATE_STEPS, temperature)
            self.gates = fit.model
            objectives.append(fit.objectives[-1] + self._log_prior())
            if has_settled(objectives, 4 * TOLERANCE * self._targets.size):
                return objectives, True
        return objectives, False

    def _refit_experts(self, shares: Array) -> None:
        weights, whiteners = zip(*map(self._likeliest_expert, shares.T), strict=True)
        self.weights, self.whiteners = np.stack(weights, axis=1), np.stack(whiteners)
        residuals = self._targets[:, None] - np.tensordot(self._terms, self.weights, 1)
        self._evidence = expert_log_densities(residuals, self.whiteners)

    def _likeliest_expert(self, shares: Array) -> tuple[Array, Array]:
        rows = np.flatnonzero(shares > _NEGLIGIBLE_SHARE)
        roots = np.sqrt(shares[rows, None])
        terms, targets = self._terms[rows] * roots, self._targets[rows] * roots
        weights = np.linalg.solve(terms.T @ terms + _RIDGE * np.eye(terms.shape[1]), terms.T @ targets)
        residuals = targets - terms @ weights
        scatter = residuals.T @ residuals + _RIDGE * weights.T @ weights
        covariance = (scatter + _SCATTER * np.eye(len(scatter))) / (shares.sum() + 1)
        return weights, np.linalg.inv(np.linalg.cholesky(covariance)).T

    def _log_prior(self) -> float:
        slopes = self.weights.swapaxes(0, 1) @ self.whiteners
        spread = _RIDGE * np.sum(slopes**2) + _SCATTER * np.sum(self.whiteners**2)
        return float(log_peaks(self.whiteners).sum() - spread / 2)
