"""Predictions for rows that a model never saw."""

from collections.abc import Iterable, Sequence

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.builder import LOG_ZERO
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.parallel import in_parallel

SURE_LEAD = 2.0
"""In standard errors."""


def held_out_scores(
    learner: Classifier, samples: Samples, folds: Iterable[Array], description: str | None = None
) -> Array:
    """log p(c, x), (rows of the folds in turn, classes). A class left unlearned is ruled out."""
    return np.vstack(in_parallel(_fold_scores, [(learner, samples, rows) for rows in folds], description))


def _fold_scores(learner: Classifier, samples: Samples, rows: Array) -> Array:
    classes, model = np.unique(samples.labels), learner.fitted_to(samples.without_rows(rows))
    scores = np.full((len(rows), len(classes)), LOG_ZERO)
    scores[:, np.isin(classes, model.classes_)] = model.predict_joint_log_proba(samples.features[rows])
    return scores


def held_out_hits(learner: Classifier, samples: Samples, folds: Sequence[Array]) -> Array:
    """Whether each row of the folds, in turn, was classified right."""
    answers = np.unique(samples.labels)[held_out_scores(learner, samples, folds).argmax(axis=1)]
    return np.asarray(answers == samples.labels[np.concatenate(folds)])


def lead(hits: Array, rival_hits: Array, groups: Array) -> float:
    """The lead over a rival on the same rows, in standard errors: McNemar's test, by groups."""
    gains = np.bincount(np.unique(groups, return_inverse=True)[1], 1.0 * hits - rival_hits)
    return float(gains.sum() / np.linalg.norm(gains)) if gains.any() else 0.0
