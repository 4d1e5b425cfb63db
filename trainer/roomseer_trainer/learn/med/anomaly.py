"""Anomaly detection: every ordinary row must score above its margin, under a prior that scores nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.dense import NUMBER, Encoding
from roomseer_export.graphs.kernels import KernelDensity
from roomseer_trainer.learn.base import LearnerError, check_range
from roomseer_trainer.learn.dense import DenseClassifier, standard_encoding
from roomseer_trainer.learn.findings import Findings
from roomseer_trainer.learn.med import newton
from roomseer_trainer.learn.med.bases import RadialBasis
from roomseer_trainer.learn.med.margins import CLASS_RATE, ClassMargins
from roomseer_trainer.learn.med.priors import WeightPrior
from roomseer_trainer.learn.samples import Samples

ORDINARY, UNUSUAL = "ordinary", "unusual"
SUPPORT_SHARE = 0.2
SUPPORT_ROWS = 300
"""The penalty is set so that about that share of the rows fall short of their margins, or at most so many."""
STEADY_SCALE = 1e-3
"""In a column that never varied, a change of this share of its value counts as one deviation."""
_BATCH_ROWS = 2000


@dataclass(eq=False, repr=False, kw_only=True)
class MedAnomalyDetector(DenseClassifier):
    """A one-class classifier: a kernel boundary round the ordinary rows.

    Its classes are `ordinary` and `unusual`, and it learns from the first alone.
    """

    name = "med-anomaly"

    false_alarms: float = 0.01
    """The share of new ordinary rows that may be called unusual."""
    sharpness: float = 2.0
    """Of the kernel, over the inputs' total variance. A sharper one hugs the ordinary rows more closely."""

    def fit(self, X: Array, y: Array | None = None, **others: Any) -> "MedAnomalyDetector":
        """Rows that `y` calls `unusual` are left out. Give `groups` if neighbouring rows are alike."""
        return super().fit(X, np.full(len(X), ORDINARY) if y is None else y, **others)

    def decision_function(self, X: Array) -> Array:
        """Positive for an unusual row, and the more so the further out it lies."""
        return np.asarray(np.diff(self.predict_joint_log_proba(X))[:, 0])

    def _checked_answers(self, answers: Array) -> Array:
        self.classes_ = np.array([ORDINARY, UNUSUAL])
        return answers.astype(str)

    def _fit(self, samples: Samples) -> None:
        check_range("false-alarms", self.false_alarms, 1e-6, 0.5)
        ordinary = samples.without_rows(np.flatnonzero(samples.labels == UNUSUAL))
        if len(ordinary.labels) < 2:
            raise LearnerError(self.name, "needs more than one sample of the ordinary class", "Add more")
        super()._fit(ordinary)

    def _encoding(self, samples: Samples) -> Encoding:
        """Constant columns stay, for any change in one is unusual."""
        varied = standard_encoding(samples.features, self.categorical)
        values = np.fmax.reduce(samples.features)
        steady = np.flatnonzero(values == np.fmin.reduce(samples.features))
        scales = STEADY_SCALE * np.where(values[steady] == 0, 1, np.abs(values[steady]))
        added = Encoding(steady, np.full(len(steady), NUMBER), values[steady], scales)
        return Encoding(*map(np.concatenate, zip(vars(varied).values(), vars(added).values(), strict=True)))

    def _fit_head(self, inputs: Samples) -> KernelDensity:
        """The threshold comes from rows that a fit has not seen, since those that it has score higher."""
        rows = inputs.features
        by_group = inputs.unstratified_folds(self.seed)
        folds = by_group or replace(inputs, groups=None).unstratified_folds(self.seed)
        scores = [_log_density(self._enclose(np.delete(rows, fold, axis=0)), rows[fold]) for fold in folds]
        self.held_out_ = np.sort(np.concatenate(scores))
        rank = max(int(self.false_alarms * (len(rows) + 1)) - 1, 0)
        # Where many rows are equal, rounding in the graph must not tip them all over.
        return replace(self._enclose(rows), threshold=np.array(self.held_out_[rank] - 1e-3))

    def _enclose(self, rows: Array) -> KernelDensity:
        """The mean score is the variance times the support rows' bumps, each times its multiplier."""
        basis = RadialBasis(rows, self.sharpness, self.seed)
        design = basis.expand(rows)
        design[:, -1] = 0  # a bias would meet every margin by itself
        mean_kernel = np.sum(design.mean(axis=0) ** 2)
        variance = 1 / (CLASS_RATE * min(SUPPORT_SHARE * len(rows), SUPPORT_ROWS) * mean_kernel)
        margins = ClassMargins(np.ones(len(rows)))
        weights, converged = newton.solve(design, margins, WeightPrior(variance), np.zeros(design.shape[1]))
        self.converged_ &= converged
        multipliers = -margins(design @ weights)[1]
        centres, copy_of = np.unique(rows[multipliers > 0], axis=0, return_inverse=True)
        heights = variance * np.bincount(copy_of.ravel(), multipliers[multipliers > 0])
        return KernelDensity(centres, basis.sharpness, np.log(heights), np.array(0.0))

    @property
    def caveats(self) -> list[str]:
        rows = len(self.held_out_)
        too_few = (
            f"{rows:,} ordinary rows are too few to promise {self.false_alarms:.2%} false alarms: "
            f"expect about {1 / (rows + 1):.2%}."
        )
        return super().caveats + ([too_few] if self.false_alarms * (rows + 1) < 1 else [])

    def findings(self, samples: Samples, feature_names: Sequence[str]) -> Findings:
        note = (
            f"It learned from the {len(self.held_out_):,} ordinary rows alone. Its threshold calls up to "
            f"{self.false_alarms:.2%} of them unusual when they are held out."
        )
        return Findings(notes=[note])


def _log_density(head: KernelDensity, rows: Array) -> Array:
    return np.concatenate([head(batch)[:, 0] for batch in np.array_split(rows, len(rows) // _BATCH_ROWS + 1)])
