"""The error of a structure on rows that its tables did not count, cheap to update when one family changes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.bayes_net import DiscreteClassifier
from roomseer_trainer.learn.discretise import MISSING
from roomseer_trainer.learn.structure import Parents, Structure, count_family

FOLDS = 10
MAX_KEPT_BYTES = 16 * 2**20


def deal_folds(row_count: int, groups: Array | None, rng: np.random.Generator) -> Array:
    """Each row's fold. Groups stay whole, unless there is only one."""
    group_of = np.arange(row_count)
    if groups is not None and len(np.unique(groups)) > 1:
        group_of = np.unique(groups, return_inverse=True)[1]
    return np.asarray(rng.permutation(group_of.max() + 1)[group_of] % FOLDS)


@dataclass(frozen=True)
class HeldOutError:
    """A scorer of network structures by their cross-validated error.

    Tables are counts, so each fold's follow from one pass over the rows, by subtraction.
    """

    model: DiscreteClassifier
    """Supplies the bins' sizes and the smoothing."""
    bins: Array
    """The labelled rows, and then any unlabelled ones, which are counted but never scored."""
    memberships: Array
    folds: Array
    """(labelled rows,)"""
    _terms: dict[tuple[int, Parents], Array] = field(default_factory=dict, init=False, repr=False)
    """A search proposes the same families again and again."""

    @cached_property
    def truths(self) -> Array:
        return np.asarray(self.memberships[: len(self.folds)].argmax(axis=1))

    def of(self, structure: Structure) -> float:
        terms = (self.term(feature, parents) for feature, parents in enumerate(structure))
        return self.from_log_joint(sum(terms, self.log_prior()))

    def log_prior(self) -> Array:
        return np.asarray(np.log(self.memberships.sum(axis=0))[:, None] + np.zeros(len(self.folds)))

    def term(self, feature: int, parents: Parents) -> Array:
        """log p(x | parents, c), (classes, labelled rows), each row's from the other folds.

        A row that lacks a parent gets log p(x | c): summing it out exactly would involve other families.
        """
        if not parents.has_class:
            return np.zeros((1, 1), np.float32)  # the same for every class
        if (kept := self._terms.get((feature, parents))) is not None:
            return kept
        term = self._looked_up((*parents.features, feature))
        labelled = self.bins[: len(self.folds)]
        if (orphans := (labelled[:, parents.features] == MISSING).any(axis=1)).any():
            term[:, orphans] = self._looked_up((feature,))[:, orphans]
        if len(self._terms) * term.nbytes < MAX_KEPT_BYTES:
            self._terms[feature, parents] = term
        return term

    def from_log_joint(self, log_joint: Array) -> float:
        """Half the Brier score: the error rate of a sure classifier, but one that notices small gains."""
        odds = np.exp(log_joint - log_joint.max(axis=0))
        misses = odds / odds.sum(axis=0) - self.memberships[: len(self.folds)].T
        return float(np.square(misses).sum(axis=0).mean() / 2)

    def _looked_up(self, family: tuple[int, ...]) -> Array:
        count, classes, sizes = len(self.folds), self.memberships.shape[1], self.model.sizes_
        columns, shape = self.bins[:count, family].T, [sizes[member] for member in family]
        complete, cell_count = (columns != MISSING).all(axis=0), int(np.prod(shape))
        cells = np.ravel_multi_index(tuple(columns), shape, mode="clip") + self.folds * classes * cell_count
        own = np.bincount(cells + self.truths * cell_count, complete, FOLDS * classes * cell_count)
        own = own.reshape(FOLDS, classes, *shape)
        total = own.sum(axis=0) + count_family(self.bins[count:], sizes, self.memberships[count:], family)
        tables = self.model.probabilities((total - own).astype(np.float32).reshape(-1, *shape))
        term = np.log(tables.take(cells + cell_count * np.arange(classes)[:, None]))
        return np.asarray(term * (columns[-1] != MISSING))
