import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import softmax

from roomseer_trainer.learn.emissions import Categorical, GaussianMixtures
from roomseer_trainer.learn.hmm import HMM
from roomseer_trainer.learn.mmihmm import PSEUDO_COUNT, choose_alpha, conditional_entropy, fit_mmihmm

RNG = np.random.default_rng(0)
PATHS = [np.cumsum(RNG.random(60) < 0.2) % 2 for _ in range(4)]
SYMBOLS = [np.where(RNG.random(60) < 0.6, 2 * path, RNG.integers(3, size=60)) for path in PATHS]
VECTORS = [RNG.normal(2 * path, 1 + path)[:, None] for path in PATHS]
RUNNING = np.full(60, 4)
CHAIN = (np.array([0.5, 0.5]), np.array([[0.7, 0.3], [0.3, 0.7]]))
DISCRETE = HMM(*CHAIN, Categorical(np.array([[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]), PSEUDO_COUNT))
GAUSSIAN = HMM(*CHAIN, GaussianMixtures(np.ones((2, 1)), np.array([[[0.0]], [[1.0]]]), np.ones((2, 1, 1))))
KINDS = pytest.mark.parametrize(("start", "sequences"), [(DISCRETE, SYMBOLS), (GAUSSIAN, VECTORS)])


def objective(model, sequences, alpha, paths=None):
    """F, with the pseudo-counts as a prior."""
    if paths is None:
        fit = model.log_likelihoods(sequences).sum()
    else:
        fit = sum(
            np.log(model.transitions[path[:-1], path[1:]]).sum()
            + model.emissions.log_likelihood(sequence)[path, np.arange(len(path))].sum()
            for sequence, path in zip(sequences, paths, strict=True)
        )
    tables = [model.transitions, getattr(model.emissions, "probabilities", 1)]
    prior = PSEUDO_COUNT * sum(np.log(table).sum() for table in tables)
    return alpha * (fit + prior) - (1 - alpha) * conditional_entropy(model, RUNNING)


@KINDS
@pytest.mark.parametrize("paths", [PATHS, None])
@pytest.mark.parametrize("alpha", [0.3, 0.75])
def test_the_objective_never_falls(start, sequences, paths, alpha):
    models = [fit_mmihmm(start, sequences, alpha, paths, iterations) for iterations in range(1, 7)]
    history = [objective(model, sequences, alpha, paths) for model in models]
    assert np.diff(history).min() > -1e-9
    assert history[-1] > history[0]


@pytest.mark.parametrize("alpha", [0.45, 0.9])
def test_the_discrete_fit_is_what_a_general_optimiser_finds(alpha):
    fitted = fit_mmihmm(DISCRETE, SYMBOLS, alpha, PATHS, iterations=200)

    def model(logits):
        emissions = Categorical(softmax(logits[4:].reshape(2, 3), axis=1))
        return HMM(fitted.start, softmax(logits[:4].reshape(2, 2), axis=1), emissions)

    best = model(minimize(lambda logits: -objective(model(logits), SYMBOLS, alpha, PATHS), np.zeros(10)).x)
    assert_allclose(fitted.transitions, best.transitions, atol=1e-3)
    assert_allclose(fitted.emissions.probabilities, best.emissions.probabilities, atol=1e-3)


@KINDS
def test_less_alpha_means_less_entropy(start, sequences):
    entropies = [
        conditional_entropy(fit_mmihmm(start, sequences, alpha, PATHS), RUNNING) for alpha in (1, 0.7, 0.4)
    ]
    assert entropies[0] > entropies[1] > entropies[2]


def test_alpha_one_is_maximum_likelihood():
    fitted, states, values = (
        fit_mmihmm(GAUSSIAN, VECTORS, 1, PATHS),
        np.concatenate(PATHS),
        np.concatenate(VECTORS),
    )
    assert_allclose(fitted.emissions.variances.ravel(), [values[states == state].var() for state in (0, 1)])


def test_validation_chooses_alpha_and_ties_go_to_maximum_likelihood():
    assert choose_alpha(lambda alpha: -abs(alpha - 0.62)) == 0.6
    assert choose_alpha(lambda alpha: 0.0) == 1
