"""Let a linear learner set the votes of the cascade's first stage.

A sum of tables is linear in any numbers that describe their codes. So the learner's weights fold back into
tables of the same size, and the stage costs a device nothing more.
"""

from dataclasses import replace

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.boosting import CODES, TableCascade
from roomseer_trainer.learn.samples import Samples

LEARNERS = ("med", "mdo")
_MAX_WINDOWS = 40_000
"""Of each class."""
_BITS = np.unpackbits(np.arange(CODES, dtype=np.uint8)[:, None], axis=1)
_BIT_PAIRS = _BITS[:, np.transpose(np.triu_indices(8))].prod(axis=2)


def relearned(
    boosted: TableCascade,
    learner: Classifier,
    positives: Array,
    negatives: Array,
    held_out: Array,
    recall: float,
) -> TableCascade:
    """A cascade of one stage, on the same sites. `recall` of the `held_out` positives pass it."""
    # A code is described by the boosted vote for it, and by its bits, alone and in pairs.
    terms = np.array([np.column_stack([votes, _BIT_PAIRS]) for votes in boosted.votes], np.float32)
    faces, others = (_spread(codes[boosted.features]) for codes in (positives, negatives))
    rows = np.hstack([own[codes] for own, codes in zip(terms, np.hstack([faces, others]), strict=True)])
    model = learner.fitted_to(Samples.labelled_only(rows, np.arange(len(rows)) < faces.shape[1]))
    model.log_caveats()

    probes = np.vstack([np.zeros(rows.shape[1]), np.eye(rows.shape[1])])
    log_odds = np.diff(model.predict_joint_log_proba(probes))[:, 0]
    tables = np.einsum("tcn,tn->tc", terms, (log_odds[1:] - log_odds[0]).reshape(len(terms), -1))
    tables -= tables.mean(axis=1, keepdims=True)
    # Later stages add to these votes, and expect them to be about as large as their own.
    scale = min(boosted.votes.std() / tables.std(), 127 / np.abs(tables).max())
    cascade = replace(boosted, votes=np.rint(scale * tables).astype(np.int8), thresholds=np.array([-np.inf]))
    threshold = np.quantile(cascade.totals(held_out), 1 - recall, method="lower") - 0.5
    return replace(cascade, thresholds=np.array([threshold]))


def _spread(codes: Array) -> Array:
    """Evenly through the windows, which come scene by scene."""
    return codes[:, :: -(-codes.shape[1] // _MAX_WINDOWS)]
