"""`med-gaussian` and `med-multinomial`: class models that are moved until they tell the classes apart."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.dense import NUMBER, Encoding, Head, Linear
from roomseer_export.graphs.kernels import Ellipsoids
from roomseer_export.graphs.warps import WarpedEllipsoids, warped
from roomseer_trainer.learn.base import LearnerError, check_range
from roomseer_trainer.learn.calibration import calibrate
from roomseer_trainer.learn.dense import DenseClassifier
from roomseer_trainer.learn.findings import Findings
from roomseer_trainer.learn.med.dual import Dual
from roomseer_trainer.learn.med.families import Family, Gaussians, Multinomials
from roomseer_trainer.learn.med.skew import likeliest_powers
from roomseer_trainer.learn.med.tuning import UNTUNED_PENALTY, PathPoint, penalty_chart, until_worse
from roomseer_trainer.learn.samples import VALIDATION_ROWS, Samples

PENALTIES = (0.1, 0.4, 1.6, 6.4)
MAX_GAUSSIAN_INPUTS = 500
MAX_CONSTRAINTS = 1_000_000

Prior = tuple[float, ...]
"""A family's own settings."""


@dataclass(eq=False, repr=False, kw_only=True)
class GenerativeMed(DenseClassifier):
    """A MED classifier with a generative model of each class.

    Validation chooses the family's prior without multipliers, which is quick, and then the penalty.
    """

    penalty: float | None = None
    """The most, in rows, that a constraint may add to one class and take from another."""

    @abstractmethod
    def _priors(self) -> Sequence[Prior]:
        """The first is the one to use if no rows can be held out."""

    @abstractmethod
    def _family(self, inputs: Array, is_truth: Array, prior: Prior) -> Family: ...

    def _fit_head(self, inputs: Samples) -> Head:
        check_range("penalty", self.penalty, 1e-3, 1e3)
        if (count := len(inputs.labels) * (len(self.classes_) - 1)) > MAX_CONSTRAINTS:
            cause = f"would have {count:,} constraints, one for each row and rival class"
            raise LearnerError(
                f"--model {self.name}", cause, f"Keep to {MAX_CONSTRAINTS:,}, or use --model med"
            )
        folds = inputs.folds(self.seed, VALIDATION_ROWS)
        self.prior_, self.penalty_ = self._priors()[0], self.penalty or UNTUNED_PENALTY
        self.path_: list[PathPoint[Prior]] = []
        if folds:
            self.prior_ = min(self._priors(), key=lambda prior: self._plain_error(inputs, folds, prior))
            self.path_ = until_worse(self._path(inputs, folds))
        best = min(self.path_, key=lambda point: point.error, default=None)
        self.penalty_, factor = (best.penalty, best.factor) if best else (self.penalty_, 1.0)

        dual = self._dual(inputs, self.prior_, self.penalty_)
        self.multipliers_, self.converged_ = dual.solve(dual.zeros())
        head = dual.head(self.multipliers_)
        if isinstance(head, Linear):
            return Linear(factor * head.weights, factor * head.biases)
        return replace(head, whiteners=factor**0.5 * head.whiteners, biases=factor * head.biases)

    def _dual(self, inputs: Samples, prior: Prior, penalty: float) -> Dual:
        is_truth = inputs.labels[:, None] == self.classes_
        return Dual(self._family(inputs.features, is_truth, prior), inputs.features, is_truth, penalty)

    def _plain_error(self, inputs: Samples, folds: list[Array], prior: Prior) -> float:
        duals = (self._dual(inputs.without_rows(rows), prior, UNTUNED_PENALTY) for rows in folds)
        return self._judge([dual.head(dual.zeros()) for dual in duals], inputs, folds)[1]

    def _path(self, inputs: Samples, folds: list[Array]) -> Iterator[PathPoint[Prior]]:
        """Each penalty starts from the multipliers of the one before."""
        duals = [self._dual(inputs.without_rows(rows), self.prior_, UNTUNED_PENALTY) for rows in folds]
        multipliers = [dual.zeros() for dual in duals]
        for penalty in [self.penalty] if self.penalty else PENALTIES:
            pairs = zip(duals, multipliers, strict=True)
            multipliers = [replace(dual, rate=penalty).solve(start)[0] for dual, start in pairs]
            factor, error = self._judge(list(map(Dual.head, duals, multipliers)), inputs, folds)
            yield PathPoint(self.prior_, penalty, error, factor)

    def _judge(self, heads: Sequence[Head], inputs: Samples, folds: list[Array]) -> tuple[float, float]:
        scores = np.vstack([head(inputs.features[rows]) for head, rows in zip(heads, folds, strict=True)])
        return calibrate(scores, inputs.labels[np.concatenate(folds), None] == self.classes_)

    def findings(self, samples: Samples, feature_names: Sequence[str]) -> Findings:
        figures = {"penalty": self.penalty_, "active_constraints": int(np.count_nonzero(self.multipliers_))}
        paths = {self.name: self.path_} if self.path_ else {}
        return Findings(figures=figures, charts=penalty_chart(paths, "Held-out error"))


