"""Margin distribution optimisation (book chapter 6): a hyperplane that is far from most samples.

Samples are put on the unit sphere, with one more coordinate for the bias. A margin v costs
exp(-(v / width)^2), which is eq. 6.4's term with width^2 = 72 / k: about the chance that a random projection
to k dimensions carries the sample across. The book keeps samples on their own side by hard constraints with
a common slack, which one wrong label can make infeasible. Here the slack is a smooth hinge in the cost.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.dense import Linear
from roomseer_trainer.learn.calibration import calibrate
from roomseer_trainer.learn.dense import DenseClassifier
from roomseer_trainer.learn.findings import Findings
from roomseer_trainer.learn.margin_findings import margin_findings
from roomseer_trainer.learn.samples import Samples

WIDTHS = tuple(0.8 / 2**step for step in range(9))
MAX_ITERATIONS = 1000
_HINGE_SLOPE = 4.0
_VALIDATION_ROWS = 2000
_PATIENCE = 2


class _ValidatedWidth(NamedTuple):
    """A margin width, and how it did on the held-out rows."""

    width: float
    factor: float
    """From distances to log-probabilities."""
    loss: float
    scores: Array


@dataclass(eq=False, repr=False, kw_only=True)
class MarginDistributionOptimisation(DenseClassifier):
    """A linear classifier that keeps most rows far from its boundary (MDO).

    It has one hyperplane for two classes; for more, one for each class against the rest.
    """

    name: ClassVar[str] = "mdo"

    width: float | None = None
    """None is chosen by validation."""

    def _fit_head(self, inputs: Samples) -> Linear:
        features, classes = inputs.features, np.searchsorted(self.classes_, inputs.labels)
        if len(self.classes_) == 1:
            return Linear(np.zeros((features.shape[1], 1)), np.zeros(1))
        self._lift = float(np.sqrt(np.mean(features**2) * features.shape[1])) / 2 or 1.0
        lifted, folds = self._lifted(features), inputs.folds(self.seed, _VALIDATION_ROWS)
        rows = np.concatenate(folds) if folds else np.arange(len(classes))
        tried: list[_ValidatedWidth] = []
        for width in WIDTHS if self.width is None else (self.width,):
            scores = self._held_out_scores(lifted, classes, folds, width)
            factor, loss = calibrate(scores, inputs.labels[rows, None] == self.classes_)
            tried.append(_ValidatedWidth(width, factor, loss, scores))
            best = min(tried, key=lambda each: each.loss)
            if width <= best.width / 2**_PATIENCE:
                break
        self.width_ = best.width
        self.held_out_ = (log_softmax(best.factor * best.scores, axis=1), classes[rows]) if folds else None
        self.normals_, self.converged_ = self._hyperplanes(lifted, classes, self.width_)
        slopes = best.factor * _by_class(self.normals_)
        return Linear(slopes[:-1], slopes[-1] * self._lift)

    def findings(self, samples: Samples, feature_names: Sequence[str]) -> Findings:
        if len(self.classes_) == 1:
            return Findings()
        points = _on_sphere(self._lifted(self.encoding_(samples.features)))
        margins = self._sides(np.searchsorted(self.classes_, samples.labels)) * (points @ self.normals_)
        names = ["all rows"] if len(self.classes_) == 2 else [str(each) for each in self.classes_]
        by_name = dict(zip(names, margins.T, strict=True))
        return margin_findings(by_name, self.width_, self.held_out_)

    def _lifted(self, inputs: Array) -> Array:
        return np.column_stack([inputs, np.full(len(inputs), self._lift)])

    def _sides(self, classes: Array) -> Array:
        """(samples, hyperplanes) of 1 and -1."""
        sides = np.where(classes[:, None] == np.arange(len(self.classes_)), 1.0, -1.0)
        return sides[:, 1:] if len(self.classes_) == 2 else sides

    def _hyperplanes(self, lifted: Array, classes: Array, width: float) -> tuple[Array, bool]:
        return fit_hyperplanes(_on_sphere(lifted), self._sides(classes), width)

    def _held_out_scores(self, lifted: Array, classes: Array, folds: list[Array], width: float) -> Array:
        """With too few rows to hold any out, the training rows' own."""
        if not folds:
            return _by_class(lifted @ self._hyperplanes(lifted, classes, width)[0])
        kept = ((np.delete(lifted, rows, axis=0), np.delete(classes, rows)) for rows in folds)
        normals = (self._hyperplanes(*part, width)[0] for part in kept)
        return _by_class(np.vstack([lifted[rows] @ own for rows, own in zip(folds, normals, strict=True)]))


def fit_hyperplanes(points: Array, sides: Array, width: float) -> tuple[Array, bool]:
    """Unit normals (D, hyperplanes), and whether all converged.

    The cost is not convex, so descent starts from ridge regression's answer.
    """
    ridge = len(points) * width**2 * np.eye(points.shape[1])
    starts = _on_sphere(np.linalg.solve(points.T @ points + ridge, points.T @ sides).T + 1e-12)
    options = {"maxiter": MAX_ITERATIONS, "ftol": 1e-7}
    results = [
        minimize(margin_cost, start, (points, own, width), "L-BFGS-B", jac=True, options=options)
        for start, own in zip(starts, sides.T, strict=True)
    ]
    return _on_sphere(np.array([result.x for result in results])).T, all(result.success for result in results)


def margin_cost(normal: Array, points: Array, sides: Array, width: float) -> tuple[float, Array]:
    """The mean cost and its gradient. Only the direction of `normal` counts."""
    length = np.linalg.norm(normal)
    margins = sides * (points @ normal) / (length * width)
    crossing = np.exp(-(margins.clip(0) ** 2))
    slopes = -2 * margins.clip(0) * crossing - _HINGE_SLOPE * expit(-_HINGE_SLOPE * margins)
    gradient = (slopes * sides) @ points / (length * width * len(points))
    cost = np.mean(crossing + np.logaddexp(0, -_HINGE_SLOPE * margins))
    return float(cost), gradient - normal * (gradient @ normal) / length**2


def _on_sphere(rows: Array) -> Array:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _by_class(columns: Array) -> Array:
    return np.hstack([-columns, columns]) / 2 if columns.shape[1] == 1 else columns
