"""Each solver against the problem as the tutorial states it, solved by other means."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import approx_fprime, minimize
from scipy.special import logsumexp, rel_entr
from scipy.stats import dirichlet, multivariate_t
from sklearn.svm import SVC

from roomseer_trainer.learn.med import newton
from roomseer_trainer.learn.med.bases import RadialBasis, with_ones
from roomseer_trainer.learn.med.dual import MARGIN_NATS, TOLERANCE_NATS, Dual
from roomseer_trainer.learn.med.families import MEAN_STRENGTH, Gaussians, Multinomials
from roomseer_trainer.learn.med.hidden import hidden_posterior
from roomseer_trainer.learn.med.margins import CLASS_RATE, ClassMargins, TubeMargins
from roomseer_trainer.learn.med.priors import BIAS_VARIANCE, WeightPrior


def problem(rows=24, width=3):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, width))
    answers = inputs[:, 0] + 0.3 + rng.normal(0, 0.6, rows)
    return inputs, answers, np.sign(answers)


def solved(design, margins, prior):
    weights, converged = newton.solve(design, margins, prior, np.zeros(design.shape[1]))
    assert converged
    return weights


def log_partition_of_weights(pulls, prior):
    p, exponents = prior.on_probability, prior.variance * pulls[:-1] ** 2 / 2
    switched = logsumexp([0 * exponents, exponents], b=[[1 - p], [p]], axis=0)
    return switched.sum() + BIAS_VARIANCE * pulls[-1] ** 2 / 2


@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize("on_probability", [1, 1e-4])
def test_classification_closes_the_gap_to_the_tutorials_dual(on_probability, width):
    inputs, _, signs = problem(width=width)
    design, margins, prior = with_ones(inputs), ClassMargins(signs), WeightPrior(0.2, on_probability)
    weights = solved(design, margins, prior)
    cost, slopes, _ = margins(design @ weights)
    multipliers = -slopes * signs
    dual = np.sum(multipliers + np.log1p(-multipliers / CLASS_RATE))
    dual -= log_partition_of_weights((multipliers * signs) @ design, prior)
    assert 0 == multipliers.min() < multipliers.max() < CLASS_RATE
    assert cost + prior(weights)[0] == pytest.approx(dual, rel=1e-3)


def test_regression_closes_the_gap_to_the_dual_of_the_integrated_tube():
    inputs, answers, _ = problem()
    design, margins, prior = with_ones(inputs), TubeMargins(answers, 0.3), WeightPrior(0.2, 0.01)
    weights = solved(design, margins, prior)
    cost, slopes, _ = margins(design @ weights)

    def partition(multiplier):
        def tilted(error):
            return np.exp(multiplier * error - margins.rate * max(error - margins.tube, 0))

        return quad(tilted, 0, margins.tube)[0] + quad(tilted, margins.tube, np.inf)[0]

    dual = -slopes @ answers - sum(np.log(partition(abs(slope)) / partition(0)) for slope in slopes)
    dual -= log_partition_of_weights(-slopes @ design, prior)
    assert 0 < np.count_nonzero(slopes) < len(slopes)
    assert cost + prior(weights)[0] == pytest.approx(dual, rel=1e-3)


@pytest.mark.parametrize(
    "cost", [ClassMargins(np.linspace(-1, 1, 8), 0.5), TubeMargins(np.zeros(8), 0.3), WeightPrior(0.5, 1e-3)]
)
def test_slopes_and_curvatures_match_finite_differences(cost):
    at = np.random.default_rng(1).normal(0, 2, 8)
    _, slopes, curvatures = cost(at)
    np.testing.assert_allclose(slopes, approx_fprime(at, lambda x: cost(x)[0], 1e-7), atol=1e-4)
    np.testing.assert_allclose(np.diag(curvatures), approx_fprime(at, lambda x: cost(x)[1], 1e-7), atol=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_steep_margin_prior_gives_the_svm(kernel):
    inputs, _, signs = problem(40)
    radial, rate, penalty = RadialBasis(inputs, 1.0, seed=0), 20_000, 2.0
    design = with_ones(inputs) if kernel == "linear" else radial.expand(inputs)
    weights = solved(design, ClassMargins(signs, rate=rate), WeightPrior(penalty / rate))
    svm = SVC(kernel=kernel, C=penalty, gamma=float(radial.sharpness), tol=1e-6).fit(inputs, signs)
    np.testing.assert_allclose(design @ weights, svm.decision_function(inputs), atol=0.01)


def test_gaussian_partitions_give_the_student_t_predictive():
    inputs, family = problem(9)[0], Gaussians(np.diag([1.0, 2.0, 0.5]), 2.0)
    with_last, without = (family.posterior(rows, np.ones((len(rows), 1)))[0] for rows in (inputs, inputs[:8]))
    count, freedom = MEAN_STRENGTH + 8, family.strength + 8 + 1
    centre = inputs[:8].sum(axis=0) / count
    scatter = 5 * family.covariance + inputs[:8].T @ inputs[:8] - count * np.outer(centre, centre)
    predictive = multivariate_t(centre, scatter * (count + 1) / count / freedom, df=freedom)
    assert with_last - without == pytest.approx(predictive.logpdf(inputs[8]))


def test_multinomial_scores_are_the_mean_log_likelihood():
    counts = np.array([[2.0, 0, 1], [0, 1, 4]])
    head = Multinomials(np.zeros(3, int), 1.0).posterior(counts, np.array([[1.5], [-0.1]]))[1]
    draws = dirichlet([4, 0.9, 2.1]).rvs(20_000, random_state=0)
    np.testing.assert_allclose(head(counts)[:, 0], counts @ np.log(draws).mean(axis=0), rtol=0.02)


@pytest.mark.parametrize("family", [Gaussians(np.eye(3), 1.0), Multinomials(np.array([0, 0, 1]), 1.0)])
def test_class_models_have_the_right_gradient_and_meet_the_kkt_conditions(family):
    inputs, answers, _ = problem()
    is_truth = np.digitize(answers, [0, 1])[:, None] == np.arange(3)
    dual = Dual(family, np.exp(inputs), is_truth, rate=3.0)
    at = dual.zeros() + 0.01
    np.testing.assert_allclose(dual(at)[1], approx_fprime(at, lambda x: dual(x)[0], 1e-7), atol=1e-3)
    assert dual(np.where(np.arange(len(at)) < 4, 2.9, 0) * 30) is None

    multipliers, converged = dual.solve(dual.zeros())
    scores = dual.head(multipliers)(dual.inputs)
    leads = (scores[is_truth][:, None] - scores)[~is_truth]
    mean_margins = MARGIN_NATS + 1 / dual.rate - 1 / (dual.rate - multipliers)
    assert converged and multipliers.any()
    assert (leads - mean_margins).min() > -2 * TOLERANCE_NATS
    assert (leads - mean_margins)[multipliers > 1e-3].max() < 2 * TOLERANCE_NATS


def test_a_hidden_variables_posterior_has_the_least_cost():
    leads, prior = np.array([[0.9, -0.4, 0.5], [2.0, 1.0, 3.0], [-1, -0.8, -2]]), np.array([0.2, 0.5, 0.3])
    for own, posterior in zip(leads, hidden_posterior(leads, np.log(prior)), strict=True):

        def cost(logits, own=own):
            chances = np.exp(logits - logsumexp(logits))
            return rel_entr(chances, prior).sum() + ClassMargins(np.ones(1))(chances @ own)[0]

        assert cost(np.log(posterior)) == pytest.approx(minimize(cost, np.zeros(3)).fun, abs=1e-4)
