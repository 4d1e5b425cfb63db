"""Test two bundles' `expressions` against each other, with no picture to hand.

The test faces are made up, as features. Each class's are scattered around its typical face in the old bundle,
which shows a model that suits only the people and the camera that it was trained on.
"""

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.expressions.features import UNIT_COUNT
from roomseer_edge.tasks.expressions.reader import CLASSIFIER, TASK, typical_features
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.expressions import parts_of

FACES_PER_CLASS = 1000
UNIT_SPREAD_EYE_SPANS = 0.02
SCORE_SPREAD = 0.3
"""With the last, how much well-lit faces of one class differ: standard deviations, as in the London Set."""
TYPICAL_SCORE = 0.7
"""How far a discriminant takes a typical face towards its target of 1 or -1."""
_RANK_TOLERANCE = 1e-3
"""A part's scores add up to a constant, so its weights are dependent but for rounding."""


def recognition(old: Bundle, new: Bundle) -> dict[str, tuple[float, float]]:
    """For each of the old bundle's classes, the share of test faces that it and the new one name rightly.

    A bundle that holds no typical face at all cannot be tested, and gives no shares.
    """
    before, after = FittedTask.from_bundle(old, TASK), FittedTask.from_bundle(new, TASK)
    centres = _centres(before, after)
    old_shares, new_shares = _shares(old, before, centres), _shares(new, after, centres)
    return {label: (old_shares[label], new_shares[label]) for label in centres}


def _centres(old: FittedTask, new: FittedTask) -> dict[str, Array]:
    """A typical face for each of the old classes. The starter has one for `neutral` alone."""
    known, newer = typical_features(old.tables), typical_features(new.tables)
    if not known:
        return {}
    centres, start = {}, np.mean(list(known.values()), axis=0)[UNIT_COUNT:]
    for label in old.entry.labels:
        if label in known:
            centres[label] = known[label]
            continue
        # The nearest face that the class's own discriminants find typical. They say nothing of its units.
        part = next(part for part in parts_of(old) if label in part.labels)
        is_own = np.array(part.labels[-len(part.biases) :]) == label
        shortfall = np.where(is_own, TYPICAL_SCORE, -TYPICAL_SCORE) - start @ part.weights - part.biases
        units = newer[label][:UNIT_COUNT] if label in newer else np.full(UNIT_COUNT, np.nan)
        centres[label] = np.append(units, start + _least_change(part.weights, shortfall))
    return centres


def _shares(bundle: Bundle, task: FittedTask, centres: dict[str, Array]) -> dict[str, float]:
    """By class, the share of the faces around its centre that the bundle gives that name."""
    classifier, labels = bundle.graph(f"{TASK}/{CLASSIFIER}"), np.array(task.entry.labels)
    scatter, shares = _scatter(task), {}
    for label, centre in centres.items():
        probabilities = classifier(features=(centre + scatter).astype(np.float32))[0]
        shares[label] = float(np.mean(labels[probabilities.argmax(axis=1)] == label))
    return shares


def _scatter(task: FittedTask) -> Array:
    """(faces, FEATURE_COUNT) Differences from a typical face, in all that the task's classifiers read."""
    rng, weights = np.random.default_rng(0), np.hstack([part.weights for part in parts_of(task)])
    units = rng.normal(0, UNIT_SPREAD_EYE_SPANS, (FACES_PER_CLASS, UNIT_COUNT))
    scores = rng.normal(0, SCORE_SPREAD, (FACES_PER_CLASS, weights.shape[1]))
    return np.hstack([units, _least_change(weights, scores)])


def _least_change(weights: Array, scores: Array) -> Array:
    """The smallest change of the features that moves the discriminants by `scores`."""
    return np.asarray(scores @ np.linalg.pinv(weights, _RANK_TOLERANCE))
