"""MED for class models. Each row must be likelier under its own class than under each other, by a margin.

The prior is the usual Bayesian posterior. A multiplier adds to a row's weight in its own class, and takes as
much from its weight in the rival.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, minimize

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.dense import Linear
from roomseer_export.graphs.kernels import Ellipsoids
from roomseer_trainer.learn.med.families import Family

MARGIN_NATS = 4.0
"""The prior's mean margin."""
BIAS_VARIANCE = 1.0
TOLERANCE_NATS = 0.02
MAX_STEPS = 500
RESTARTS = 4
_CEILING = 0.999
"""Of a multiplier, as a share of the rate, where its barrier is infinite."""


@dataclass(frozen=True)
class Dual:
    """MED's dual problem for class models, as a function of the Lagrange multipliers.

    The multipliers are flat: one for each place where `is_truth`, (rows, classes), is false.
    """

    family: Family
    inputs: Array
    is_truth: Array
    rate: float
    """Of the margins' exponential prior, which no multiplier can reach."""

    def posterior(self, multipliers: Array) -> tuple[float, Ellipsoids | Linear] | None:
        """With the class biases, whose prior is a Gaussian round the log of each class's size."""
        shifts = np.zeros(self.is_truth.shape)
        shifts[~self.is_truth] = -multipliers
        shifts[self.is_truth] = -shifts.sum(axis=1)
        found = self.family.posterior(self.inputs, self.is_truth + shifts)
        if found is None:
            return None
        (log_partition, head), pulls = found, shifts.sum(axis=0)
        log_sizes = np.log(self.is_truth.sum(axis=0) + 0.5)
        log_partition += pulls @ (log_sizes + BIAS_VARIANCE * pulls / 2)
        return log_partition, replace(head, biases=head.biases + log_sizes + BIAS_VARIANCE * pulls)

    def __call__(self, multipliers: Array) -> tuple[float, Array] | None:
        """log Z over models and margins, and its gradient: by how much each constraint is exceeded."""
        if (found := self.posterior(multipliers)) is None:
            return None
        log_partition, scores = found[0], found[1](self.inputs)
        leads = (scores[self.is_truth][:, None] - scores)[~self.is_truth]
        top = MARGIN_NATS + 1 / self.rate
        of_margins = -np.sum(top * multipliers + np.log1p(-multipliers / self.rate))
        return log_partition + of_margins, leads - top + 1 / (self.rate - multipliers)

    def zeros(self) -> Array:
        return np.zeros(np.sum(~self.is_truth))

    def head(self, multipliers: Array) -> Ellipsoids | Linear:
        found = self.posterior(multipliers)
        assert found, "`solve` stays where the posterior exists"
        return found[1]

    def solve(self, start: Array) -> tuple[Array, bool]:
        """The multipliers, and whether they meet the Karush-Kuhn-Tucker conditions."""
        if not len(start):
            return start, True
        unit = 0.1 * min(self.rate, 1)  # in which the curvature is modest, as L-BFGS-B's first step assumes
        scaled, ceiling, tolerance = start / unit, _CEILING * self.rate / unit, TOLERANCE_NATS * unit
        here = self(start)
        assert here, "the start must have a posterior"
        # An infinite value would end the line search, where one that is merely worse makes it step back.
        outside = here[0] + 1, self.zeros()

        def objective(point: Array) -> tuple[float, Array]:
            value, gradient = self(point * unit) or outside
            return value, gradient * unit

        search = {"method": "L-BFGS-B", "jac": True, "bounds": Bounds(0, ceiling)}
        options = {"gtol": tolerance, "ftol": 0, "maxiter": MAX_STEPS, "maxls": 40}
        for _ in range(RESTARTS):
            best = minimize(objective, scaled, options=options, **search)
            scaled = best.x
            if np.abs(scaled - np.clip(scaled - best.jac, 0, ceiling)).max() <= 2 * tolerance:
                return scaled * unit, True
        return scaled * unit, False
