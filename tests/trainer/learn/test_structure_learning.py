import graphlib
import itertools

import numpy as np
import pytest

from roomseer_export.graphs.classifier import classifier_graph
from roomseer_trainer.learn import structure
from roomseer_trainer.learn.bayes_net import NaiveBayes, TreeAugmentedNaiveBayes
from roomseer_trainer.learn.cbl import EMChengBellLiu
from roomseer_trainer.learn.discretise import to_bins, with_more_cuts
from roomseer_trainer.learn.em import EMNaiveBayes, EMTreeAugmentedNaiveBayes
from roomseer_trainer.learn.held_out_error import HeldOutError, deal_folds
from roomseer_trainer.learn.moves import Neighbourhood
from roomseer_trainer.learn.search import StochasticStructureSearch, acceptance
from roomseer_trainer.learn.structure import Parents
from support.bayes_nets import LOOPY, BayesNet, correlated_table, independent_bits


def parity_table(samples, seed):
    """Only the first three features together tell the class."""
    features = np.random.default_rng(seed).integers(2, size=(samples, 5))
    return features, features[:, :3].sum(axis=1) % 2


def edges(parent_lists):
    return {(parent, child) for child, own in enumerate(parent_lists) for parent in own.features} | {
        ("class", child) for child, own in enumerate(parent_lists) if own.has_class
    }


@pytest.mark.parametrize("kind", [EMNaiveBayes, EMTreeAugmentedNaiveBayes])
@pytest.mark.parametrize("seed", range(3))
def test_em_never_lowers_the_likelihood(kind, seed):
    model = kind(alpha=1e-6, backoff=1e-6, tolerance=-np.inf, max_rounds=10)
    model.fit(*correlated_table(60, seed), unlabelled=correlated_table(500, seed + 9)[0])
    gains = np.diff(model.log_likelihoods_[1:])
    assert gains.min() > -1e-6
    assert gains.sum() > 0.01


def test_unlabelled_rows_help_under_the_right_structure():
    labelled, test = independent_bits(12, seed=0), independent_bits(2000, seed=1)
    alone = NaiveBayes(categorical=range(20)).fit(*labelled)
    helped = EMNaiveBayes(categorical=range(20)).fit(*labelled, unlabelled=independent_bits(2000, seed=2)[0])
    assert helped.score(*test) > alone.score(*test) + 0.05


def test_without_unlabelled_rows_em_is_the_plain_learner():
    features, labels = correlated_table(200, missing=0.1)
    plain, em = (
        kind().fit(features, labels) for kind in (TreeAugmentedNaiveBayes, EMTreeAugmentedNaiveBayes)
    )
    np.testing.assert_array_equal(plain.predict_proba(features), em.predict_proba(features))


def test_cbl_keeps_the_true_edges_and_drops_noise():
    rng = np.random.default_rng(0)
    labels, flips = rng.integers(2, size=3000), rng.random((3, 3000)) < 0.15
    first = labels ^ flips[0]
    features = np.column_stack(
        [first, (first + labels) * ~flips[1], labels ^ flips[2], rng.integers(2, size=3000)]
    )
    model = EMChengBellLiu(categorical=range(4)).fit(
        features[:1500], labels[:1500], unlabelled=features[1500:]
    )
    assert {frozenset(edge) for edge in edges(model.structure_)} == {
        frozenset(edge) for edge in [("class", 0), ("class", 1), ("class", 2), (0, 1)]
    }


def test_the_neighbourhood_is_every_acyclic_single_change():
    start, expected = edges(LOOPY), set()
    for parent, child in [*itertools.permutations(range(6), 2), *(("class", child) for child in range(6))]:
        options = [start ^ {(parent, child)}]
        if (parent, child) in start and parent != "class":
            options.append(start ^ {(parent, child), (child, parent)})
        for option in options:
            try:
                graphlib.TopologicalSorter({n: [p for p, c in option if c == n] for n in range(6)}).prepare()
                expected.add(frozenset(option))
            except graphlib.CycleError:
                pass
    moves = Neighbourhood.of(LOOPY, ~np.eye(6, dtype=bool))
    reached = [edges((dict(enumerate(LOOPY)) | moves[move]).values()) for move in range(len(moves))]
    assert len(reached) == len(expected)
    assert set(map(frozenset, reached)) == expected


