import numpy as np
import pytest

from roomseer_trainer.learn.active import most_worth_labelling
from roomseer_trainer.learn.auto import Auto
from roomseer_trainer.learn.bayes_net import NaiveBayes
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.search import StochasticStructureSearch
from roomseer_trainer.learn.validation import held_out_hits, lead
from support.bayes_nets import correlated_table

pytestmark = pytest.mark.usefixtures("short_searches")


def test_unlabelled_rows_that_mislead_em_are_left_out():
    def table(count, seed):
        """Eight copies of a bit that has nothing to do with the class, and one noisy copy of the class."""
        labels, nuisance, noise = np.random.default_rng(seed).random((3, count)) < [[0.5], [0.5], [0.1]]
        return np.column_stack([labels ^ noise, *[nuisance] * 8]), labels

    model = Auto(categorical=range(9)).fit(*table(100, 0), unlabelled=table(3000, 1)[0])
    assert {str(candidate): candidate.accuracy for candidate in model.candidates_}[
        "em-nb with unlabelled rows"
    ] < 0.7
    assert not model.with_unlabelled_
    assert "not shown to help" in model.reason_
    assert model.score(*table(1000, 2)) > 0.85


def test_unlabelled_rows_that_help_are_used():
    def table(count, seed):
        """Too many categories for a few labels to cover, in two sets that the classes keep to."""
        labels = np.arange(count) % 2
        return 2 * np.random.default_rng(seed).integers(60, size=(count, 3)) + labels[:, None], labels

    model = Auto(categorical=range(3)).fit(*table(60, 0), unlabelled=table(2000, 1)[0])
    assert model.with_unlabelled_
    assert model.reason_.startswith(f"Chose {model.chosen_.name} with unlabelled rows")
    assert model.score(*table(500, 2)) > 0.98


def test_groups_deny_credit_for_recognising_a_subject():
    groups = np.repeat(np.arange(30), 6)
    features, labels = groups[:, None], groups % 2
    alone, grouped = (Auto(categorical=[0]).fit(features, labels, groups=each) for each in (None, groups))
    assert alone.candidates_[0].accuracy > 0.95
    assert grouped.candidates_[0].accuracy < 0.65


def test_one_group_cannot_be_validated():
    model = Auto().fit(*correlated_table(50), groups=np.zeros(50))
    assert (model.chosen_.name, model.candidates_) == ("nb", [])


def test_no_group_stands_on_both_sides_even_unlabelled():
    features, labels = correlated_table(120)
    samples = Samples(features, labels, features[:24], np.arange(120) % 12, np.arange(24))
    folds = samples.folds(seed=0)
    assert sorted(np.concatenate(folds)) == list(range(120))
    for rows in folds:
        training = samples.without_rows(rows)
        assert not {*training.groups, *training.unlabelled_groups} & set(samples.groups[rows])
        assert len(training.unlabelled) == 24 - len(set(samples.groups[rows]))


def test_a_class_of_one_row_counts_as_a_mistake():
    labels = np.array([0] * 10 + [1] + [2] * 10)
    samples = Samples.labelled_only(labels[:, None], labels)
    assert held_out_hits(NaiveBayes(categorical=[0]), samples, samples.folds(0)).sum() == 20


def test_a_lead_within_one_group_is_a_single_piece_of_evidence():
    hits, rival_hits = np.ones(9, bool), np.zeros(9, bool)
    assert (lead(hits, rival_hits, np.arange(9)), lead(hits, rival_hits, np.zeros(9))) == (3, 1)


def test_the_closest_calls_are_most_worth_labelling_once_per_group():
    log_joint = np.log([[0.9, 0.05, 0.05], [0.1, 0.44, 0.46], [0.5, 0.4, 0.1], [0.4, 0.3, 0.3]])
    assert most_worth_labelling(log_joint, 3).tolist() == [1, 2, 3]
    assert most_worth_labelling(log_joint, 3, np.array(list("abbc"))).tolist() == [1, 3, 0]


def test_a_search_on_trial_is_short_on_few_rows_and_the_chosen_one_is_whole(monkeypatch):
    monkeypatch.setattr("roomseer_trainer.learn.auto.LEAD_TO_SEARCH", -np.inf)
    bits = np.random.default_rng(0).integers(2, size=(15, 3))
    model = Auto(categorical=range(3)).fit(bits, bits.sum(axis=1) % 2)
    assert [each.learner.iterations for each in model.candidates_ if str(each) == "sss"] == [15]
    assert model.chosen_.iterations == StochasticStructureSearch().iterations > 15