class MedGaussian(GenerativeMed):
    """A MED classifier with a full-covariance Gaussian for each class.

    The covariances' prior is the pooled one, with a ridge.
    """

    name = "med-gaussian"

    def _fit_head(self, inputs: Samples) -> Head:
        """The inputs lose their skew if held-out rows are the likelier for it."""
        powers, folds = likeliest_powers(inputs.features), inputs.folds(self.seed, VALIDATION_ROWS)
        bent = warped(inputs.features, powers)
        means, scales = bent.mean(axis=0), np.where(np.ptp(bent, axis=0), bent.std(axis=0), 1)
        unskewed = replace(inputs, features=(bent - means) / scales)
        if not folds or self._least_error(inputs, folds) <= self._least_error(unskewed, folds):
            return super()._fit_head(inputs)
        head = super()._fit_head(unskewed)
        assert isinstance(head, Ellipsoids)
        return WarpedEllipsoids(
            means + scales * head.centres, head.whiteners / scales[:, None], head.biases, powers
        )

    def _least_error(self, inputs: Samples, folds: list[Array]) -> float:
        return min(self._plain_error(inputs, folds, prior) for prior in self._priors())

    def _priors(self) -> Sequence[Prior]:
        return [(strength, ridge) for strength in (10, 1, 100, 1000) for ridge in (0.03, 0.001, 0.5)]

    def _family(self, inputs: Array, is_truth: Array, prior: Prior) -> Family:
        if inputs.shape[1] > MAX_GAUSSIAN_INPUTS:
            cause = f"takes {MAX_GAUSSIAN_INPUTS} numbers and categories, and was given {inputs.shape[1]:,}"
            raise LearnerError(f"--model {self.name}", cause, "Use --model med")
        strength, ridge = prior
        means = is_truth.T @ inputs / np.maximum(is_truth.sum(axis=0), 1)[:, None]
        residuals = inputs - is_truth @ means
        return Gaussians(residuals.T @ residuals / len(inputs) + ridge * np.eye(inputs.shape[1]), strength)


class MedMultinomial(GenerativeMed):
    """A MED classifier with multinomials for each class, for counts and categories.

    Each column of categories is a multinomial, and the columns of numbers are the counts of one more.
    """

    name = "med-multinomial"

    def _priors(self) -> Sequence[Prior]:
        return [(1.0,), (0.2,), (5.0,)]

    def _family(self, inputs: Array, is_truth: Array, prior: Prior) -> Family:
        owners = np.where(self.encoding_.codes == NUMBER, -1, self.encoding_.columns)
        return Multinomials(np.unique(owners, return_inverse=True)[1], *prior)

    def _encoding(self, samples: Samples) -> Encoding:
        inputs: list[tuple[int, int]] = []
        for column, values in enumerate(samples.features.T):
            seen = np.unique(values[~np.isnan(values)])
            if column in self.categorical:
                inputs += [(column, int(code)) for code in seen]
            elif seen.min(initial=0) < 0:
                cause = f"reads numbers as counts, and feature {column + 1} holds {seen[0]:g}"
                remedy = "Negative values in data need --model med or med-gaussian"
                raise LearnerError(f"--model {self.name}", cause, remedy)
            else:
                inputs.append((column, NUMBER))
        columns, codes = np.array(inputs or [(0, 0)]).T
        return Encoding(columns, codes, np.zeros(len(columns)), np.ones(len(columns)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
