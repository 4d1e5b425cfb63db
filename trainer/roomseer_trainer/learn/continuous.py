"""Classifiers that give real-valued features a density instead of bins (sections 7.2.1 and 7.2.2)."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import stats

from roomseer_edge.core.arrays import Array
from roomseer_export.fitted import Tables, nest
from roomseer_export.graphs.classifier import LOOKUP
from roomseer_export.graphs.densities import NO_PARENT, Cauchy, GaussianTree
from roomseer_trainer.learn.base import NetworkClassifier
from roomseer_trainer.learn.bayes_net import DiscreteClassifier, NaiveBayes, TreeAugmentedNaiveBayes
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.structure import Parents, Structure, maximum_spanning_tree

_CAUCHY_ROUNDS = 50


@dataclass(eq=False, repr=False, kw_only=True)
class ContinuousClassifier(NetworkClassifier):
    """A Bayesian-network classifier with a density for its real-valued features.

    Categories have no density: they get a discrete network of their own, independent given the class.
    """

    kind: ClassVar[str]
    for_categories: ClassVar[type[DiscreteClassifier]] = NaiveBayes

    prior_count: float = 0.1
    """How many samples' worth of a feature's overall variance each class starts with."""

    def to_tables(self) -> Tables:
        tables = {"log_prior": np.log(self.class_counts_ / self.class_counts_.sum())}
        if len(self.real_):
            tables |= nest(self.kind, {**vars(self.density_), "columns": self.real_})
        if len(self.coded_):
            no_prior = np.zeros(len(self.classes_))
            tables |= nest(
                LOOKUP, {**self.discrete_.to_tables(), "log_prior": no_prior, "columns": self.coded_}
            )
        return {**tables, "class_counts": self.class_counts_}

    def _fit(self, samples: Samples) -> None:
        self.coded_ = np.array(sorted(self.categorical), np.int64)
        self.real_ = np.setdiff1d(np.arange(self.n_features_in_), self.coded_)
        self.class_counts_ = np.unique(samples.labels, return_counts=True)[1]
        self.density_: Cauchy | GaussianTree
        parents: dict[int, Parents] = {}
        if len(self.real_):
            values = np.ma.masked_invalid(samples.features[:, self.real_].astype(float))
            centre, spread = values.mean(axis=0).filled(0), self._spread(values)
            by_class = [(values[samples.labels == label] - centre) / spread for label in self.classes_]
            parents |= _renumbered(self._fit_density(by_class, centre, spread), self.real_)
        if len(self.coded_):
            learner = self.for_categories(categorical=range(len(self.coded_)))
            self.discrete_ = learner.fitted_to(samples.with_columns(self.coded_))
            parents |= _renumbered(self.discrete_.structure_, self.coded_)
        self.structure_ = [parents[feature] for feature in range(self.n_features_in_)]

    def _log_joint(self, features: Array) -> Array:
        if len(self.coded_):
            log_joint = self.discrete_.predict_joint_log_proba(features[:, self.coded_])
        else:
            log_joint = np.log(self.class_counts_ / self.class_counts_.sum())
        return log_joint + self._log_density(features[:, None, self.real_]) if len(self.real_) else log_joint

    def _spread(self, values: np.ma.MaskedArray) -> Array:
        deviations = values.std(axis=0).filled(0)
        return np.where(deviations > 0, deviations, 1)

    @abstractmethod
    def _fit_density(self, by_class: list[np.ma.MaskedArray], centre: Array, spread: Array) -> Structure:
        """Set `density_` from each class's (values - centre) / spread, and return its structure."""

    @abstractmethod
    def _log_density(self, values: Array) -> Array:
        """(samples, 1, real features) -> log p(observed values | c), (samples, classes)."""


class CauchyNaiveBayes(ContinuousClassifier):
    """Naive Bayes with Cauchy densities, whose heavy tails keep one wild feature from outvoting the rest."""

    name, kind = "cauchy-nb", "cauchy"
    density_: Cauchy

    def _fit_density(self, by_class: list[np.ma.MaskedArray], centre: Array, spread: Array) -> Structure:
        locations, scales = np.stack([self._likeliest(values) for values in by_class], axis=1)
        self.density_ = Cauchy(centre + spread * locations, spread * scales)
        return [Parents()] * len(centre)

    def _spread(self, values: np.ma.MaskedArray) -> Array:
        """The median distance from the median, which no outlier moves."""
        distances = _medians(np.ma.abs(values - _medians(values)))
        return np.where(distances > 0, distances, super()._spread(values))

    def _likeliest(self, values: np.ma.MaskedArray) -> Array:
        """Location and scale by EM, which weighs each value by 2 / (1 + z^2)."""
        x, seen = values.filled(0), ~np.ma.getmaskarray(values)
        location, variance = _medians(values), np.ones(x.shape[1])
        for _ in range(_CAUCHY_ROUNDS):
            weights = seen * 2 / (1 + (x - location) ** 2 / variance)
            location = (weights * x).sum(axis=0) / np.where(seen.any(axis=0), weights.sum(axis=0), 1)
            squares = (weights * (x - location) ** 2).sum(axis=0)
            variance = (squares + self.prior_count) / (seen.sum(axis=0) + self.prior_count)
        return np.stack([location, np.sqrt(variance)])

    def _log_density(self, values: Array) -> Array:
        return np.asarray(
            np.nansum(stats.cauchy.logpdf(values, self.density_.locations, self.density_.scales), -1)
        )


