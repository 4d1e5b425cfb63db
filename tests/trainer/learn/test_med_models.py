import numpy as np
import pytest

from roomseer_edge.core.errors import InputError
from roomseer_export.graphs.classifier import classifier_graph
from roomseer_export.graphs.regressor import regressor_graph
from roomseer_trainer.learn.base import Regressor
from roomseer_trainer.learn.med import bases, dual
from roomseer_trainer.learn.med.anomaly import UNUSUAL, MedAnomalyDetector
from roomseer_trainer.learn.med.generative import MedGaussian, MedMultinomial
from roomseer_trainer.learn.med.latent import MedLatent
from roomseer_trainer.learn.med.linear import MedClassifier, MedRegressor
from roomseer_trainer.learn.med.transduction import MedTransductive


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def assert_graph_agrees(model, features):
    features = np.where(noise(*features.shape) > 1.5, np.nan, features).astype(np.float32)
    is_number = isinstance(model, Regressor)
    exported = (regressor_graph if is_number else classifier_graph)(model.to_tables(), features.shape[1])
    expected = (model.predict if is_number else model.predict_joint_log_proba)(features)
    answers = exported.loaded()(features=features)[0]
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(answers, expected, rtol=1e-3, atol=5e-3)


@pytest.mark.parametrize("kernel", ["quadratic", "rbf", "auto"])
def test_kernels_learn_rings(kernel, monkeypatch):
    monkeypatch.setattr(bases, "MAX_CENTRES", 40)
    features = noise(400, 2)
    labels = np.digitize(np.hypot(*features.T), [1.2])
    model = MedClassifier(kernel=kernel, penalty=10).fit(features[:120], labels[:120])
    assert model.score(features[120:], labels[120:]) > 0.9
    assert_graph_agrees(model, features)


def test_a_radial_basis_keeps_its_kernel_with_only_the_centres_that_matter():
    inputs = noise(200, 2).astype(float)
    basis = bases.RadialBasis(inputs, 0.5, seed=0)
    terms = basis.expand(inputs)[:, :-1]
    kernel = np.exp(-basis.sharpness * ((inputs[:, None] - inputs) ** 2).sum(axis=2))
    assert terms.shape[1] < 60
    np.testing.assert_allclose(terms @ terms.T, kernel, atol=1e-4)


def test_probabilities_are_calibrated():
    features = noise(2400, 3)
    truth = 1 / (1 + np.exp(-3 * features[:, 0]))
    labels = np.random.default_rng(1).random(len(truth)) < truth
    model = MedClassifier().fit(features[:400], labels[:400])
    assert np.abs(model.predict_proba(features)[:, 1] - truth).mean() < 0.05


def test_selection_leaves_idle_features_out_of_the_graph():
    features = noise(150, 20)
    model = MedClassifier(select=1e-8).fit(features, features[:, 3] > features[:, 11])
    assert model.to_tables()["encoding/columns"].tolist() == [3, 11]
    assert_graph_agrees(model, features)


def test_regression_selects_products_and_shrugs_off_outliers():
    features = noise(300, 6)
    truth = 1000 + 50 * features[:, 1] * features[:, 4] - 30 * features[:, 2]
    answers = truth + 2 * noise(300, seed=1) + 400 * (np.arange(300) % 25 == 0)
    model = MedRegressor(kernel="quadratic", select=1e-12, tube=4, penalty=0.01).fit(features, answers)
    assert np.abs(model.predict(features) - truth).mean() < 3
    assert model.encoding_.columns.tolist() == [1, 2, 4]
    assert len(model.head_.weights) <= 3
    assert_graph_agrees(model, features)


def test_gaussians_beat_their_prior_where_the_classes_are_not_gaussian():
    labels = np.arange(1200) % 2
    features = np.exp(noise(1200, 1)) * (2 * labels[:, None] - 1)
    features[labels == 0] /= 8
    plain, model = (MedGaussian(penalty=c).fit(features[:100], labels[:100]) for c in (1e-3, 20))
    assert model.converged_
    assert model.score(features, labels) > plain.score(features, labels) + 0.02


def test_gaussians_take_the_skew_out_of_their_inputs_where_it_helps():
    labels = np.arange(200) % 2
    features = noise(200, 3) + 1.5 * labels[:, None]
    model = MedGaussian(penalty=0.1).fit(np.exp(features), labels)
    assert (model.head_.powers < 0).all()
    assert_graph_agrees(model, np.vstack([np.exp(features), [[1e12, -1e12, 0]]]))


