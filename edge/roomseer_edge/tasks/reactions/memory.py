"""The short-term memory. A pose is one row of measurements of both people; a history is the last few."""

import numpy as np

from roomseer_edge.core.arrays import Array

MEMORY_STEPS = 10
_DECAY = 0.75
_MOVEMENT_WEIGHT = 2.0
_WEIGHTS = np.append(1.0, _MOVEMENT_WEIGHT * _DECAY ** np.arange(1, MEMORY_STEPS))


def histories_of(poses: Array) -> Array:
    """(steps, columns) -> (steps, MEMORY_STEPS, columns), newest first. Before the start, nobody moved."""
    return np.asarray(poses[np.maximum(np.arange(len(poses))[:, None] - np.arange(MEMORY_STEPS), 0)])


def memories_of(histories: Array, scale: Array) -> Array:
    """A row for each history: its last pose, and the movements that led there, fading with age."""
    moves = np.concatenate([histories[:, :1], histories[:, :-1] - histories[:, 1:]], axis=1)
    return np.asarray((moves * _WEIGHTS[:, None] / scale).reshape(len(moves), -1), np.float32)
