"""scikit-learn's own checks of its conventions, on every learner."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from roomseer_edge.core.errors import InputError
from roomseer_trainer.learn.classifiers import CLASSIFIERS, make_classifier
from roomseer_trainer.learn.med.anomaly import MedAnomalyDetector
from roomseer_trainer.learn.regressors import REGRESSORS, make_regressor

UNTUNED = {
    "cem": {"components": 2, "penalty": 1.0},
    "med-gaussian": {"penalty": 1.0},
    "med-latent": {"penalty": 1.0},
    "med-multinomial": {"penalty": 1.0},
}
"""The checks fit each learner about a hundred times, so the slowest skip their search for settings."""

NEED_THE_CLASSES_OF_Y = [
    "check_classifier_data_not_an_array",
    "check_classifiers_classes",
    "check_classifiers_one_label",
    "check_classifiers_regression_target",
    "check_classifiers_train",
    "check_estimators_pickle",
    "check_fit_idempotent",
    "check_fit_score_takes_y",
    "check_methods_sample_order_invariance",
    "check_methods_subset_invariance",
    "check_pipeline_consistency",
    "check_supervised_y_2d",
]


@pytest.fixture(autouse=True)
def two_folds(monkeypatch):
    """The other learners do search, on the fewest folds that there can be."""
    monkeypatch.setattr("roomseer_trainer.learn.samples.FOLDS", 2)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_passes_the_estimator_checks(name, monkeypatch):
    monkeypatch.setattr("roomseer_trainer.learn.auto.VALIDATION_ROWS", 1)  # it tries each learner on one fold
    check_estimator(make_classifier(name, **UNTUNED.get(name, {})), on_skip=None)


@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_passes_the_estimator_checks(name):
    check_estimator(make_regressor(name, **UNTUNED.get(name, {})), on_skip=None)


def test_the_anomaly_detector_passes_the_checks_that_allow_it_classes_of_its_own():
    expected = dict.fromkeys(NEED_THE_CLASSES_OF_Y, "it answers `ordinary` or `unusual`, whatever y holds")
    check_estimator(MedAnomalyDetector(), expected_failed_checks=expected, on_skip=None)


@pytest.mark.parametrize("make", [make_classifier, make_regressor])
@pytest.mark.parametrize("caught", [InputError, ValueError])
def test_the_command_and_scikit_learn_both_recognise_a_refusal(make, caught):
    with pytest.raises(caught, match=r"--model svm: no such .* Choose one of"):
        make("svm")
    with pytest.raises(caught, match="--penalty -1: is out of range"):
        make("med", penalty=-1).fit(np.eye(4), [0, 1, 0, 1])