def test_multinomials_read_counts_and_categories():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    words = rng.poisson(np.array([[6, 1, 1], [1, 6, 1], [1, 6, 1]])[labels])
    features = np.column_stack([words, labels == 2, np.zeros(300), np.full(300, np.nan)])
    model = MedMultinomial(categorical=[3], penalty=1).fit(features[:60], labels[:60])
    assert model.score(features, labels) > 0.95
    assert_graph_agrees(model, features)


def test_transduction_moves_the_boundary_into_the_gap():
    labels = np.arange(120) % 2
    features = noise(120, 2) * [0.15, 1] + np.outer(2 * labels - 1, [1, 0])
    few = np.array([[-1, -1.5], [1, 1.5]])
    alone, helped = (
        kind().fit(few, [0, 1], unlabelled=features) for kind in (MedClassifier, MedTransductive)
    )
    assert alone.score(features, labels) < 0.96
    assert helped.score(features, labels) == 1


def test_latent_shifts_find_patterns_that_a_fixed_score_cannot():
    labels, features = np.arange(300) % 2, 0.2 * noise(300, 12)
    for row, start in enumerate(np.random.default_rng(0).integers(2, 7, 300)):
        features[row, start : start + 4] += [[1, -1, 1, -1], [1, -1, -1, 1]][labels[row]]
    fixed, latent = (kind(penalty=1).fit(features[:60], labels[:60]) for kind in (MedClassifier, MedLatent))
    assert fixed.score(features, labels) < 0.85 < 0.95 < latent.score(features, labels)
    assert_graph_agrees(latent, features)


def test_anomalies_lie_outside_and_between_the_ordinary_kinds(monkeypatch):
    monkeypatch.setattr(bases, "MAX_CENTRES", 60)
    ordinary = np.column_stack([noise(2400) + 12 * (np.arange(2400) % 2), np.full(2400, 5)])
    odd = np.array([[6, 5], [-6, 5], [1e12, 5], [0, 5.1]])
    labels = ["ordinary"] * 400 + [UNUSUAL] * len(odd)
    model = MedAnomalyDetector(false_alarms=0.05).fit(np.vstack([ordinary[:400], odd]), labels)
    assert 0.02 < np.mean(model.decision_function(ordinary[400:]) > 0) < 0.08
    assert model.predict(odd).tolist() == [UNUSUAL] * len(odd)
    assert not model.caveats
    assert_graph_agrees(model, np.vstack([ordinary[:50], odd]))
    assert "too few to promise" in MedAnomalyDetector().fit(ordinary[:20]).caveats[0]


KINDS = [MedClassifier, MedGaussian, MedMultinomial, MedTransductive, MedLatent]


@pytest.mark.parametrize("kind", KINDS)
def test_one_class_or_nothing_but_constants_gives_the_commonest(kind):
    features = np.abs(noise(8, 3))
    assert set(kind(penalty=1).fit(features, ["a"] * 8, unlabelled=features).predict(features)) == {"a"}
    constants = np.tile([2, np.nan, 2], (8, 1))
    model = kind(penalty=1).fit(constants, list("abbbabbb"))
    assert set(model.predict(constants)) == {"b"}
    assert_graph_agrees(model, features)


def test_a_constant_answer_is_predicted():
    assert MedRegressor(penalty=1).fit(noise(8, 2), np.full(8, 3.5)).predict(noise(2, 2)).tolist() == [
        3.5,
        3.5,
    ]


def test_class_models_say_when_they_did_not_converge(monkeypatch):
    monkeypatch.setattr(dual, "MAX_STEPS", 1)
    assert "before it converged" in MedGaussian(penalty=5).fit(noise(30, 2), np.arange(30) % 2).caveats[0]


@pytest.mark.parametrize(
    ("learner", "cause"),
    [
        (MedClassifier(kernel="cubic"), "no such kernel"),
        (MedClassifier(kernel="rbf", select=0.1), "no terms to switch off"),
        (MedClassifier(select=0), "--select 0: is out of range"),
        (MedClassifier(penalty=np.nan), "--penalty nan: is out of range"),
        (MedRegressor(tube=-1), "--tube -1: is out of range"),
        (MedMultinomial(), "reads numbers as counts"),
        (MedLatent(shift=3), "--shift 3: is out of range"),
        (MedLatent(categorical=[1]), "feature 2 holds categories"),
        (MedAnomalyDetector(false_alarms=1), "--false-alarms 1: is out of range"),
    ],
)
def test_bad_settings_are_refused(learner, cause):
    with pytest.raises(InputError, match=cause):
        learner.fit(noise(10, 3), np.arange(10) % 2)
