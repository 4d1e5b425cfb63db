"""Discrete Bayesian-network classifiers (chapter 7), with scikit-learn's conventions.

Features are real numbers, discretised inside; NaN is a missing feature.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from roomseer_edge.arrays import Array, softmax
from roomseer_export.fitted import Tables
from roomseer_export.graphs.lookup import LookupNetwork
from roomseer_trainer.learn.discretise import category_cuts, entropy_cuts, to_bins
from roomseer_trainer.learn.inference import joint_log_likelihood
from roomseer_trainer.learn.structure import (
    Parents,
    Structure,
    check_structure,
    conditional_mutual_information,
    count_family,
    maximum_spanning_tree,
)

Self = TypeVar("Self", bound="DiscreteClassifier")
_FEATURE_CHECKS = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}


@dataclass(eq=False, repr=False, kw_only=True)
class DiscreteClassifier(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    """Everything but the choice of structure, which is a subclass's."""

    alpha: float = 1.0
    """The count added to every bin of p(x | c)."""
    backoff: float = 5.0
    """How many samples' worth of p(x | c) are mixed into each row of p(x | parents, c)."""
    max_cuts: int | None = None
    categorical: Sequence[int] = ()
    """The features whose every value gets its own bin."""

    @abstractmethod
    def choose_structure(self, bins: Array, memberships: Array) -> Structure: ...

    def fit(self: Self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        """`X` is (samples, features). Weights scale the counts; the cuts ignore all but zeros."""
        X, y = validate_data(self, X, y, **_FEATURE_CHECKS)
        check_classification_targets(y)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if weights.shape != y.shape or not (weights >= 0).all() or not weights.any():
            raise ValueError("sample_weight needs one weight per sample, none negative and not all zero")
        X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        self.classes_ = np.unique(y)
        self.cuts_ = [
            category_cuts(values) if feature in self.categorical else entropy_cuts(values, y, self.max_cuts)
            for feature, values in enumerate(X.T)
        ]
        return self.fit_bins(to_bins(X, self.cuts_), weights[:, None] * (y[:, None] == self.classes_))

    def fit_bins(self: Self, bins: Array, memberships: Array) -> Self:
        """Refit under the present cuts, from each row's weight in each class: (samples, classes)."""
        self.structure_ = self.choose_structure(bins, memberships)
        self.class_counts_ = memberships.sum(axis=0)
        self.counts_ = []
        for feature, parents in enumerate(self.structure_):
            weights = memberships if parents.has_class else memberships.sum(axis=1, keepdims=True)
            self.counts_.append(count_family(bins, self.sizes_, weights, (*parents.features, feature)))
        self.network_ = LookupNetwork(
            self.cuts_,
            [parents.features for parents in self.structure_],
            np.log(self.class_counts_ / self.class_counts_.sum()),
            [self._log_table(counts) for counts in self.counts_],
        )
        return self

    @property
    def sizes_(self) -> list[int]:
        return [len(cuts) + 1 for cuts in self.cuts_]

    def predict_joint_log_proba(self, X: Array) -> Array:
        """log p(c, x), (samples, classes), from which every prediction follows."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_FEATURE_CHECKS)
        return joint_log_likelihood(self.network_, to_bins(X, self.cuts_))

    def predict_proba(self, X: Array) -> Array:
        return softmax(self.predict_joint_log_proba(X))

    def predict(self, X: Array) -> Array:
        best = self.predict_joint_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def to_tables(self) -> Tables:
        """What `LookupNetwork.from_tables` reads, and the counts that let it be adapted without the data."""
        counts = {f"{feature}/counts": counts for feature, counts in enumerate(self.counts_)}
        return {**self.network_.to_tables(), "class_counts": self.class_counts_, **counts}

    def _log_table(self, counts: Array) -> Array:
        """p(x | parents, c) = (n(x, parents, c) + backoff p(x | c)) / (n(parents, c) + backoff)."""
        parent_axes = tuple(range(1, counts.ndim - 1))
        table = _normalised(counts.sum(axis=parent_axes, keepdims=True) + self.alpha)
        if parent_axes:
            table = _normalised(counts + self.backoff * table)
        return np.asarray(np.log(table))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False, repr=False)
class BayesNet(DiscreteClassifier):
    """A network of a given structure."""

    structure: Structure

    def choose_structure(self, bins: Array, memberships: Array) -> Structure:
        check_structure(self.structure, bins.shape[1])
        return self.structure


class NaiveBayes(DiscreteClassifier):
    """Features are independent given the class (equation 7.2)."""

    def choose_structure(self, bins: Array, memberships: Array) -> Structure:
        return [Parents()] * bins.shape[1]


class TreeAugmentedNaiveBayes(DiscreteClassifier):
    """The most likely structure in which a feature has the class and one other as parents (Box 7.2)."""

    def choose_structure(self, bins: Array, memberships: Array) -> Structure:
        return maximum_spanning_tree(conditional_mutual_information(bins, self.sizes_, memberships))


def _normalised(counts: Array) -> Array:
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))
