"""A report's sections, for any of the regressors that `--model` can name."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.base import Regressor
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.report import HeldOutNumbers
from roomseer_trainer.report.classifiers import folds_method


def cross_validated_numbers(learner: Regressor, samples: Samples) -> HeldOutNumbers | None:
    """None if the groups are too few to hold any out."""
    folds = samples.unstratified_folds(learner.seed)
    if not folds:
        return None
    answers = in_parallel(_fold_answers, [(learner, samples, rows) for rows in folds], "Cross-validating")
    truths = samples.labels[np.concatenate(folds)]
    return HeldOutNumbers(truths, np.concatenate(answers), folds_method(samples, folds))


def _fold_answers(learner: Regressor, samples: Samples, rows: Array) -> Array:
    return learner.fitted_to(samples.without_rows(rows)).predict(samples.features[rows])
