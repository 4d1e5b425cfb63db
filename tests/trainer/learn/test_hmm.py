from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM, CategoricalHMM, GaussianHMM
from numpy.testing import assert_allclose

from roomseer_export.graphs.hmm_bank import hmm_bank_graph
from roomseer_trainer.learn.emissions import Categorical, GaussianMixtures
from roomseer_trainer.learn.hmm import HMM, Batch, fit_gaussian_hmm

LENGTHS = [7, 1, 12, 7, 30]


def discrete_hmm(rng, states=3):
    rows = rng.dirichlet(np.ones(states), states + 1)
    return HMM(rows[0], rows[1:], Categorical(rng.dirichlet(np.ones(4), states)))


def gaussian_hmm(rng, states=3, mixture_size=2):
    rows, shape = rng.dirichlet(np.ones(states), states + 1), (states, mixture_size, 2)
    mixtures = GaussianMixtures(
        rng.uniform(1, 3, shape[:2]), rng.normal(size=shape), rng.uniform(0.5, 2, shape)
    )
    return HMM(rows[0], rows[1:], mixtures)


def symbols(rng, length):
    return rng.integers(4, size=length)


def vectors(rng, length):
    return rng.normal(size=(length, 2))


KINDS = pytest.mark.parametrize(("make", "observe"), [(discrete_hmm, symbols), (gaussian_hmm, vectors)])


def path_probabilities(model, sequence):
    likelihoods = np.exp(model.emissions.log_likelihood(sequence))
    return {
        path: model.start[path[0]]
        * model.transitions[path[:-1], path[1:]].prod()
        * likelihoods[path, range(len(path))].prod()
        for path in product(range(len(model.start)), repeat=len(sequence))
    }


@KINDS
def test_likelihood_viterbi_and_filtering_equal_brute_force(make, observe):
    rng = np.random.default_rng(0)
    model, sequence = make(rng), observe(rng, 5)
    paths = path_probabilities(model, sequence)
    assert_allclose(model.log_likelihoods([sequence]), np.log(sum(paths.values())))
    log_probability, path = model.viterbi(sequence)
    assert tuple(path) == max(paths, key=paths.get)
    assert_allclose(log_probability, np.log(max(paths.values())))
    by_last_state = np.bincount([path[-1] for path in paths], list(paths.values()))
    assert_allclose(model.filter(sequence)[-1], by_last_state / by_last_state.sum())


def test_discrete_baum_welch_equals_hmmlearn():
    rng = np.random.default_rng(1)
    model, sequences = discrete_hmm(rng), [symbols(rng, length) for length in LENGTHS]
    peer = CategoricalHMM(3, n_iter=5, tol=-1, init_params="")
    peer.startprob_, peer.transmat_ = model.start, model.transitions
    peer.emissionprob_ = model.emissions.probabilities
    peer.fit(np.concatenate(sequences)[:, None], LENGTHS)
    fitted = model.fit(sequences, iterations=5, tolerance=-1)
    assert_allclose(fitted.start, peer.startprob_, atol=1e-8)
    assert_allclose(fitted.transitions, peer.transmat_, atol=1e-8)
    assert_allclose(fitted.emissions.probabilities, peer.emissionprob_, atol=1e-8)


def test_gaussian_baum_welch_equals_hmmlearn():
    rng = np.random.default_rng(2)
    model, sequences = gaussian_hmm(rng, mixture_size=1), [vectors(rng, length) for length in LENGTHS]
    peer = GaussianHMM(3, n_iter=4, tol=-1, init_params="", covars_prior=0)
    peer.startprob_, peer.transmat_ = model.start, model.transitions
    peer.means_, peer.covars_ = model.emissions.means[:, 0], model.emissions.variances[:, 0]
    peer.fit(np.concatenate(sequences), LENGTHS)
    fitted = model.fit(sequences, iterations=4, tolerance=-1)
    assert_allclose(fitted.transitions, peer.transmat_, atol=1e-7)
    assert_allclose(fitted.emissions.means[:, 0], peer.means_, atol=1e-7)
    assert_allclose(fitted.emissions.variances[:, 0], peer.covars_.diagonal(axis1=1, axis2=2), atol=1e-7)


def test_mixture_likelihoods_equal_hmmlearn_in_the_order_given():
    rng = np.random.default_rng(3)
    model, sequences = gaussian_hmm(rng), [vectors(rng, length) for length in LENGTHS]
    mixtures, peer = model.emissions, GMMHMM(3, n_mix=2)
    peer.startprob_, peer.transmat_ = model.start, model.transitions
    peer.weights_ = mixtures.counts / mixtures.counts.sum(axis=1, keepdims=True)
    peer.means_, peer.covars_ = mixtures.means, mixtures.variances
    assert_allclose(model.log_likelihoods(sequences), [peer.score(sequence) for sequence in sequences])


@KINDS
def test_every_iteration_raises_the_likelihood(make, observe):
    rng = np.random.default_rng(4)
    model, batch = make(rng), Batch([observe(rng, length) for length in LENGTHS])
    history = []
    for _ in range(10):
        expected = model.expect(batch)
        history.append(expected.log_likelihood)
        model = model.maximise(batch, expected, pseudo_count=1e-10)
    assert (np.diff(history) > 0).all()


def test_a_forced_path_through_hopeless_states_does_not_underflow():
    mixtures = GaussianMixtures(np.ones((2, 1)), np.array([[[0.0]], [[100.0]]]), np.ones((2, 1, 1)))
    model = HMM(np.array([0.5, 0.5]), np.eye(2), mixtures)
    (log_likelihood,) = model.log_likelihoods([np.array([[0.0], [100.0], [100.0]])])
    assert log_likelihood == pytest.approx(np.log(0.5) - 5000 - 1.5 * np.log(2 * np.pi))


def test_fitting_from_scratch_finds_the_stages_of_a_sequence():
    rng = np.random.default_rng(5)
    sequences = [rng.normal(np.repeat([0, 10, -10], rng.integers(4, 15, 3)))[:, None] for _ in range(30)]
    fitted = fit_gaussian_hmm(sequences, states=3, mixture_size=1, min_variance=0.01)
    assert_allclose(fitted.emissions.means.ravel(), [0, 10, -10], atol=0.3)


@KINDS
def test_the_bank_graph_equals_the_trainer_for_models_of_unequal_size(make, observe):
    rng = np.random.default_rng(6)
    models = [make(rng, states=2), make(rng, states=4)] + ([make(rng, 3, 5)] if make is gaussian_hmm else [])
    sequences = np.array([observe(rng, 40) for _ in range(3)])
    graph = hmm_bank_graph([model.tables() for model in models]).loaded()
    answer, last_states = graph(sequences=sequences.astype(np.float32 if observe is vectors else np.int64))
    assert_allclose(answer.T, [model.log_likelihoods(list(sequences)) for model in models], rtol=1e-5)
    assert_allclose(
        np.exp(last_states[0, 1, :4] - answer[0, 1]), models[1].filter(sequences[0])[-1], atol=1e-4
    )
