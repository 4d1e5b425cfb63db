"""Learning from unlabelled rows too, by expectation-maximisation (section 7.3)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from roomseer_edge.core.arrays import Array, softmax
from roomseer_trainer.learn.bayes_net import DiscreteClassifier, NaiveBayes, TreeAugmentedNaiveBayes
from roomseer_trainer.learn.discretise import to_bins
from roomseer_trainer.learn.inference import joint_log_likelihood
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.structure import Structure


@dataclass(frozen=True)
class BinnedRows:
    """The rows that EM works on, as bins: the labelled ones, and then each distinct unlabelled one."""

    bins: Array
    known: Array
    """(labelled rows, classes): their memberships."""
    repeats: Array
    """How often each distinct unlabelled row occurs."""

    @classmethod
    def of(cls, bins: Array, known: Array, unlabelled_bins: Array) -> "BinnedRows":
        distinct, repeats = np.unique(unlabelled_bins, axis=0, return_counts=True)
        return cls(np.vstack([bins, distinct]), known, repeats)

    @property
    def labelled_bins(self) -> Array:
        return self.bins[: len(self.known)]

    def expect(self, model: DiscreteClassifier) -> tuple[Array, float]:
        """The E step: every row's memberships, and the mean log-likelihood of a row."""
        labelled, unlabelled = np.split(joint_log_likelihood(model.network_, self.bins), [len(self.known)])
        total = (self.known * labelled).sum() + self.repeats @ logsumexp(unlabelled, axis=1)
        memberships = np.vstack([self.known, self.repeats[:, None] * softmax(unlabelled)])
        return memberships, float(total / memberships.sum())


@dataclass(eq=False, repr=False, kw_only=True)
class SemiSupervised(DiscreteClassifier):
    """A discrete classifier that EM refits with the unlabelled rows.

    It starts from the labelled rows' model. Without unlabelled rows, that is the result.
    """

    uses_unlabelled = True

    max_rounds: int = 30
    tolerance: float = 1e-4
    """EM stops when a round adds less than this to the log-likelihood, in nats per row and feature."""

    def _fit(self, samples: Samples) -> None:
        rows = self._binned(samples)
        self.fit_bins(rows.labelled_bins, rows.known)
        if len(rows.repeats):
            self._run_em(rows)

    def _binned(self, samples: Samples) -> BinnedRows:
        return BinnedRows.of(*self._discretise(samples), to_bins(samples.unlabelled, self.cuts_))

    def _run_em(self, rows: BinnedRows, structure: Structure | None = None) -> None:
        """Unless a structure is given, each M step chooses one anew."""
        self.log_likelihoods_ = [-np.inf]
        for _ in range(self.max_rounds):
            memberships, log_likelihood = rows.expect(self)
            self.log_likelihoods_.append(log_likelihood)
            gain = log_likelihood - self.log_likelihoods_[-2]
            self.converged_ = gain < self.tolerance * self.n_features_in_
            if self.converged_:
                break
            self.fit_bins(rows.bins, memberships, structure)


class EMNaiveBayes(SemiSupervised, NaiveBayes):
    """Naive Bayes, refitted by EM with the unlabelled rows."""

    name = "em-nb"


class EMTreeAugmentedNaiveBayes(SemiSupervised, TreeAugmentedNaiveBayes):
    """Tree-augmented naive Bayes, refitted by EM with a new tree in each round (Box 7.4)."""

    name = "em-tan"
