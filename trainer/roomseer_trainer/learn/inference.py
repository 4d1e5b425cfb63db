"""Exact inference in a discrete Bayesian network, with missing features summed out."""

from functools import reduce

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.elimination import plan_elimination
from roomseer_export.graphs.lookup import LookupNetwork
from roomseer_trainer.learn.discretise import MISSING

_CELLS_PER_BATCH = 2**18


def joint_log_likelihood(network: LookupNetwork, bins: Array) -> Array:
    """log p(c, observed features): (samples, features) bins -> (samples, classes)."""
    log_joint = np.tile(network.log_prior, (len(bins), 1))
    incomplete = (bins == MISSING).any(axis=1)
    for rows in (incomplete, ~incomplete):  # apart, so that complete rows cost only lookups
        if rows.any():
            log_joint[rows] += _log_likelihood(network, bins[rows])
    return log_joint


def _log_likelihood(network: LookupNetwork, bins: Array) -> Array:
    """Look up the features that every row has, and eliminate the rest."""
    hidden = np.flatnonzero((bins == MISSING).any(axis=0)).tolist()
    sizes, families = network.sizes, network.families
    scopes = [[member for member in family if member in hidden] for family in families]
    plan = plan_elimination([*scopes, *([feature] for feature in hidden)], sizes)
    batch_size = max(1, _CELLS_PER_BATCH // plan.cells)

    results = []
    tables = [np.exp(table.astype(float)) for table in network.log_tables]
    for batch in np.split(bins, range(batch_size, len(bins), batch_size)):
        factors = [
            _given_observed(table, family, hidden, batch)
            for table, family in zip(tables, families, strict=True)
        ]
        factors += [_evidence(batch[:, feature], sizes[feature]) for feature in hidden]
        log_scales = []
        # Products and sums are far cheaper than their logarithmic twins, and rescaling keeps them in range.
        for step in plan.steps:
            aligned = (np.expand_dims(factors[number], axes) for number, axes in step.new_axes.items())
            summed = reduce(np.multiply, aligned).sum(axis=step.summed_axis)
            scale = summed.max(axis=tuple(range(2, summed.ndim)), keepdims=True)
            factors.append(summed / scale)
            log_scales.append(np.log(scale.reshape(scale.shape[:2])))
        results.append(reduce(np.add, [*log_scales, *(np.log(factors[number]) for number in plan.remaining)]))
    return np.concatenate(results)


def _given_observed(table: Array, family: tuple[int, ...], hidden: list[int], bins: Array) -> Array:
    """A family's table as a factor over its hidden members: (samples or 1, classes, *hidden bins)."""
    observed = [member for member in family if member not in hidden]
    axis_of = {member: axis for axis, member in enumerate(family, 1)}
    hidden_axes = [axis_of[member] for member in sorted(family) if member in hidden]
    table = table.transpose(*(axis_of[member] for member in observed), 0, *hidden_axes)
    return table[tuple(bins[:, observed].T)] if observed else table[None]


def _evidence(bins: Array, size: int) -> Array:
    """(samples, 1, size): whether each sample allows each bin."""
    column = bins[:, None, None]
    return np.asarray((column == MISSING) | (column == np.arange(size)), float)
