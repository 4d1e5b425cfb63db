"""A fit that runs out of iterations says so, once."""

from functools import partial

import numpy as np
import pytest

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.learn.emissions import GaussianMixtures
from roomseer_trainer.learn.hmm import HMM, SETTLED_GAIN
from roomseer_trainer.learn.mmihmm import fit_mmihmm
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.banks import Run, fit_task

RNG = np.random.default_rng(0)
TWO_LEVELS = [RNG.normal(np.repeat([-4, 4, -4, 4], 15))[:, None] for _ in range(6)]
ONE_LEVEL = [RNG.normal(size=(60, 1)) for _ in range(6)]


def untrained(states=2, features=1):
    means = np.linspace(-0.1, 0.1, states).reshape(states, 1, 1).repeat(features, axis=2)
    emissions = GaussianMixtures(np.ones((states, 1)), means, np.ones_like(means))
    return HMM(np.full(states, 1 / states), np.full((states, states), 1 / states), emissions)


@pytest.mark.parametrize("fit", [HMM.fit, partial(fit_mmihmm, alpha=0.75)])
def test_an_hmm_knows_whether_it_converged(fit):
    assert not fit(untrained(), TWO_LEVELS, iterations=1).converged
    assert fit(untrained(), TWO_LEVELS, iterations=30).converged


def test_a_gain_that_is_slight_for_each_feature_counts_as_converged():
    sequences = list(np.random.default_rng(2).normal(size=(6, 60, 40)))
    start = untrained(features=40)
    once, twice = (start.fit(sequences, iterations=count) for count in (1, 2))
    gain = (twice.log_likelihoods(sequences) - once.log_likelihoods(sequences)).mean() / 60
    assert gain > SETTLED_GAIN
    assert twice.converged


@pytest.mark.parametrize(("iterations", "warnings"), [(1, 1), (30, 0)])
def test_a_task_warns_once_and_names_only_the_unconverged_classes(starter, caplog, iterations, warnings):
    def fit(sequences, states):
        return untrained(states).fit(sequences, iterations=iterations)

    classes = {"busy": TWO_LEVELS, "calm": ONE_LEVEL, "loud": TWO_LEVELS}
    runs = [Run(label, str(n), each) for label, own in classes.items() for n, each in enumerate(own)]
    options = TrainOptions(starter, on_report=lambda report: None)
    fit_task("presence", TaskEntry(labels=[], features="toy"), runs, fit, options, "")
    assert len(caplog.messages) == warnings
    assert all("of `busy`, `loud` stopped before" in line and "evaluate" in line for line in caplog.messages)


@pytest.mark.parametrize("name", ["em-nb", "em-tan", "em-cbl"])
def test_em_that_runs_out_of_rounds_has_a_caveat(name):
    classes = np.arange(600) % 2
    rows = np.random.default_rng(1).normal(classes[:, None], size=(600, 3))
    hurried, patient = (
        make_classifier(name, max_rounds=rounds).fit(rows[:40], classes[:40], unlabelled=rows[40:])
        for rounds in (1, 30)
    )
    assert "before it converged" in hurried.caveats[0]
    assert not patient.caveats
