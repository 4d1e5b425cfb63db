"""Active learning (section 7.8): labels teach most where the model is torn between two classes."""

import numpy as np

from roomseer_edge.core.arrays import Array


def most_worth_labelling(log_joint: Array, count: int, groups: Array | None = None) -> Array:
    """The rows of (samples, classes) whose two likeliest classes are closest, the closest first.

    A group, such as a recording or a set of equal rows, is listed only once: one label would settle it all.
    """
    runner_up, best = np.sort(log_joint, axis=1)[:, -2:].T
    rows = np.argsort(best - runner_up, kind="stable")
    if groups is not None:
        rows = rows[np.sort(np.unique(groups[rows], axis=0, return_index=True)[1])]
    return rows[:count]
