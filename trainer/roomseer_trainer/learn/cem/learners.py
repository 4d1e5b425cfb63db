"""`cem` as a classifier and as a regressor."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, TypeVar

import numpy as np
from scipy.special import log_softmax

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.dense import NUMBER, Encoding, Head
from roomseer_export.graphs.mixtures import ClassMixtures, GatedExperts
from roomseer_trainer.learn.base import check_range
from roomseer_trainer.learn.cem.ascent import Fit
from roomseer_trainer.learn.cem.experts import fit_experts
from roomseer_trainer.learn.cem.family import Family
from roomseer_trainer.learn.cem.mixture import mixtures_by_cem, mixtures_by_em
from roomseer_trainer.learn.dense import DenseClassifier, DenseLearner, DenseRegressor, standard_encoding
from roomseer_trainer.learn.findings import Chart, Findings
from roomseer_trainer.learn.samples import Samples, enough_folds

Setting = TypeVar("Setting")

COMPONENT_COUNTS = (1, 2, 4, 8)
PENALTIES = (10.0, 1.0, 0.1, 0.01)
_VALIDATION_ROWS = 300
_MAX_TUNING_ROWS = 8000
_CLEAR_GAIN = 0.02
"""The share of the held-out loss that a freer model must save."""


@dataclass(eq=False, repr=False, kw_only=True)
class _Cem(DenseLearner):
    """What the classifier and the regressor share: the choice of components and penalty by validation.

    Numbers are Gaussian within a component, and categories multinomial.
    """

    name: ClassVar[str] = "cem"

    components: int | None = None
    """For each class, or in all for a regressor. None is chosen by validation."""
    penalty: float | None = None
    """The precision of the prior on the natural parameters. None is chosen by validation."""
    plain_em: bool = False
    """Maximise the joint likelihood, for comparison."""

    @abstractmethod
    def _mixture(self, inputs: Array, answers: Array, components: int, penalty: float) -> Fit[Any]: ...

    @abstractmethod
    def _losses(self, head: Head, inputs: Array, answers: Array) -> Array: ...

    @abstractmethod
    def _answers_and_folds(self, inputs: Samples) -> tuple[Array, list[Array]]: ...

    def _encoding(self, samples: Samples) -> Encoding:
        """A multinomial needs ones and zeros for every category."""
        standard = standard_encoding(samples.features, self.categorical)
        numbers = standard.keeping(standard.codes == NUMBER)
        inputs = list(zip(numbers.columns, numbers.codes, numbers.means, numbers.scales, strict=True))
        for column in np.unique(standard.columns[standard.codes != NUMBER]):
            values = samples.features[:, column]
            inputs += [(column, int(code), 0.0, 1.0) for code in np.unique(values[~np.isnan(values)])]
        return Encoding(*map(np.array, zip(*inputs, strict=True)))

    def _fit_head(self, inputs: Samples) -> Head:
        check_range("penalty", self.penalty, 0, 1e6)
        features, (answers, folds) = inputs.features, self._answers_and_folds(inputs)
        self._family = Family.of(features, counts=np.flatnonzero(self.encoding_.codes != NUMBER))
        folds = enough_folds(folds, _VALIDATION_ROWS)

        @cache
        def loss(components: int, penalty: float) -> float:
            total = 0.0
            for rows in folds:
                kept = _thinned(np.delete(np.arange(len(answers)), rows), answers)
                head = self._mixture(features[kept], answers[kept], components, penalty).model
                total += self._losses(head, features[rows], answers[rows]).sum()
            return total

        counts = COMPONENT_COUNTS if self.components is None else (self.components,)
        penalties = PENALTIES if self.penalty is None else (self.penalty,)
        # Under a strong prior, components have no reason to differ.
        moderate = penalties[min(1, len(penalties) - 1)]
        self.components_ = _last_to_gain(counts, lambda count: loss(count, moderate))
        penalties = penalties[:1] if self.plain_em else penalties
        self.penalty_ = _last_to_gain(penalties, lambda penalty: loss(self.components_, penalty))
        fit = self._mixture(features, answers, self.components_, self.penalty_)
        self.objectives_, self.converged_ = np.array(fit.objectives) / len(features), fit.converged
        head: Head = fit.model
        return head

    def findings(self, samples: Samples, feature_names: Sequence[str]) -> Findings:
        figures = {"components": float(self.components_)}
        if self.plain_em:
            title, caption = "Joint likelihood", "Of the features and the answer together, less a constant."
        else:
            title = "Conditional likelihood"
            caption = "With its prior, after annealing. No iteration can lower it."
            figures["penalty"] = self.penalty_
        line = np.arange(1, len(self.objectives_) + 1), self.objectives_
        chart = Chart(title, caption, "Iteration", "Nats for each row", {"training rows": line}, log_x=True)
        return Findings(figures=figures, charts=[chart] if len(self.objectives_) > 1 else [])


@dataclass(eq=False, repr=False, kw_only=True)
class CemClassifier(_Cem, DenseClassifier):
    """A classifier with a mixture for each class, fitted by conditional EM."""

    def _mixture(self, inputs: Array, answers: Array, components: int, penalty: float) -> Fit[ClassMixtures]:
        fit = mixtures_by_em(self._family, inputs, answers, components, self.seed)
        return fit if self.plain_em else mixtures_by_cem(fit.model, inputs, answers, penalty=penalty)

    def _losses(self, head: Head, inputs: Array, answers: Array) -> Array:
        """Capped, so that one row far from the others does not decide."""
        return np.asarray(np.minimum(-log_softmax(head(inputs), axis=1)[np.arange(len(answers)), answers], 7))

    def _answers_and_folds(self, inputs: Samples) -> tuple[Array, list[Array]]:
        """Rows of a class that would be left unlearned stay in."""
        classes = np.searchsorted(self.classes_, inputs.labels)
        folds = (rows[np.isin(classes[rows], np.delete(classes, rows))] for rows in inputs.folds(self.seed))
        return classes, [rows for rows in folds if len(rows)]


@dataclass(eq=False, repr=False, kw_only=True)
class CemRegressor(_Cem, DenseRegressor):
    """A regressor that is a mixture of linear experts, fitted by conditional EM."""

    def _mixture(self, inputs: Array, answers: Array, components: int, penalty: float) -> Fit[GatedExperts]:
        options: dict[str, Any] = {"family": self._family, "plain_em": self.plain_em, "seed": self.seed}
        return fit_experts(inputs, answers[:, None], components, penalty=penalty, **options)

    def _losses(self, head: Head, inputs: Array, answers: Array) -> Array:
        return np.asarray((head(inputs)[:, 0] - answers) ** 2)

    def _answers_and_folds(self, inputs: Samples) -> tuple[Array, list[Array]]:
        return inputs.labels, inputs.unstratified_folds(self.seed)


def _thinned(rows: Array, answers: Array) -> Array:
    """At most `_MAX_TUNING_ROWS` of the rows, spread evenly over the answers."""
    return np.sort(rows[np.argsort(answers[rows])][:: -math.ceil(len(rows) / _MAX_TUNING_ROWS)])


def _last_to_gain(settings: Sequence[Setting], loss: Callable[[Setting], float]) -> Setting:
    """The last setting that clearly lowers the loss. They run from the plainest model to the freest."""
    best, *others = settings
    for setting in others:
        if loss(setting) >= (1 - _CLEAR_GAIN) * loss(best):
            break
        best = setting
    return best
