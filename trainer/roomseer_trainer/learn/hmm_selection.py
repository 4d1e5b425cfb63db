"""Choose an HMM's number of states by cross-validation."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.model_selection import GroupKFold

from roomseer_edge.arrays import Array
from roomseer_trainer.learn.hmm import HMM

STATE_COUNTS = (1, 2, 3, 4)
FOLDS = 3
WORTH_A_STATE = 0.02
"""Nats per held-out observation."""


def fit_best_hmm(
    fit: Callable[[Sequence[Array], int], HMM], sequences: Sequence[Array], groups: Sequence[str]
) -> HMM:
    """`fit` takes sequences and a state count. A single group cannot be validated, and gets one state."""
    folds = min(FOLDS, len(set(groups)))
    if folds < 2:
        return fit(sequences, 1)
    splits = list(GroupKFold(folds).split(np.zeros(len(groups)), groups=groups))

    def merit(states: int) -> float:
        held_out = sum(
            fit([sequences[index] for index in train], states)
            .log_likelihoods([sequences[index] for index in test])
            .sum()
            for train, test in splits
        )
        return float(held_out / sum(map(len, sequences)) - WORTH_A_STATE * states)

    return fit(sequences, max(STATE_COUNTS, key=merit))