def test_a_long_walk_keeps_count_of_the_paths_and_so_closes_no_cycle():
    moves, rng = Neighbourhood.of(LOOPY, ~np.eye(6, dtype=bool)), np.random.default_rng(0)
    for _ in range(200):
        moves = moves.after(moves[int(rng.integers(len(moves)))])
        links = np.array([[parent in own.features for own in moves.structure] for parent in range(6)], int)
        assert not np.linalg.matrix_power(links, 6).any()
        assert (moves.paths == sum(np.linalg.matrix_power(links, length) for length in range(6))).all()


def test_acceptance_keeps_the_inverse_error_measure_in_balance():
    there, back = acceptance(0.1, 0.12, 30, 33, 0.5), acceptance(0.12, 0.1, 33, 30, 0.5)
    assert 0.1**-2 * there / 30 == pytest.approx(0.12**-2 * back / 33)


def test_held_out_terms_match_refitting_without_the_fold():
    features, labels = correlated_table(300)
    parent_lists = [Parents(own.features) for own in LOOPY]
    model = BayesNet(parent_lists).fit(features, labels)
    bins, memberships = to_bins(features, model.cuts_), np.eye(3)[labels]
    folds = deal_folds(300, np.arange(300) // 3, np.random.default_rng(0))
    assert (folds.reshape(-1, 3) == folds[::3, None]).all()
    scorer = HeldOutError(model, bins, memberships, folds)
    terms = sum(scorer.term(*family) for family in enumerate(parent_lists))
    model.fit_bins(bins[folds != 4], memberships[folds != 4])
    expected = model.predict_joint_log_proba(features[folds == 4]) - model.network_.log_prior
    np.testing.assert_allclose(terms.T[folds == 4], expected, rtol=1e-5)


def test_the_search_finds_what_no_tree_can():
    training, test = parity_table(400, 0), parity_table(400, 1)
    assert TreeAugmentedNaiveBayes(categorical=range(5)).fit(*training).score(*test) < 0.6
    assert StochasticStructureSearch(categorical=range(5)).fit(*training).score(*test) == 1


def test_a_move_refits_at_most_two_families(monkeypatch):
    refits, term = [], HeldOutError.term
    monkeypatch.setattr(HeldOutError, "term", lambda *arguments: refits.append(1) or term(*arguments))
    StochasticStructureSearch(iterations=100).fit(*correlated_table(200))
    assert len(refits) <= 2 * 6 + 2 * 100


def test_the_vc_penalty_keeps_a_structure_small():
    features, labels = correlated_table(300)
    free, penalised = (
        StochasticStructureSearch(iterations=200, vc_weight=weight, vc_per_parameter=0.3).fit(
            features, labels
        )
        for weight in (0, 0.9)
    )
    sizes = [sum(t.size for t in model.network_.log_tables if len(t) > 1) for model in (free, penalised)]
    assert sizes[1] < sizes[0]


@pytest.mark.parametrize("kind", [StochasticStructureSearch, EMChengBellLiu])
def test_no_search_returns_a_structure_that_the_graph_refuses(kind, monkeypatch):
    monkeypatch.setattr(structure, "MAX_CELLS", 16 * 4)
    monkeypatch.setattr("roomseer_export.graphs.lookup.MAX_CELLS", 4)
    features, labels = parity_table(400, 0)
    features[:, 3:] = features[:, :1] + features[:, 1:3] > 0
    model = kind(categorical=range(5)).fit(features, labels)
    graphlib.TopologicalSorter(dict(enumerate(own.features for own in model.structure_))).prepare()
    classifier_graph(model.to_tables(), 5)


def test_more_cuts_halve_the_fullest_bins():
    values = np.arange(100.0)
    np.testing.assert_array_equal(with_more_cuts(np.float32([19.5]), values, 2), [19.5, 59.5])
    np.testing.assert_array_equal(with_more_cuts(np.float32([]), values // 50, 5), [0.5])


def test_more_chains_search_further():
    table = correlated_table(200)
    one, several = (StochasticStructureSearch(iterations=30, chains=n).fit(*table) for n in (1, 6))
    assert one.structure_ != several.structure_
