"""Linear discriminants: they squeeze many correlated features into a few that a Bayesian network can use."""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import StandardScaler

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.samples import FOLDS
from roomseer_trainer.parallel import in_parallel

Folds = list[tuple[Array, Array]]
"""The rows to train on and the rows to test on, for each fold."""


@dataclass(frozen=True)
class Discriminants:
    """A linear projection of the features onto scores that separate the classes.

    There is one for each class against the rest; of two classes, only the second's. Targets are -1 and 1.
    """

    weights: Array
    """(features, scores)"""
    biases: Array

    @classmethod
    def fit(cls, features: Array, labels: Array, shrinkage: float) -> "Discriminants":
        """Ridge regression on standardised features, with a penalty of `shrinkage` per sample.

        Classes weigh the same, so that the scores do not shift with the make-up of a fold.
        """
        scaler = StandardScaler().fit(features)
        ridge = RidgeClassifier(shrinkage * len(labels), class_weight="balanced", copy_X=False)
        ridge.fit(scaler.transform(features), labels)
        weights = (np.atleast_2d(ridge.coef_) / scaler.scale_).T
        return cls(weights.astype(np.float32), (ridge.intercept_ - scaler.mean_ @ weights).astype(np.float32))

    def __call__(self, features: Array) -> Array:
        return np.asarray(features @ self.weights + self.biases)


def cross_fitted_scores(features: Array, labels: Array, shrinkage: float, folds: Folds) -> Array:
    """Each row's scores from discriminants that never saw it: as unsure as they will be on new data."""
    scores = in_parallel(_fold_scores, [(features, labels, shrinkage, *fold) for fold in folds])
    rows = np.concatenate([test for _, test in folds])
    return np.asarray(np.concatenate(scores)[rows.argsort()])


def _fold_scores(features: Array, labels: Array, shrinkage: float, train: Array, test: Array) -> Array:
    return Discriminants.fit(features[train], labels[train], shrinkage)(features[test])


def grouped_folds(labels: Array, groups: Array, seed: int) -> Folds:
    """Folds that keep each group on one side. Empty if the groups are too few.

    Unlike `Samples.folds`, they test every row and always train on every class, as cross-fitting needs.
    """
    classes = np.unique(labels)
    count = min(FOLDS, *(len(np.unique(groups[labels == label])) for label in classes))
    if count < 2:
        return []
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    folds = [(train, test) for train, test in splitter.split(labels, labels, groups) if len(test)]
    return folds if all(np.isin(classes, labels[train]).all() for train, _ in folds) else []
