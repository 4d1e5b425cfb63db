import itertools

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB

from roomseer_edge.core.errors import InputError
from roomseer_trainer.learn.bayes_net import NaiveBayes, TreeAugmentedNaiveBayes
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.learn.discretise import MISSING, to_bins
from roomseer_trainer.learn.structure import conditional_mutual_information
from support.bayes_nets import LEARNERS, LOOPY, BayesNet, correlated_table


def enumerated_joint(network, row):
    choices = [range(size) if at == MISSING else [at] for at, size in zip(row, network.sizes, strict=True)]
    total = 0
    for filled in map(np.array, itertools.product(*choices)):
        pairs = zip(network.log_tables, network.families, strict=True)
        total += np.exp(network.log_prior + sum(t[(slice(None), *filled[list(f)])] for t, f in pairs))
    return total


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("missing", [0.03, 0.4])
def test_missing_features_are_summed_out_exactly(name, missing):
    model = LEARNERS[name]().fit(*correlated_table(500, missing=0.1))
    features, _ = correlated_table(20, seed=1, missing=missing)
    expected = [enumerated_joint(model.network_, row) for row in to_bins(features, model.cuts_)]
    np.testing.assert_allclose(np.exp(model.predict_joint_log_proba(features)), expected, rtol=1e-9)


@pytest.mark.parametrize("name", LEARNERS)
def test_with_nothing_observed_the_joint_is_the_prior(name):
    features, labels = correlated_table(500)
    joint = LEARNERS[name]().fit(features, labels).predict_joint_log_proba(np.full((1, 6), np.nan))
    np.testing.assert_allclose(np.exp(joint[0]), np.bincount(labels) / 500)


def test_naive_bayes_agrees_with_scikit_learn():
    features, labels = correlated_table(500)
    codes = np.digitize(features, [0, 0.5])
    ours = NaiveBayes(alpha=0.5, categorical=range(6)).fit(codes, labels)
    theirs = CategoricalNB(alpha=0.5).fit(codes, labels)
    np.testing.assert_allclose(ours.predict_joint_log_proba(codes), theirs.predict_joint_log_proba(codes))


def test_mutual_information_agrees_with_scikit_learn():
    features, labels = correlated_table(400, missing=0.2)
    bins = to_bins(features, [np.linspace(-1, 1, count) for count in range(1, 7)])
    information = conditional_mutual_information(bins, range(2, 8), np.eye(3)[labels])
    for pair in itertools.combinations(range(6), 2):
        known = (bins[:, pair] != MISSING).all(axis=1)
        parts = [bins[known & (labels == label)][:, pair] for label in range(3)]
        expected = sum(len(part) * mutual_info_score(*part.T) for part in parts) / known.sum()
        assert information[pair] == pytest.approx(expected)


def test_tan_finds_a_chain_that_naive_bayes_cannot_use():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=2000)
    chain = (np.cumsum(rng.random((2000, 4)) < [0.5, 0.1, 0.1, 0.1], axis=1) + np.outer(labels, range(4))) % 2
    features = chain[:, [0, 2, 3, 1]]
    tan = TreeAugmentedNaiveBayes(categorical=range(4)).fit(features, labels)
    assert [parents.features for parents in tan.structure_] == [(), (3,), (1,), (0,)]
    assert tan.score(features, labels) > 0.95
    assert NaiveBayes(categorical=range(4)).fit(features, labels).score(features, labels) < 0.6


def test_fractional_memberships_count_as_weighted_copies():
    features, labels = correlated_table(300, missing=0.1)
    model = BayesNet(LOOPY).fit(features, labels)
    bins, shares = to_bins(features, model.cuts_), np.random.default_rng(0).dirichlet([1, 1, 1], 300)
    soft = model.fit_bins(bins, shares).to_tables()
    copies = model.fit_bins(np.repeat(bins, 3, axis=0), (shares[:, None] * np.eye(3)).reshape(-1, 3))
    for name, table in copies.to_tables().items():
        np.testing.assert_allclose(table, soft[name], atol=1e-9)


def test_a_clone_keeps_its_parameters_and_predicts_names():
    features, labels = correlated_table(300)
    names = np.array(["b", "c", "a"])[labels]
    model = clone(BayesNet(LOOPY, max_cuts=1)).fit(features, names)
    assert max(model.sizes_) == 2
    assert (model.predict(features) == names).mean() > 0.75


def test_an_unknown_model_lists_the_known_ones():
    with pytest.raises(InputError, match="nb, tan"):
        make_classifier("svm")
