"""Principal components of the memory, and conditional EM from those to the change of pose."""

from collections.abc import Sequence

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.bundle.graph import Graph
from roomseer_edge.reactions.memory import histories_of, memories_of
from roomseer_edge.reactions.predictor import HORIZONS, Predictor
from roomseer_export.fitted import Tables, nest
from roomseer_export.tasks.reactions import predictor_graph
from roomseer_trainer.learn.cem.experts import fit_experts
from roomseer_trainer.parallel import in_parallel

_COMPONENTS = dict(zip(HORIZONS, (40, 12), strict=True))
"""The next step is nearly linear in many details. The next second depends on which gesture this is."""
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
    poses = np.concatenate(stretches)
    scale = _scale(poses)
    memories = memories_of(examples(stretches, 1)[0], scale)
    variances, axes = (each[..., ::-1] for each in np.linalg.eigh(np.cov(memories.T)))
    usable = min(np.sum(variances > 1e-8 * variances[0]), len(memories) // _STEPS_PER_WEIGHT)
    mean, axes = memories.mean(axis=0), axes[:, : min(usable, max(_COMPONENTS.values()))]
    calls = {}
    for horizon in HORIZONS:
        histories, later = examples(stretches, horizon)
        inputs = (memories_of(histories, scale) - mean) @ axes[:, : _COMPONENTS[horizon]]
        experts = int(np.clip(len(inputs) // (_STEPS_PER_WEIGHT * (inputs.shape[1] + 1)), 1, _MAX_EXPERTS))
        for member in range(_COMMITTEE if experts > 1 else 1):
            calls[f"ahead_{horizon}/{member}"] = (inputs, later - histories[:, 0], experts, seed + member)
    tables = {
        "columns": np.array(columns),
        "scale": scale,
        "rest": np.median(poses, axis=0),
        "lowest": poses.min(axis=0),
        "highest": poses.max(axis=0),
        "mean": mean,
        "axes": axes,
        "kept_variance": variances[: axes.shape[1]].sum() / variances.sum(),
    }
    for name, member_tables in zip(calls, in_parallel(_fit_member, calls.values(), "Fitting"), strict=True):
        tables |= nest(name, member_tables)
    return tables


def predictor_of(tables: Tables) -> Predictor:
    return Predictor(Graph(predictor_graph(tables).model.SerializeToString()), tables)


def _fit_member(inputs: Array, changes: Array, experts: int, seed: int) -> Tables:
    return vars(fit_experts(inputs, changes, experts, max_iterations=_ITERATIONS, seed=seed).model)


def _scale(poses: Array) -> Array:
    """A hand that moves more than a hip counts for more, but within limits, as units may differ."""
    spreads = poses.std(axis=0)
    moves = np.ptp(poses, axis=0) > 0
    typical = np.median(spreads[moves])
    return np.where(moves, spreads / np.clip(spreads / typical, *_RELATIVE_SPREADS), typical)
