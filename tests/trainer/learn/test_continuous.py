import numpy as np
import pytest
from scipy import stats
from sklearn.naive_bayes import GaussianNB

from roomseer_trainer.learn.bayes_net import NaiveBayes
from roomseer_trainer.learn.continuous import (
    CauchyNaiveBayes,
    GaussianNaiveBayes,
    GaussianTreeAugmentedNaiveBayes,
)
from support.bayes_nets import correlated_table


def tree_covariance(tree, label):
    """From z = B z + noise."""
    r = tree.correlations[label]
    slopes = np.zeros((len(r), len(r)))
    slopes[np.arange(len(r)), tree.parents] = r
    mixing = tree.deviations[label][:, None] * np.linalg.inv(np.eye(len(r)) - slopes)
    return mixing @ np.diag(1 - r**2) @ mixing.T


def test_gaussian_naive_bayes_agrees_with_scikit_learn():
    features, labels = correlated_table(300)
    ours, theirs = GaussianNaiveBayes(prior_count=0), GaussianNB(var_smoothing=0)
    np.testing.assert_allclose(
        *(model.fit(features, labels).predict_joint_log_proba(features) for model in (ours, theirs)),
        rtol=1e-4,
    )


def test_gaussian_tan_finds_the_chain_and_its_covariances():
    features, labels = correlated_table(2000)
    model = GaussianTreeAugmentedNaiveBayes(prior_count=1e-9).fit(features, labels)
    assert [parents.features for parents in model.structure_] == [(), (0,), (1,), (2,), (3,), (4,)]
    measured = np.cov(features[labels == 1].T, bias=True)
    for offset in (0, 1):
        np.testing.assert_allclose(
            np.diag(tree_covariance(model.density_, 1), offset), np.diag(measured, offset)
        )


def test_missing_features_are_integrated_out_of_a_branching_tree():
    def table(count, seed, missing):
        features, labels = correlated_table(count, seed)
        features = np.hstack(
            [features, features[:, [1, 1, 3]] + np.random.default_rng(9).normal(size=(count, 3))]
        )
        return np.where(np.random.default_rng(8).random(features.shape) < missing, np.nan, features), labels

    model = GaussianTreeAugmentedNaiveBayes().fit(*table(600, 0, 0.1))
    assert np.bincount(model.density_.parents + 1).max() > 1
    rows = table(30, 1, 0.4)[0]
    for row, log_joint in zip(rows, model.predict_joint_log_proba(rows), strict=True):
        seen = ~np.isnan(row)
        for label, prior in enumerate(model.class_counts_ / 600):
            covariance = tree_covariance(model.density_, label)[np.ix_(seen, seen)]
            expected = stats.multivariate_normal(model.density_.means[label, seen], covariance).logpdf(
                row[seen]
            )
            assert log_joint[label] == pytest.approx(np.log(prior) + expected, rel=1e-5)


def test_cauchy_parameters_are_the_likeliest():
    values, labels = stats.cauchy(3, 2).rvs((400, 1), random_state=0), np.arange(400) % 2
    density = CauchyNaiveBayes(prior_count=0).fit(values, labels).density_
    fitted = density.locations[0, 0], density.scales[0, 0]
    np.testing.assert_allclose(fitted, stats.cauchy.fit(values[::2]), rtol=1e-3)


def test_one_wild_value_fools_the_gaussian_but_not_the_cauchy():
    labels = np.arange(400) % 2
    features = np.random.default_rng(0).normal(3 * labels[:, None], 1, (400, 4))
    wild = [[0, 0, 0, 40]]
    assert [
        kind().fit(features, labels).predict(wild)[0] for kind in (GaussianNaiveBayes, CauchyNaiveBayes)
    ] == [1, 0]


def test_a_gross_outlier_in_training_leaves_the_cauchy_sharp():
    labels = np.arange(400) % 2
    features = np.random.default_rng(0).normal(3 * labels[:, None], 1, (400, 1))
    features[0] = 1e6
    assert CauchyNaiveBayes().fit(features, labels).density_.scales.max() < 1


def test_categories_get_tables_rather_than_densities():
    features, labels = correlated_table(300)
    codes = np.digitize(features, [0, 0.5])
    mixed, discrete = (
        kind(categorical=range(6)).fit(codes, labels) for kind in (GaussianNaiveBayes, NaiveBayes)
    )
    np.testing.assert_allclose(mixed.predict_proba(codes), discrete.predict_proba(codes))
