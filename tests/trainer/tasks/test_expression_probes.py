"""Two bundles' expressions are compared without pictures."""

from dataclasses import replace

import numpy as np
import pytest

from roomseer_edge.bundle.reader import RELEASED_STARTER_PATHS, Bundle
from roomseer_edge.tasks.expressions.features import FEATURE_COUNT, UNIT_COUNT
from roomseer_export.bundle import build_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.expressions import merge
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.tasks.expressions.fitting import Sample, fit_expressions
from roomseer_trainer.tasks.expressions.inputs import WHOLE_FACE
from roomseer_trainer.tasks.expressions.probes import recognition

REST, SMILE, WINK = np.random.default_rng(0).normal(0, 0.3, (3, FEATURE_COUNT))
REST[:UNIT_COUNT] = SMILE[:UNIT_COUNT] = WINK[:UNIT_COUNT] = 0


def fitted(**looks):
    """From simulated features. Each look is how a class differs from a face at rest."""
    rng = np.random.default_rng(1)
    samples = [
        Sample(REST + look + rng.normal(0, 0.3, FEATURE_COUNT), label, str(person))
        for label, look in looks.items()
        for person in range(30)
    ]
    return fit_expressions(samples, make_classifier("gaussian-nb"), [WHOLE_FACE]).task()


@pytest.fixture(scope="module")
def base():
    """As the starter, it has a typical face for `neutral` alone."""
    task = fitted(neutral=0, smile=SMILE)
    return replace(task, tables={name: each for name, each in task.tables.items() if name != "typical_smile"})


@pytest.mark.parametrize(
    ("looks", "lost"),
    [
        pytest.param({"neutral": 0, "smile": SMILE}, [], id="retrained"),
        pytest.param({"neutral": 0, "wink": WINK}, [], id="a distinct class"),
        pytest.param({"neutral": WINK, "surprise": 0}, ["neutral", "smile"], id="an unusual neutral"),
        pytest.param({"neutral": 0, "smiling": SMILE}, ["smile"], id="renamed"),
    ],
)
def test_a_class_drops_only_if_its_faces_get_another_name(base, looks, lost):
    old, new = (build_bundle("1", [task], {}) for task in (base, merge(base, fitted(**looks))))
    shares = recognition(old, new)
    assert list(shares) == ["neutral", "smile"]
    assert [label for label, (before, after) in shares.items() if before - after > 0.1] == lost


@pytest.mark.parametrize("path", RELEASED_STARTER_PATHS)
def test_the_starters_know_their_own_classes_and_lose_nothing_to_themselves(starter, path):
    for bundle in (starter, Bundle.read(path)):
        twin = build_bundle("twin", [FittedTask.from_bundle(bundle, "expressions")], {})
        shares = recognition(bundle, twin)
        assert list(shares) == ["neutral", "smile"]
        assert all(before == after > 0.95 for before, after in shares.values())
