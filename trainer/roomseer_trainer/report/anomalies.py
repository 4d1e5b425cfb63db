"""How well an anomaly detector does, even if no row is unusual."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.med.anomaly import ORDINARY, UNUSUAL, MedAnomalyDetector
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.report import HeldOut
from roomseer_trainer.report.classifiers import folds_method


def cross_validated_anomalies(learner: MedAnomalyDetector, samples: Samples) -> HeldOut | None:
    """None if the groups are too few to hold any out."""
    folds = samples.unstratified_folds(learner.seed)
    folds = [rows for rows in folds if np.sum(np.delete(samples.labels, rows) == ORDINARY) > 1]
    if not folds:
        return None
    scores = in_parallel(_fold_scores, [(learner, samples, rows) for rows in folds], "Cross-validating")
    tested = np.concatenate(folds)
    truths, groups = samples.labels[tested].tolist(), samples.groups_of(tested)
    return HeldOut([ORDINARY, UNUSUAL], truths, np.vstack(scores), folds_method(samples, folds), groups)


def alarm_rates(held_out: HeldOut) -> dict[str, float]:
    """The share of each kind of row that was called unusual, for the kinds that occur."""
    truths, alarms = np.array(held_out.truths), held_out.answers == UNUSUAL
    kinds = {"detections": truths == UNUSUAL, "false_alarms": truths == ORDINARY}
    return {name: float(alarms[rows].mean()) for name, rows in kinds.items() if rows.any()}


def _fold_scores(learner: MedAnomalyDetector, samples: Samples, rows: Array) -> Array:
    return learner.fitted_to(samples.without_rows(rows)).predict_joint_log_proba(samples.features[rows])
