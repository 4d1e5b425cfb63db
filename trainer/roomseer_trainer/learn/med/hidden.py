"""A row's hidden variable, such as its label or its alignment, given the mean weights."""

import numpy as np

from roomseer_edge.core.arrays import Array, softmax
from roomseer_trainer.learn.med.margins import CLASS_RATE

_HALVINGS = 20


def hidden_posterior(leads: Array, log_prior: Array | float = 0.0) -> Array:
    """P(u) for each row, from the signed score that each value u would give it: both (rows, values).

    It minimises KL(P, prior) plus the cost of the expected lead, so P is the prior times exp(l lead), where
    the multiplier l is the one that this expected lead calls for. As l grows, the call falls.
    """
    multipliers = np.full((len(leads), 1), CLASS_RATE / 2)
    for halving in range(2, _HALVINGS + 2):
        expected = (softmax(log_prior + multipliers * leads) * leads).sum(axis=1, keepdims=True)
        called_for = CLASS_RATE - 1 / np.maximum(1 - expected, 1 / CLASS_RATE)
        multipliers += np.sign(called_for - multipliers) * CLASS_RATE / 2**halving
    return softmax(log_prior + multipliers * leads)
