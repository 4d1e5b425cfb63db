"""Labelled and unlabelled rows, and splits that keep each group on one side."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

from roomseer_edge.core.arrays import Array

FOLDS = 5
VALIDATION_ROWS = 1500
"""To choose among models, folds are held out in turn until this many rows have been."""


@dataclass(frozen=True)
class Samples:
    """A training set: labelled rows, unlabelled rows, and the group of each."""

    features: Array
    """(samples, features), NaN where missing."""
    labels: Array
    """Classes, or a regressor's numbers."""
    unlabelled: Array
    """(more samples, features)"""
    groups: Array | None = None
    """Each row's subject or recording. Without them, every row stands alone."""
    unlabelled_groups: Array | None = None

    @classmethod
    def labelled_only(cls, features: Array, labels: Array, groups: Array | None = None) -> "Samples":
        return cls(features, labels, features[:0], groups)

    def groups_of(self, rows: Array) -> Array:
        return rows if self.groups is None else self.groups[rows]

    def without_unlabelled(self) -> "Samples":
        return self.labelled_only(self.features, self.labels, self.groups)

    def with_columns(self, columns: Array) -> "Samples":
        return replace(self, features=self.features[:, columns], unlabelled=self.unlabelled[:, columns])

    def without_rows(self, held_out: Array) -> "Samples":
        """Unlabelled rows go too, if they share a group with the held-out ones."""
        features, labels = np.delete(self.features, held_out, axis=0), np.delete(self.labels, held_out)
        if self.groups is None:
            return Samples(features, labels, self.unlabelled)
        groups = np.delete(self.groups, held_out)
        if self.unlabelled_groups is None:
            return Samples(features, labels, self.unlabelled, groups)
        apart = ~np.isin(self.unlabelled_groups, self.groups[held_out])
        return Samples(features, labels, self.unlabelled[apart], groups, self.unlabelled_groups[apart])

    def unstratified_folds(self, seed: int) -> list[Array]:
        """The rows that each fold holds out, whatever their answers; none if there is only one group."""
        groups = self.groups_of(np.arange(len(self.labels)))
        count = min(FOLDS, len(np.unique(groups)))
        if count < 2:
            return []
        return [
            test for _, test in GroupKFold(count, shuffle=True, random_state=seed).split(groups, None, groups)
        ]

    def folds(self, seed: int, enough_rows: int | None = None) -> list[Array]:
        """The rows that each fold holds out; none if no split leaves two classes to learn from.

        With `enough_rows`, there are only as many folds as it takes to hold that many out.
        """
        groups = self.groups_of(np.arange(len(self.labels)))
        _, class_of, class_sizes = np.unique(self.labels, return_inverse=True, return_counts=True)
        count = min(FOLDS, len(np.unique(groups)), class_sizes.max())
        if count < 2:
            return []
        # A class too small to reach every fold is dealt out with the commonest.
        strata = np.where(class_sizes[class_of] < count, class_sizes.argmax(), class_of)
        kind = StratifiedKFold if self.groups is None else StratifiedGroupKFold
        splits = kind(count, shuffle=True, random_state=seed).split(strata, strata, self.groups)
        folds = [test for train, test in splits if len(test) and len(np.unique(class_of[train])) > 1]
        return folds if enough_rows is None else enough_folds(folds, enough_rows)


def enough_folds(folds: list[Array], rows: int) -> list[Array]:
    """As many of the first as it takes to hold so many rows out."""
    return folds[: np.searchsorted(np.cumsum([len(fold) for fold in folds]), rows) + 1]
