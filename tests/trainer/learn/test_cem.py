import numpy as np
import pytest
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, logsumexp, softmax

from roomseer_export.graphs.builder import GraphBuilder
from roomseer_export.graphs.regressor import regressor_graph
from roomseer_trainer.learn.cem import learners, mixture
from roomseer_trainer.learn.cem.bank import refine_means
from roomseer_trainer.learn.cem.bound import ConditionalLikelihood
from roomseer_trainer.learn.cem.experts import fit_experts
from roomseer_trainer.learn.cem.family import Family
from roomseer_trainer.learn.cem.learners import CemClassifier, CemRegressor
from roomseer_trainer.learn.cem.mixture import mixtures_by_cem, mixtures_by_em

SEEDS = range(6)


def random_problem(seed):
    """Gaussian, multinomial and mixed columns in turn, with classes that the model does not fit."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(3, size=90)
    numbers = rng.standard_t(3, (90, 2)) + rng.normal(size=(3, 2))[classes]
    counts = rng.poisson(rng.gamma(2, size=(3, 4))[classes])
    inputs, multinomial = [(numbers, []), (counts, range(4)), (np.hstack([counts, numbers]), range(4))][
        seed % 3
    ]
    return Family.of(inputs, multinomial, full=seed < 3), inputs, classes


def conditional_likelihood(model, inputs, classes):
    return log_softmax(model(inputs), axis=1)[np.arange(len(classes)), classes].sum()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_bound_touches_the_objective_and_lies_below_it_everywhere(seed):
    family, inputs, _ = random_problem(seed)
    rng, statistics = np.random.default_rng(seed), family.basis.statistics(inputs)
    likelihood, evidence = ConditionalLikelihood(statistics, penalty=seed % 2), rng.normal(0, 3, (90, 2))
    for _ in range(50):
        start, other = rng.normal(0, 10 ** rng.uniform(-3, 1), (2, statistics.shape[1], 2))
        temperature = rng.uniform(1, 2)
        value, gradient = likelihood.evaluate(start, evidence, temperature)
        pull = statistics.T @ statistics @ other * 10 ** rng.uniform(-1, 1)
        step = likelihood.bound_step(pull)  # so that the bound's curvature times `step` is `pull`
        bound = value + np.vdot(gradient, step) - np.vdot(pull, step) / 2
        assert likelihood.evaluate(start + step, evidence, temperature)[0] >= bound - 1e-7


def test_the_gradient_is_right():
    family, inputs, _ = random_problem(2)
    rng, statistics = np.random.default_rng(0), family.basis.statistics(inputs)
    likelihood, evidence = ConditionalLikelihood(statistics, 0.7), rng.normal(size=(90, 3))
    at = rng.normal(0, 0.3, (statistics.shape[1], 3))
    slopes = approx_fprime(
        at.ravel(), lambda flat: likelihood.evaluate(flat.reshape(at.shape), evidence, 1.5)[0]
    )
    np.testing.assert_allclose(likelihood.evaluate(at, evidence, 1.5)[1].ravel(), slopes, atol=1e-3)


@pytest.mark.parametrize("over_relax", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_conditional_likelihood_never_falls(seed, over_relax):
    """Without over-relaxation, nothing checks a step before it is taken."""
    family, inputs, classes = random_problem(seed)
    start = mixtures_by_em(family, inputs, classes, 2, seed).model
    fit = mixtures_by_cem(
        start, inputs, classes, penalty=0, anneal=False, over_relax=over_relax, max_iterations=40
    )
    assert np.diff(fit.objectives).min() > 0
    assert fit.objectives[0] == pytest.approx(conditional_likelihood(start, inputs, classes))
    assert fit.objectives[-1] == pytest.approx(conditional_likelihood(fit.model, inputs, classes))


@pytest.mark.parametrize("over_relax", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_regressions_conditional_likelihood_never_falls(seed, over_relax):
    family, inputs, classes = random_problem(seed)
    targets = np.column_stack([np.sin(inputs[:, 0]), classes]) + np.random.default_rng(seed).normal(
        size=(90, 2)
    )
    fit = fit_experts(inputs, targets, 3, family=family, over_relax=over_relax, max_iterations=10)
    assert np.diff(fit.objectives).min() > 0
    assert not fit.converged


def test_plain_em_with_one_component_is_the_textbook_model():
    rng = np.random.default_rng(0)
    classes = rng.integers(2, size=4000)
    numbers = rng.normal(size=(4000, 2)) @ [[2, 1], [0, 1]] * (1 + classes[:, None]) + classes[:, None]
    counts = rng.multinomial(5, np.array([[0.2, 0.8], [0.6, 0.4]])[classes])
    inputs = np.hstack([numbers, counts])
    model = mixtures_by_em(Family.of(inputs, [2, 3]), inputs, classes, 1).model
    expected = [
        np.log(own.mean())
        + stats.multivariate_normal(numbers[own].mean(axis=0), np.cov(numbers[own].T)).logpdf(numbers)
        + counts @ np.log(counts[own].mean(axis=0) / 5)
        for own in (classes == 0, classes == 1)
    ]
    np.testing.assert_allclose(
        softmax(model(inputs), axis=1), softmax(np.transpose(expected), axis=1), atol=0.01
    )


def test_cem_separates_what_em_spends_its_gaussians_on_describing():
    """Classes alternate upwards, and each lies in two far heaps. EM gives its two Gaussians to the heaps."""
    rng = np.random.default_rng(0)
    rows = rng.integers(4, size=400)
    features = np.column_stack([20 * rng.integers(2, size=400), rows]) + rng.normal(0, [1, 0.15], (400, 2))
    em, cem = (
        CemClassifier(components=2, penalty=0.01, plain_em=plain).fit(features, rows % 2)
        for plain in (True, False)
    )
    assert em.score(features, rows % 2) < 0.7
    assert cem.score(features, rows % 2) > 0.95


def test_experts_follow_a_fork_in_any_units_and_their_graph_agrees():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.uniform(-1, 1, (300, 2)), np.ones(300)])
    clean = np.column_stack([np.abs(inputs[:, 0]), 1000 * np.sign(inputs[:, 0]) + 500 * inputs[:, 1]])
    targets = clean + rng.normal(0, [0.01, 10], (300, 2))
    model = fit_experts(inputs, targets, 2, penalty=0.01).model
    assert (np.median(np.abs(model.likeliest(inputs) - clean), axis=0) < [0.005, 5]).all()
    truth = stats.norm.logpdf(targets, clean, [0.01, 10]).sum(axis=1)
    assert model.log_density(inputs, targets).mean() == pytest.approx(truth.mean(), abs=0.15)
    graph = GraphBuilder("experts")
    graph.output(
        "mean", model.add_to(graph, graph.input("inputs", np.float32, [300, 3])), np.float32, [300, 2]
    )
    (found,) = graph.finish().loaded()(inputs=np.float32(inputs))
    np.testing.assert_allclose(found, model(inputs), rtol=1e-4, atol=1e-2)


def test_the_regressor_takes_gaps_and_categories_and_its_graph_agrees():
    rng = np.random.default_rng(0)
    features = np.float32(np.column_stack([rng.normal(size=120), rng.integers(2, size=120), np.ones(120)]))
    answers = np.where(features[:, 1], 3, -3) * features[:, 0] + 50 + rng.normal(0, 0.1, 120)
    features[::30, 0] = np.nan
    model = CemRegressor(categorical=[1], components=2, penalty=0.1).fit(features, answers)
    assert model.score(features, answers) > 0.9
    (found,) = regressor_graph(model.to_tables(), 3).loaded()(features=features)
    np.testing.assert_allclose(found, model.predict(features), atol=1e-3)


def test_validation_gives_a_class_more_gaussians_only_where_it_needs_them(monkeypatch):
    monkeypatch.setattr(learners, "COMPONENT_COUNTS", (1, 2))
    rng = np.random.default_rng(0)
    features = rng.uniform(0, 4, (200, 1))
    banded, split = (
        CemClassifier(penalty=0.01).fit(features, each)
        for each in (features[:, 0] // 1 % 2, features[:, 0] > rng.normal(2, 0.5, 200))
    )
    assert banded.components_ > split.components_ == 1


@pytest.mark.parametrize(("kind", "answers"), [(CemClassifier, ["a"] * 6), (CemRegressor, [2.5] * 6)])
def test_one_answer_and_constant_columns(kind, answers):
    model = kind().fit(np.ones((6, 2)), answers)
    assert model.predict(np.array([[0, np.nan]])).tolist() == answers[:1]


def test_a_fit_that_runs_out_of_iterations_says_so(monkeypatch):
    monkeypatch.setitem(mixture.mixtures_by_cem.__kwdefaults__, "max_iterations", 3)
    _, inputs, classes = random_problem(0)
    assert "before it converged" in CemClassifier(components=1, penalty=1).fit(inputs, classes).caveats[0]


@pytest.mark.parametrize("over_relax", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_banks_means_alone_move_and_its_objective_never_falls(seed, over_relax):
    rng = np.random.default_rng(seed)
    hmms = [
        {
            "counts": rng.uniform(1, 9, (2, size)),
            "means": rng.normal(size=(2, size, 3)),
            "variances": rng.uniform(0.3, 2, (2, size, 3)),
        }
        for size in (1, 2, 3)
    ]
    classes = rng.integers(3, size=60)
    observations = rng.normal(size=(60, 3)) + 2 * np.eye(3)[classes]
    is_right = np.eye(3, dtype=bool)[classes]
    options = {"temperature": 1.0 + seed, "stiffness": 0.0, "over_relax": over_relax, "max_iterations": 20}
    fit = refine_means(hmms[:2], hmms[2:], observations, is_right, **options)
    assert np.diff(fit.objectives).min() > 0
    scores = [
        logsumexp(
            stats.norm.logpdf(observations[:, None, None], hmm["means"], hmm["variances"] ** 0.5).sum(axis=3),
            b=hmm["counts"] / hmm["counts"].sum(),
            axis=(1, 2),
        )
        for hmm in [*fit.model, hmms[2]]
    ]
    expected = log_softmax(np.transpose(scores) / (1 + seed), axis=1)[is_right].sum()
    assert fit.objectives[-1] == pytest.approx(expected, rel=1e-4)
    assert all(fit.model[0][name] is hmms[0][name] for name in ("counts", "variances"))
