"""What every learner shares: scikit-learn's conventions, missing values and unlabelled rows."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from roomseer_edge.core.arrays import Array, softmax
from roomseer_edge.core.errors import InputError
from roomseer_export.fitted import Tables
from roomseer_trainer.learn.findings import Findings
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.structure import Structure

logger = logging.getLogger(__name__)

Self = TypeVar("Self", bound="Learner")
_FEATURE_CHECKS = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


class LearnerError(InputError, ValueError):
    """A parameter or data that a learner cannot take. scikit-learn expects a `ValueError` for those."""


@dataclass(eq=False, repr=False, kw_only=True)
class Learner(BaseEstimator, ABC):  # type: ignore[misc]
    """The base of every classifier and regressor: a scikit-learn estimator that exports its tables.

    Features are real numbers, (samples, features), and NaN is a missing one.
    """

    name: ClassVar[str]
    """As `--model` spells it."""
    uses_unlabelled: ClassVar[bool] = False

    categorical: Sequence[int] = ()
    """The features whose values are codes for categories."""
    seed: int = 0

    def fit(
        self: Self,
        X: Array,
        y: Array,
        *,
        unlabelled: Array | None = None,
        groups: Array | None = None,
        unlabelled_groups: Array | None = None,
    ) -> Self:
        """`X` and `unlabelled` are (samples, features). Every learner takes them all, and uses what it can.

        Groups name each row's subject or recording, which validation keeps on one side of a split.
        """
        X, y = validate_data(self, X, y, **_FEATURE_CHECKS)
        y = self._checked_answers(y)
        if unlabelled is None or not self.uses_unlabelled:
            unlabelled, unlabelled_groups = X[:0], None
        elif len(unlabelled):
            unlabelled = self._checked_features(unlabelled)
        check_consistent_length(X, groups)
        check_consistent_length(unlabelled, unlabelled_groups)
        groups, unlabelled_groups = (g if g is None else np.asarray(g) for g in (groups, unlabelled_groups))
        self.converged_ = True
        self._fit(Samples(X, y, unlabelled, groups, unlabelled_groups))
        return self

    def fitted_to(self: Self, samples: Samples) -> Self:
        """A fitted copy."""
        copy: Self = clone(self)
        return copy.fit(
            samples.features,
            samples.labels,
            unlabelled=samples.unlabelled,
            groups=samples.groups,
            unlabelled_groups=samples.unlabelled_groups,
        )

    def findings(self, samples: Samples, feature_names: Sequence[str]) -> Findings:
        """For the report on a model that was fitted to `samples`."""
        return Findings()

    @property
    def caveats(self) -> list[str]:
        """What the user must hear about this fit."""
        unfinished = (
            f"{self.name} stopped before it converged, so the model may be worse than it could be. "
            "Compare it with another --model."
        )
        return [] if self.converged_ else [unfinished]

    def log_caveats(self) -> None:
        for caveat in self.caveats:
            logger.warning(caveat)

    @abstractmethod
    def to_tables(self) -> Tables:
        """What `roomseer_export.graphs` turns into a graph."""

    @abstractmethod
    def _fit(self, samples: Samples) -> None:
        """Set the parameters, and clear `converged_` if the iterations ran out."""

    @abstractmethod
    def _checked_answers(self, answers: Array) -> Array: ...

    def _checked_features(self, features: Array) -> Array:
        return np.asarray(validate_data(self, features, reset=False, **_FEATURE_CHECKS))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Classifier(ClassifierMixin, Learner):  # type: ignore[misc]
    """A learner whose answers are classes. After fitting, `classes_` orders the columns of its scores."""

    def predict_joint_log_proba(self, X: Array) -> Array:
        """log p(c, observed features), (samples, classes), from which every prediction follows.

        A discriminative learner has no p(features), and is off by a constant for each sample.
        """
        check_is_fitted(self)
        return self._log_joint(self._checked_features(X))

    def predict_proba(self, X: Array) -> Array:
        return softmax(self.predict_joint_log_proba(X))

    def predict(self, X: Array) -> Array:
        best = self.predict_joint_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    @abstractmethod
    def _log_joint(self, features: Array) -> Array: ...

    def _checked_answers(self, answers: Array) -> Array:
        check_classification_targets(answers)
        self.classes_ = np.unique(answers)
        return answers


class NetworkClassifier(Classifier):
    """A classifier that is a Bayesian network. After fitting, `structure_` holds each feature's parents."""

    structure_: Structure


class Regressor(RegressorMixin, Learner):  # type: ignore[misc]
    """A learner whose answer is one number for each sample."""

    def predict(self, X: Array) -> Array:
        check_is_fitted(self)
        return self._predict(self._checked_features(X))

    @abstractmethod
    def _predict(self, features: Array) -> Array: ...

    def _checked_answers(self, answers: Array) -> Array:
        return answers.astype(float)


def check_range(option: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise LearnerError(f"--{option} {value:g}", "is out of range", f"Give from {least:g} to {most:g}")
