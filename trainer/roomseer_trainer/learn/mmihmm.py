"""The maximum mutual information HMM of Sebe, Cohen, Garg and Huang (2005), chapter 5.

It maximises F = alpha log P(data) - (1 - alpha) H(X | Q): states that explain the data and also say much
about it. With alpha = 1 it is an ordinary HMM. Emissions are categorical, or one Gaussian for each state.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import xlogy

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.emissions import Categorical, GaussianMixtures
from roomseer_trainer.learn.hmm import HMM, SETTLED_GAIN, Batch, Expectations

ALPHAS = (1.0, 0.9, 0.75, 0.6, 0.45, 0.3)
PSEUDO_COUNT = 0.5
_HALVINGS = 8


def fit_mmihmm(
    model: HMM,
    sequences: Sequence[Array],
    alpha: float,
    paths: Sequence[Array] | None = None,
    iterations: int = 10,
) -> HMM:
    """Supervised if `paths` of states are given, when `model` lends only its shape; else EM from `model`."""
    batch = Batch(sequences)
    observed = None if paths is None else _observed(paths, len(model.start))
    running = len(sequences) - np.cumsum(np.bincount([len(sequence) for sequence in sequences]))[:-1]
    last_gain = np.inf
    for iteration in range(iterations):
        expected = observed or model.expect(batch)
        likeliest = model.maximise(batch, expected, PSEUDO_COUNT)
        if observed and iteration == 0:
            model = likeliest
        before = _expected_objective(model, batch, expected, running, alpha)
        pressures = (1 - alpha) / alpha * state_shares(model, running).T @ running
        model = replace(
            model, emissions=_sharpened(model, likeliest, expected.occupancy.sum(axis=1), pressures)
        )
        counts = expected.transition_counts + PSEUDO_COUNT
        model = _with_better_transitions(model, counts, running * (1 - alpha) / alpha)
        last_gain = _expected_objective(model, batch, expected, running, alpha) - before
    return replace(model, converged=bool(last_gain < SETTLED_GAIN * batch.observations.size))


def choose_alpha(validation_score: Callable[[float], float]) -> float:
    """The best of `ALPHAS`; of equals, the nearest to maximum likelihood."""
    return max(ALPHAS, key=validation_score)


def state_shares(model: HMM, running: Array) -> Array:
    """P(state at t) before any observation, (T, S)."""
    shares = [model.start]
    for _ in running[1:]:
        shares.append(shares[-1] @ model.transitions)
    return np.array(shares)


def conditional_entropy(model: HMM, running: Array) -> float:
    """H(X | Q) in nats, where `running[t]` sequences reach time t."""
    return float(running @ state_shares(model, running) @ _entropies(model))


def _expected_objective(
    model: HMM, batch: Batch, expected: Expectations, running: Array, alpha: float
) -> float:
    """F, less a constant, if the states were as `expected`."""
    of_emissions = np.vdot(expected.occupancy, model.emissions.log_likelihood(batch.observations))
    of_transitions = xlogy(expected.transition_counts, model.transitions).sum()
    return float(alpha * (of_emissions + of_transitions) - (1 - alpha) * conditional_entropy(model, running))


def _observed(paths: Sequence[Array], states: int) -> Expectations:
    counts = np.zeros((states, states))
    for path in paths:
        np.add.at(counts, (path[:-1], path[1:]), 1)
    return Expectations(0.0, np.eye(states)[:, Batch(paths).observations], counts)


def _entropies(model: HMM) -> Array:
    if isinstance(model.emissions, Categorical):
        return np.asarray(-xlogy(model.emissions.probabilities, model.emissions.probabilities).sum(axis=1))
    assert isinstance(model.emissions, GaussianMixtures)
    return np.asarray(np.log(2 * np.pi * np.e * model.emissions.variances[:, 0]).sum(axis=1) / 2)


def _sharpened(model: HMM, likeliest: HMM, visits: Array, pressures: Array) -> Categorical | GaussianMixtures:
    """Trade each state's `visits` worth of likelihood against `pressures` times its entropy."""
    plain = likeliest.emissions
    if isinstance(plain, GaussianMixtures):  # equation 5.15
        variances = plain.variances * (visits / (visits + pressures + 1e-12))[:, None, None]
        return replace(plain, variances=np.maximum(variances, plain.min_variance))
    assert isinstance(plain, Categorical) and isinstance(model.emissions, Categorical)
    # b log b lies above its tangent, so maximising with the tangent in its place always raises F. This
    # reaches the solution of equation 5.9 with no choice between the branches of Lambert's W.
    counts = plain.probabilities * (visits + plain.pseudo_count * plain.probabilities.shape[1])[:, None]
    slopes = pressures[:, None] * np.log(model.emissions.probabilities)
    return replace(plain, probabilities=_maximise_rows(counts, slopes))


def _with_better_transitions(model: HMM, counts: Array, weights: Array) -> HMM:
    """Equation 5.13, with the derivative by a backward recursion, and the step halved until F rises."""
    shares, entropies = state_shares(model, weights), _entropies(model)
    slopes, onward = np.zeros_like(counts), np.zeros_like(entropies)
    for time in range(len(weights) - 1, 0, -1):
        onward = model.transitions @ onward - weights[time] * entropies
        slopes += np.outer(shares[time - 1], onward)

    def objective(candidate: HMM) -> float:
        return float(xlogy(counts, candidate.transitions).sum()) - conditional_entropy(candidate, weights)

    step, present = _maximise_rows(counts, slopes) - model.transitions, objective(model)
    candidates = (
        replace(model, transitions=model.transitions + step / 2**halvings) for halvings in range(_HALVINGS)
    )
    return next((candidate for candidate in candidates if objective(candidate) >= present), model)


def _maximise_rows(counts: Array, slopes: Array) -> Array:
    """For each row, the distribution p that maximises sum(counts log p + slopes p)."""
    return np.array([_maximise(*row) for row in zip(counts, slopes, strict=True)])


def _maximise(counts: Array, slopes: Array) -> Array:
    """The maximum is counts / (multiplier - slopes), at the multiplier that makes it sum to one."""
    gaps = slopes.max() - slopes
    low, high = counts[gaps.argmin()] / 2, 2 * counts.sum()
    shares = counts / (
        brentq(lambda excess: (counts / (excess + gaps)).sum() - 1, low, high, xtol=1e-300) + gaps
    )
    return np.asarray(shares / shares.sum())
