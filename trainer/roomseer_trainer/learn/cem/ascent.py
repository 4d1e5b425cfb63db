"""Climb an objective by maximising, again and again, a quadratic bound that touches it from below."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from roomseer_edge.core.arrays import Array

Model = TypeVar("Model")
Other = TypeVar("Other")
Objective = Callable[[Array], tuple[float, Array]]
"""Parameters -> the value and its gradient."""
BoundStep = Callable[[Array], Array]
"""A gradient -> the step to the bound's peak, which gains at least half their inner product."""

TOLERANCE = 1e-5
"""In nats for each sample and iteration."""
EM_TOLERANCE = 1e-4
_MEMORY = 12
_SETTLING_ITERATIONS = 8


@dataclass(frozen=True)
class Fit(Generic[Model]):
    """The result of an iterative fit: the model, the course of its objective, and whether it converged."""

    model: Model
    objectives: list[float]
    """What was maximised, iteration by iteration, at the final temperature."""
    converged: bool

    def of(self, model: Other) -> "Fit[Other]":
        return Fit(model, self.objectives, self.converged)


def ascend(
    objective: Objective,
    bound_at: Callable[[Array], BoundStep],
    start: Array,
    *,
    max_iterations: int,
    min_gain: float,
    over_relax: bool = True,
) -> Fit[Array]:
    """The bound's own step never loses, but is timid. Over-relaxation tries one longer step first.

    That step is taken only if it gains what the bound guarantees, so the guarantee holds either way.
    """
    parameters, (value, gradient) = start, objective(start)
    objectives, reach = [value], 1.0
    secants: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)

    def stepped(step: Array) -> tuple[Array, float, Array]:
        new_value, new_gradient = objective(parameters + step)
        if np.vdot(step, change := gradient - new_gradient) > 1e-12:
            secants.append((step, change))
        return parameters + step, new_value, new_gradient

    for _ in range(max_iterations):
        bound_step = bound_at(parameters)
        safe, bold = bound_step(gradient), None
        if over_relax and secants:
            bold = stepped(reach * _over_relaxed(gradient, secants, bound_step))
            if bold[1] >= value + np.vdot(gradient, safe) / 2:
                reach = min(2 * reach, 1.0)
            else:
                bold, reach = None, reach / 4
        parameters, value, gradient = bold or stepped(safe)
        objectives.append(value)
        if has_settled(objectives, min_gain):
            return Fit(parameters, objectives, converged=True)
    return Fit(parameters, objectives, converged=False)


def has_settled(objectives: Sequence[float], min_gain: float) -> bool:
    """Judged over several iterations, since one may be a timid step between two long ones."""
    recent = objectives[-_SETTLING_ITERATIONS - 1 :]
    return len(recent) > _SETTLING_ITERATIONS and recent[-1] - recent[0] < min_gain * _SETTLING_ITERATIONS


def _over_relaxed(gradient: Array, secants: Sequence[tuple[Array, Array]], bound_step: BoundStep) -> Array:
    """The bound's step, corrected by the curvature that recent steps met: L-BFGS's two loops."""
    shares = []
    for step, change in reversed(secants):
        shares.append(np.vdot(step, gradient) / np.vdot(step, change))
        gradient = gradient - shares[-1] * change
    step, change = secants[-1]
    direction = bound_step(gradient) * np.vdot(step, change) / np.vdot(change, bound_step(change))
    for (step, change), share in zip(secants, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / np.vdot(step, change)) * step
    return np.asarray(direction)
