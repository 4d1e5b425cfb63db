import numpy as np
import pytest

from roomseer_edge.tasks.expressions.features import FEATURE_COUNT, UNIT_COUNT
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.learn.discriminants import grouped_folds
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.tasks.expressions.inputs import View, choose_inputs

TELLING = UNIT_COUNT
GUARDED = View("one feature", np.array([TELLING]), 0.7, guards_identity=True)


@pytest.mark.parametrize(("misleading", "reads_units"), [(0.02, False), (0.09, True)])
def test_among_few_subjects_the_motion_units_are_given_up_only_for_a_small_gap(misleading, reads_units):
    """The units are always right. The other feature misleads in a share of the faces."""
    rows = np.arange(400)
    labels, subjects = rows % 2, rows // 100
    features = np.zeros((len(rows), FEATURE_COUNT), np.float32)
    features[:, 0] = labels
    features[:, TELLING] = labels ^ (rows % 100 < 100 * misleading)
    faces, folds = Samples.labelled_only(features, labels, subjects), grouped_folds(labels, subjects, 0)
    assert (0 in choose_inputs(make_classifier("nb"), faces, [GUARDED], folds).columns) == reads_units
