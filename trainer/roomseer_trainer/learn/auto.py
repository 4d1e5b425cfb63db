"""Section 7.9: from naive Bayes to TAN to a search, with unlabelled rows only if they help."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_export.fitted import Tables
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.bayes_net import NaiveBayes, TreeAugmentedNaiveBayes
from roomseer_trainer.learn.continuous import GaussianNaiveBayes, GaussianTreeAugmentedNaiveBayes
from roomseer_trainer.learn.em import EMNaiveBayes, EMTreeAugmentedNaiveBayes
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.search import StochasticStructureSearch
from roomseer_trainer.learn.validation import held_out_hits

VALIDATION_ROWS = 1500
"""Folds are held out in turn until this many rows have been."""
STANDARD_ERRORS_TO_SWITCH = 1.0
STANDARD_ERRORS_TO_TRUST_UNLABELLED = 2.0
"""Stricter: under a wrong structure unlabelled rows do harm that few labels cannot show (chapter 4)."""


@dataclass(frozen=True)
class Trial:
    learner: Classifier
    with_unlabelled: bool
    hits: Array
    """Whether each held-out row was classified right."""

    @property
    def accuracy(self) -> float:
        return float(self.hits.mean())

    def __str__(self) -> str:
        return f"{self.learner.name} {'with' if self.with_unlabelled else 'without'} unlabelled rows"


class Auto(Classifier):
    """After fitting, `chosen_` is the model, `reason_` says why, and `trials_` holds the evidence."""

    name = "auto"
    uses_unlabelled = True

    def to_tables(self) -> Tables:
        return self.chosen_.to_tables()

    def _log_joint(self, features: Array) -> Array:
        return self.chosen_.predict_joint_log_proba(features)

    def _fit(self, samples: Samples) -> None:
        self.trials_: list[Trial] = []
        if folds := samples.folds(self.seed, VALIDATION_ROWS):
            winner = self._choose(samples, folds)
            self.chosen_ = winner.learner.fitted_to(
                samples if winner.with_unlabelled else samples.without_unlabelled()
            )
            self.with_unlabelled_ = winner.with_unlabelled
        else:
            self.chosen_ = NaiveBayes(categorical=self.categorical).fitted_to(samples)
            self.with_unlabelled_ = False
            self.reason_ = "Chose nb, the simplest model: the rows or groups were too few to hold any out."
        self.structure_ = self.chosen_.structure_

    def _choose(self, samples: Samples, folds: list[Array]) -> Trial:
        held_out = np.concatenate(folds)
        groups = held_out if samples.groups is None else samples.groups[held_out]
        labelled = samples.without_unlabelled()
        simple = self._best_of([NaiveBayes, TreeAugmentedNaiveBayes], labelled, folds)
        has_numbers = len(self.categorical) < self.n_features_in_
        gaussians = [GaussianNaiveBayes, GaussianTreeAugmentedNaiveBayes] if has_numbers else []
        rival = self._best_of([*gaussians, StochasticStructureSearch], labelled, folds)
        best = rival if _lead(rival, simple, groups) > STANDARD_ERRORS_TO_SWITCH else simple
        reasons = [f"On {len(held_out):,} held-out rows, {_comparison(rival, simple, best)}."]
        if len(samples.unlabelled):
            helped = self._best_of([EMNaiveBayes, EMTreeAugmentedNaiveBayes], samples, folds)
            if _lead(helped, best, groups) <= STANDARD_ERRORS_TO_TRUST_UNLABELLED:
                searched = self._best_of([StochasticStructureSearch], samples, folds)
                helped = max(helped, searched, key=lambda trial: trial.accuracy)
            labelled_best = best
            best = helped if _lead(helped, best, groups) > STANDARD_ERRORS_TO_TRUST_UNLABELLED else best
            verdict = "help" if best is helped else "were left out"
            comparison = _comparison(helped, labelled_best, best)
            reasons.append(
                f"The {len(samples.unlabelled):,} unlabelled rows {verdict}: with them, {comparison}."
            )
        self.reason_ = " ".join([f"Chose {best.learner.name}.", *reasons])
        return best

    def _best_of(self, kinds: Sequence[type[Classifier]], samples: Samples, folds: list[Array]) -> Trial:
        """A tie goes to the earlier, simpler one."""
        learners = [kind(categorical=self.categorical, seed=self.seed) for kind in kinds]
        trials = [
            Trial(each, len(samples.unlabelled) > 0, held_out_hits(each, samples, folds)) for each in learners
        ]
        self.trials_ += trials
        return max(trials, key=lambda trial: trial.accuracy)


def _lead(challenger: Trial, holder: Trial, groups: Array) -> float:
    """The challenger's lead in standard errors: McNemar's test, with the group as the unit of chance."""
    gains = np.bincount(np.unique(groups, return_inverse=True)[1], 1.0 * challenger.hits - holder.hits)
    return float(gains.sum() / np.linalg.norm(gains)) if gains.any() else 0.0


def _comparison(challenger: Trial, holder: Trial, winner: Trial) -> str:
    figures = f"{challenger.learner.name} scored {challenger.accuracy:.1%} "
    figures += f"against {holder.accuracy:.1%} for {holder.learner.name}"
    is_luck = winner is holder and challenger.accuracy > holder.accuracy
    return f"{figures}, a lead that chance could explain" if is_luck else figures
