"""Choose an HMM's number of states by cross-validation."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.model_selection import GroupKFold

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.hmm import HMM
from roomseer_trainer.parallel import in_parallel

Fit = Callable[[Sequence[Array], int], HMM]
"""Takes sequences and a state count."""

STATE_COUNTS = (1, 2, 3, 4)
FOLDS = 3
WORTH_A_STATE = 0.02
"""What one more state must gain, in nats per held-out observation."""


def fit_best_hmm(fit: Fit, sequences: Sequence[Array], groups: Sequence[str]) -> HMM:
    """The HMM with the best number of states. A single group cannot be validated, and gets one."""
    folds = min(FOLDS, len(set(groups)))
    if folds < 2:
        return fit(sequences, 1)
    splits = list(GroupKFold(folds).split(np.zeros(len(groups)), groups=groups))
    calls = [(fit, sequences, states, *split) for states in STATE_COUNTS for split in splits]
    held_out = np.reshape(in_parallel(_held_out_log_likelihood, calls), (len(STATE_COUNTS), folds))
    merits = held_out.sum(axis=1) / sum(map(len, sequences)) - WORTH_A_STATE * np.array(STATE_COUNTS)
    return fit(sequences, STATE_COUNTS[int(merits.argmax())])


def _held_out_log_likelihood(
    fit: Fit, sequences: Sequence[Array], states: int, train: Array, test: Array
) -> float:
    hmm = fit([sequences[index] for index in train], states)
    return float(hmm.log_likelihoods([sequences[index] for index in test]).sum())
