"""Set how readily an event starts, by decoding the training scenes and counting mistakes.

Raw counts make a poor operating point. Viterbi weighs the one path without an event against only the best of
the many with it, and so misses short events that are plainly there.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.ddiomm import DDIOMM, viterbi

CAUTIONS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16)
"""How many times each tick without the event is counted."""
_MAX_REPEATS = 30


def cautious_transitions(
    model: DDIOMM,
    smooth: Callable[[DDIOMM], Array],
    sequences: Sequence[tuple[Array, Array]],
    false_alarm_cost: float,
) -> Array:
    """Of the cautions with the least cost, in misses, the middle one wins."""
    symbols, states = _without_long_waits(sequences)
    tables = [
        smooth(DDIOMM(model.counts * np.array([[caution, 1], [1, 1]])[:, None])) for caution in CAUTIONS
    ]
    paths = [viterbi(table, symbols) for table in tables]
    costs = np.array(
        [_unmatched(states, path) + false_alarm_cost * _unmatched(path, states) for path in paths]
    )
    best = np.flatnonzero(costs == costs.min())
    return tables[int(best[len(best) // 2])]


def _without_long_waits(sequences: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """All sequences end to end, with long runs of one input and state cut short."""
    ticks = np.concatenate([np.column_stack(sequence) for sequence in sequences])
    numbers = np.arange(len(ticks))
    changed_at = np.maximum.accumulate(numbers * np.diff(ticks, axis=0, prepend=ticks[:1]).any(axis=1))
    kept = ticks[numbers - changed_at < _MAX_REPEATS]
    return kept[:, :2], kept[:, 2]


def _unmatched(these: Array, those: Array) -> int:
    """How many of these events overlap none of those."""
    numbers, count = ndimage.label(these)
    return int(count - np.count_nonzero(np.unique(numbers[those > 0])))
