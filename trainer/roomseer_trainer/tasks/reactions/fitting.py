"""Principal components of the memory, and conditional EM from those to the change of pose."""

from collections.abc import Sequence

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.reactions.memory import MEMORY_STEPS, histories_of, memories_of
from roomseer_edge.tasks.reactions.pair import PEOPLE
from roomseer_edge.tasks.reactions.predictor import HORIZONS, OUTPUTS, Predictor
from roomseer_export.fitted import Tables, nest
from roomseer_export.tasks.reactions import predictor_graph
from roomseer_trainer.learn.cem.experts import fit_experts
from roomseer_trainer.parallel import in_parallel

_COMPONENTS = dict(zip(OUTPUTS, (40, 12, 12), strict=True))
"""The next step is nearly linear in many details. The rest depends on which gesture this is."""
_STEPS_PER_WEIGHT = 16
_MAX_EXPERTS = 8
_COMMITTEE = 4
"""Fits from different starts draw their gates differently, and their mean is better than any."""
_ITERATIONS = 15
_RELATIVE_SPREADS = (0.25, 8.0)


def examples(stretches: Sequence[Array], horizon: int) -> tuple[Array, Array]:
    """Each history that holds a movement, and the pose that came `horizon` steps after it."""
    histories = [histories_of(poses)[1:-horizon] for poses in stretches]
    return np.concatenate(histories), np.concatenate([poses[1 + horizon :] for poses in stretches])


def fit_tables(columns: Sequence[str], stretches: Sequence[Array], seed: int) -> Tables:
    poses, is_partner = np.concatenate(stretches), np.char.startswith(columns, PEOPLE[1])
    tables = {
        "columns": np.array(columns),
        "scale": _scale(poses),
        "rest": np.median(poses, axis=0),
        "lowest": poses.min(axis=0),
        "highest": poses.max(axis=0),
    }
    (histories, following), (earlier, later) = (examples(stretches, horizon) for horizon in HORIZONS)
    problems = (
        (histories, following - histories[:, 0], np.ones_like(is_partner)),
        (earlier, later - earlier[:, 0], np.ones_like(is_partner)),
        (histories, following[:, is_partner], ~is_partner),
    )
    calls, every_memory = {}, memories_of(histories, tables["scale"])
    for output, (past, targets, is_read) in zip(OUTPUTS, problems, strict=True):
        memories = memories_of(past, tables["scale"])
        mean, axes = _principal_axes(every_memory, np.tile(is_read, MEMORY_STEPS), _COMPONENTS[output])
        tables |= nest(output, {"mean": mean, "axes": axes})
        experts = int(np.clip(len(past) // (_STEPS_PER_WEIGHT * (axes.shape[1] + 1)), 1, _MAX_EXPERTS))
        for member in range(_COMMITTEE if experts > 1 else 1):
            calls[f"{output}/members/{member}"] = ((memories - mean) @ axes, targets, experts, seed + member)
    for name, member_tables in zip(calls, in_parallel(_fit_member, calls.values(), "Fitting"), strict=True):
        tables |= nest(name, member_tables)
    return tables


def _principal_axes(memories: Array, is_read: Array, most: int) -> tuple[Array, Array]:
    """The mean, and axes (memory, components) that are zero for whatever is not to be read."""
    variances, directions = np.linalg.eigh(np.cov(memories[:, is_read].T))
    count = np.clip(
        np.sum(variances > 1e-8 * variances[-1]), 1, min(most, len(memories) // _STEPS_PER_WEIGHT)
    )
    axes = np.zeros((len(is_read), count))
    axes[is_read] = directions[:, ::-1][:, :count]
    return memories.mean(axis=0), axes


def predictor_of(tables: Tables) -> Predictor:
    return Predictor(predictor_graph(tables).loaded(), tables)


def _fit_member(inputs: Array, targets: Array, experts: int, seed: int) -> Tables:
    return vars(fit_experts(inputs, targets, experts, max_iterations=_ITERATIONS, seed=seed).model)


def _scale(poses: Array) -> Array:
    """A hand that moves more than a hip counts for more, but within limits, as units may differ."""
    spreads = poses.std(axis=0)
    moves = np.ptp(poses, axis=0) > 0
    typical = np.median(spreads[moves])
    return np.asarray(np.where(moves, spreads / np.clip(spreads / typical, *_RELATIVE_SPREADS), typical))
