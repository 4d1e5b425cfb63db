import numpy as np
import pytest
from scipy.optimize import approx_fprime

from roomseer_trainer.learn import bounds, mdo
from roomseer_trainer.learn.mdo import MarginDistributionOptimisation, margin_cost
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.report.classifiers import describe


def two_heaps(count, gap, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=count)
    return rng.normal(size=(count, 2)) + np.outer(labels, [gap, 0]), labels


def test_the_gradient_is_right():
    rng = np.random.default_rng(0)
    problem, normal = (rng.normal(0, 0.3, (50, 4)), rng.choice([-1, 1], 50), 0.2), rng.normal(size=4)
    slopes = approx_fprime(normal, lambda each: margin_cost(each, *problem)[0])
    np.testing.assert_allclose(margin_cost(normal, *problem)[1], slopes, atol=1e-5)


def test_descent_finds_the_direction_that_brute_force_does():
    features, labels = two_heaps(100, 3)
    points, sides = mdo._on_sphere((features - [1.5, 0]) @ [[1, 1], [0, 3]]), 2.0 * labels - 1
    angles = np.linspace(-np.pi, np.pi, 721)
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    best = min(normals, key=lambda normal: margin_cost(normal, points, sides, 0.1)[0])
    np.testing.assert_allclose(mdo.fit_hyperplanes(points, sides[:, None], 0.1)[0][:, 0], best, atol=0.01)


def test_one_stray_sample_does_not_tilt_the_boundary():
    features, labels = two_heaps(200, 8)
    model = MarginDistributionOptimisation(width=0.4).fit(np.vstack([features, [6.5, 3]]), [*labels, 0])
    assert model.predict(np.array([[3, -3], [3, 3], [5, -3], [5, 3]])).tolist() == [0, 0, 1, 1]


def test_the_report_brackets_a_known_bayes_error():
    samples = Samples.labelled_only(*two_heaps(1500, 2))
    findings = describe(MarginDistributionOptimisation().fitted_to(samples), samples, ["a", "b"]).findings
    assert findings.figures["bayes_error_at_least"] < 0.1587 < findings.figures["bayes_error_at_most"] < 0.35
    assert 0 < findings.figures["score_error_at_least"] < 0.17
    assert findings.figures["margin_distribution_bound"] > 1
    assert "promises nothing" in findings.notes[0]
    assert [chart.title for chart in findings.charts] == ["Margin distribution", "Projection profile"]


@pytest.mark.parametrize("class_count", [2, 5])
def test_entropy_bounds_hold_on_random_distributions(class_count):
    rng = np.random.default_rng(0)
    for _ in range(50):
        likelihoods = rng.dirichlet(np.full(6, 10 ** rng.uniform(-1, 1)), class_count)
        joint = likelihoods / class_count
        error = 1 - joint.max(axis=0).sum()
        bits = bounds.entropy_bits(joint) - bounds.entropy_bits(joint.sum(axis=0))
        least, most = bounds.bayes_error_range(bits, class_count)
        assert least - 1e-9 <= error <= most + 1e-9
        assert class_count > 2 or bounds.least_bayes_error(likelihoods) <= error + 1e-9


def test_entropy_bounds_are_tight_where_the_doubt_is_even():
    assert bounds.least_bayes_error(np.array([[0.4, 0.4, 0.1, 0.1], [0.1, 0.1, 0.4, 0.4]])) == pytest.approx(
        0.2
    )
    assert bounds.bayes_error_range(bounds.entropy_bits(np.array([0.8, 0.1, 0.1])), 3)[0] == pytest.approx(
        0.2
    )


def test_the_profile_is_above_what_random_projections_do():
    normal, point = np.random.default_rng(0).normal(size=(2, 2000, 60))
    flips = np.mean(np.sum(normal * (0.25 * normal + np.sqrt(1 - 0.25**2) * point), axis=1) < 0)
    assert 0 < flips < bounds.projection_profile(np.array([0.25]), np.array([60]))[0] < 1


def test_wide_margins_on_many_samples_give_a_useful_bound():
    wide, narrow = (bounds.margin_distribution_bound(np.full(100_000, margin))[0] for margin in (0.9, 0.02))
    assert wide < 0.6 < 1 < narrow


@pytest.mark.parametrize("labels", [["a"] * 4, ["a", "a", "a", "b"], ["a", "b", "c", "a"]])
def test_constant_columns_and_tiny_classes(labels):
    samples = Samples.labelled_only(np.ones((4, 2)), np.array(labels))
    model = MarginDistributionOptimisation().fitted_to(samples)
    assert model.predict(np.array([[1, np.nan]])).tolist() == ["a"]
    assert np.isfinite(list(model.findings(samples, ["x", "y"]).figures.values())).all()


def test_a_fit_that_runs_out_of_iterations_says_so(monkeypatch):
    monkeypatch.setattr(mdo, "MAX_ITERATIONS", 1)
    assert (
        "before it converged" in MarginDistributionOptimisation(width=0.05).fit(*two_heaps(100, 2)).caveats[0]
    )