class GaussianNaiveBayes(ContinuousClassifier):
    """Naive Bayes with Gaussian densities, held as a `GaussianTree` without edges."""

    name, kind = "gaussian-nb", "gaussian"
    density_: GaussianTree

    def _fit_density(self, by_class: list[np.ma.MaskedArray], centre: Array, spread: Array) -> Structure:
        means = np.stack([values.mean(axis=0).filled(0) for values in by_class])
        residuals = [values - mean for values, mean in zip(by_class, means, strict=True)]
        squares = np.stack([(own.filled(0) ** 2).sum(axis=0) for own in residuals])
        counts = np.stack([own.count(axis=0) for own in residuals])
        deviations = np.sqrt((squares + self.prior_count) / (counts + self.prior_count))
        parents, correlations = self._branches(residuals)
        self.density_ = GaussianTree(parents, centre + spread * means, spread * deviations, correlations)
        return [Parents(() if parent == NO_PARENT else (parent,)) for parent in parents]

    def _branches(self, residuals: list[np.ma.MaskedArray]) -> tuple[Array, Array]:
        """Each feature's parent, and their correlation in each class."""
        return np.full(len(self.real_), NO_PARENT), np.zeros((len(residuals), len(self.real_)))

    def _log_density(self, values: Array) -> Array:
        """The recursion that `GaussianTree` states."""
        tree = self.density_
        scores = (values - tree.means) / tree.deviations
        all_j, all_h = np.zeros((2, *scores.shape))
        total = np.zeros(scores.shape[:2])
        for feature in np.concatenate(tree.levels):
            z, j, h, r = (each[..., feature] for each in (scores, all_j, all_h, tree.correlations))
            v, missing = 1 - r**2, np.isnan(z)
            d = 1 + v * j
            log_normaliser = np.log(2 * math.pi * v * tree.deviations[:, feature] ** 2)
            total += (
                np.where(missing, v * h**2 / d - np.log(d), 2 * h * z - (j + 1 / v) * z**2 - log_normaliser)
                / 2
            )
            if (parent := tree.parents[feature]) != NO_PARENT:
                all_j[..., parent] += r**2 * np.where(missing, j / d, 1 / v)
                all_h[..., parent] += r * np.where(missing, h / d, z / v)
        return total


class GaussianTreeAugmentedNaiveBayes(GaussianNaiveBayes):
    """Tree-augmented naive Bayes with Gaussian densities.

    The tree is that of greatest I(X_i; X_j | C) = -sum_c p(c) log(1 - r_ijc^2) / 2 (equation 7.3).
    """

    name = "gaussian-tan"
    for_categories = TreeAugmentedNaiveBayes

    def _branches(self, residuals: list[np.ma.MaskedArray]) -> tuple[Array, Array]:
        correlations = np.stack([self._correlations(own) for own in residuals])
        information = -np.average(np.log1p(-(correlations**2)), axis=0, weights=self.class_counts_) / 2
        parents = np.array([(*own.features, NO_PARENT)[0] for own in maximum_spanning_tree(information)])
        return parents, correlations[:, parents, np.arange(len(parents))] * (parents != NO_PARENT)

    def _correlations(self, residuals: np.ma.MaskedArray) -> Array:
        """Each pair's, from the rows that have both. The prior count keeps them short of 1."""
        known = residuals.filled(0)
        squares = known.T**2 @ ~np.ma.getmaskarray(residuals) + self.prior_count
        return np.asarray(known.T @ known / np.sqrt(squares * squares.T))


def _medians(values: np.ma.MaskedArray) -> Array:
    """Of each column; zero for an empty one."""
    return np.asarray(np.nanmedian(np.where(values.count(axis=0), values.filled(np.nan), 0), axis=0))


def _renumbered(structure: Structure, columns: Array) -> dict[int, Parents]:
    return {
        int(column): Parents(tuple(int(columns[parent]) for parent in parents.features))
        for column, parents in zip(columns, structure, strict=True)
    }
