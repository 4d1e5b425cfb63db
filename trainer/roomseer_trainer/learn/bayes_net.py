"""Discrete Bayesian-network classifiers (chapter 7). Features are discretised inside."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.fitted import Tables
from roomseer_export.graphs.lookup import LookupNetwork
from roomseer_trainer.learn.base import NetworkClassifier
from roomseer_trainer.learn.discretise import category_cuts, remembered_cuts, to_bins, with_more_cuts
from roomseer_trainer.learn.inference import joint_log_likelihood
from roomseer_trainer.learn.numerics import normalised
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.structure import (
    Parents,
    Structure,
    conditional_mutual_information,
    count_family,
    maximum_spanning_tree,
)

Self = TypeVar("Self", bound="DiscreteClassifier")
MANY_LABELS = 5000
"""With this many, entropy finds all the cuts that are worth having."""


@dataclass(eq=False, repr=False, kw_only=True)
class DiscreteClassifier(NetworkClassifier):
    """A Bayesian-network classifier over binned features. A subclass chooses the structure."""

    alpha: float = 0.2
    """The count added to every bin of p(x | c)."""
    backoff: float = 5.0
    """How many samples' worth of p(x | c) are mixed into each row of p(x | parents, c)."""
    max_cuts: int | None = None
    min_bins: int | None = None
    """A feature that entropy cuts into fewer bins gets more, since it may matter beside its parents.
    Unless labels are many, the default is a third of the cube root of the rows, unlabelled ones included."""

    @abstractmethod
    def choose_structure(self, bins: Array, memberships: Array) -> Structure: ...

    def fit_bins(self: Self, bins: Array, memberships: Array, structure: Structure | None = None) -> Self:
        """Refit under the present cuts, from each row's weight in each class: (samples, classes)."""
        self.structure_ = structure or self.choose_structure(bins, memberships)
        self.class_counts_ = memberships.sum(axis=0)
        self.counts_ = []
        for feature, parents in enumerate(self.structure_):
            weights = memberships if parents.has_class else memberships.sum(axis=1, keepdims=True)
            self.counts_.append(count_family(bins, self.sizes_, weights, (*parents.features, feature)))
        self.network_ = LookupNetwork(
            self.cuts_,
            [parents.features for parents in self.structure_],
            np.log(self.class_counts_ / self.class_counts_.sum()),
            [np.log(self.probabilities(counts)) for counts in self.counts_],
        )
        return self

    def probabilities(self, counts: Array) -> Array:
        """p(x | parents, c) = (n(x, parents, c) + backoff p(x | c)) / (n(parents, c) + backoff).

        Counts and result are (classes, *parents' bins, own bins).
        """
        parent_axes = tuple(range(1, counts.ndim - 1))
        table = normalised(counts.sum(axis=parent_axes, keepdims=True) + self.alpha)
        return normalised(counts + self.backoff * table) if parent_axes else table

    def to_tables(self) -> Tables:
        """The network, and the counts that let it be adapted without the data."""
        counts = {f"{feature}/counts": counts for feature, counts in enumerate(self.counts_)}
        return {**self.network_.to_tables(), "class_counts": self.class_counts_, **counts}

    def _fit(self, samples: Samples) -> None:
        self.fit_bins(*self._discretise(samples))

    def _discretise(self, samples: Samples) -> tuple[Array, Array]:
        """Set the cuts, and return the labelled rows' bins and memberships."""
        numbered = replace(samples, labels=np.searchsorted(self.classes_, samples.labels))
        self.cuts_ = [self._cuts(numbered, feature) for feature in range(self.n_features_in_)]
        self.sizes_ = [len(cuts) + 1 for cuts in self.cuts_]
        return to_bins(samples.features, self.cuts_), (samples.labels[:, None] == self.classes_).astype(float)

    def _cuts(self, samples: Samples, feature: int) -> Array:
        every_value = np.append(samples.features[:, feature], samples.unlabelled[:, feature])
        if feature in self.categorical:
            return category_cuts(every_value)
        cuts = remembered_cuts(samples.features[:, feature], samples.labels, self.max_cuts)
        usual = 1 if len(samples.labels) >= MANY_LABELS else round(len(every_value) ** (1 / 3) / 3)
        wanted = (self.min_bins or usual) - 1
        return with_more_cuts(cuts, every_value, min(wanted, self.max_cuts or wanted))

    def _log_joint(self, features: Array) -> Array:
        return joint_log_likelihood(self.network_, to_bins(features, self.cuts_))


class NaiveBayes(DiscreteClassifier):
    """Naive Bayes on binned features, which are independent given the class (equation 7.2)."""

    name = "nb"

    def choose_structure(self, bins: Array, memberships: Array) -> Structure:
        return [Parents()] * bins.shape[1]


class TreeAugmentedNaiveBayes(DiscreteClassifier):
    """Tree-augmented naive Bayes (TAN) on binned features.

    Its structure is the likeliest in which a feature has the class and one other as parents (Box 7.2).
    """

    name = "tan"

    def choose_structure(self, bins: Array, memberships: Array) -> Structure:
        return maximum_spanning_tree(conditional_mutual_information(bins, self.sizes_, memberships))
