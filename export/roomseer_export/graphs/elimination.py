"""The plan for summing variables out of a product of tables, which the trainer and the graphs both follow.

A factor holds logarithms. Its axes are (samples, classes, *scope), with the scope in ascending order.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_LEADING_AXES = 2


@dataclass(frozen=True)
class Step:
    """One step of variable elimination: add some factors, and log-sum-exp one axis away.

    The result is appended to the list of factors.
    """

    new_axes: dict[int, tuple[int, ...]]
    """For each factor by number, the axes of length one that line it up with the others."""
    summed_axis: int
    cells: int
    """The size of the sum, per sample and class: the step's cost."""


@dataclass(frozen=True)
class Plan:
    """The steps of variable elimination, in order."""

    steps: list[Step]
    remaining: list[int]
    """The factors left with an empty scope, whose sum is the answer."""

    @property
    def cells(self) -> int:
        return max((step.cells for step in self.steps), default=1)


def plan_elimination(scopes: Sequence[Sequence[int]], sizes: Sequence[int]) -> Plan:
    """Eliminate every variable in the scopes, the cheapest first. On a tree, that is from the leaves up."""
    live = {number: set(scope) for number, scope in enumerate(scopes)}
    holders: dict[int, list[int]] = {}  # for each variable, the factors that ever held it
    for number, scope in enumerate(scopes):
        for variable in scope:
            holders.setdefault(variable, []).append(number)
    steps: list[Step] = []
    for variable, others, cells in cheapest_first(scopes, sizes):
        axes = {member: axis for axis, member in enumerate(sorted({variable, *others}), _LEADING_AXES)}
        used = {number: live.pop(number) for number in holders[variable] if number in live}
        new_axes = {
            number: tuple(axis for member, axis in axes.items() if member not in held)
            for number, held in used.items()
        }
        for other in others:
            holders[other].append(len(scopes) + len(steps))
        live[len(scopes) + len(steps)] = others
        steps.append(Step(new_axes, axes[variable], cells))
    return Plan(steps, list(live))


def cheapest_first(
    scopes: Sequence[Sequence[int]], sizes: Sequence[int]
) -> Iterator[tuple[int, set[int], int]]:
    """Each variable in its turn, with the others that it then shares a factor with, and its sum's cells."""
    joined: dict[int, set[int]] = {}  # for each variable, all that share a factor with it
    for scope in scopes:
        for variable in scope:
            joined.setdefault(variable, set()).update(scope)
    costs = {variable: math.prod(map(sizes.__getitem__, members)) for variable, members in joined.items()}
    while joined:
        variable = min(costs, key=costs.__getitem__)
        others = joined.pop(variable) - {variable}
        yield variable, others, costs.pop(variable)
        for other in others:
            joined[other] |= others
            joined[other].remove(variable)
            costs[other] = math.prod(map(sizes.__getitem__, joined[other]))
