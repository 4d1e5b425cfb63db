"""What every classifier shares: scikit-learn's conventions, around one joint log-likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from roomseer_edge.arrays import Array, softmax
from roomseer_export.fitted import Tables
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.structure import Structure

Self = TypeVar("Self", bound="Classifier")
_FEATURE_CHECKS = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Features are real numbers, and NaN is a missing one."""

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
        check_classification_targets(y)
        if unlabelled is None or not self.uses_unlabelled:
            unlabelled, unlabelled_groups = X[:0], None
        elif len(unlabelled):
            unlabelled = validate_data(self, unlabelled, reset=False, **_FEATURE_CHECKS)
        check_consistent_length(X, groups)
        check_consistent_length(unlabelled, unlabelled_groups)
        groups, unlabelled_groups = (g if g is None else np.asarray(g) for g in (groups, unlabelled_groups))
        self.classes_ = np.unique(y)
        self.structure_: Structure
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

    def predict_joint_log_proba(self, X: Array) -> Array:
        """log p(c, observed features), (samples, classes), from which every prediction follows."""
        check_is_fitted(self)
        return self._log_joint(validate_data(self, X, reset=False, **_FEATURE_CHECKS))

    def predict_proba(self, X: Array) -> Array:
        return softmax(self.predict_joint_log_proba(X))

    def predict(self, X: Array) -> Array:
        best = self.predict_joint_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    @abstractmethod
    def to_tables(self) -> Tables:
        """What `roomseer_export.graphs.classifier` turns into a graph."""

    @abstractmethod
    def _fit(self, samples: Samples) -> None:
        """Set the parameters and `structure_`."""

    @abstractmethod
    def _log_joint(self, features: Array) -> Array: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
