"""`auto`: try naive Bayes, TAN and a structure search, with unlabelled rows if they help (section 7.9)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.fitted import Tables
from roomseer_trainer.learn.base import NetworkClassifier
from roomseer_trainer.learn.bayes_net import NaiveBayes, TreeAugmentedNaiveBayes
from roomseer_trainer.learn.continuous import GaussianNaiveBayes, GaussianTreeAugmentedNaiveBayes
from roomseer_trainer.learn.em import EMNaiveBayes, EMTreeAugmentedNaiveBayes
from roomseer_trainer.learn.samples import VALIDATION_ROWS, Samples
from roomseer_trainer.learn.search import StochasticStructureSearch
from roomseer_trainer.learn.validation import SURE_LEAD, held_out_hits, lead

LEAD_TO_SEARCH = 1.0
"""In standard errors. The search starts from naive Bayes or TAN, so it risks less than the other steps."""

_Step = tuple[list[NetworkClassifier], Samples, float]
"""Some learners, the rows that they get, and the lead that they need."""


@dataclass(frozen=True)
class Candidate:
    """A learner that `Auto` tried, and how it did on the held-out rows."""

    learner: NetworkClassifier
    with_unlabelled: bool
    hits: Array
    """Whether each held-out row was classified right."""

    @property
    def accuracy(self) -> float:
        return float(self.hits.mean())

    def __str__(self) -> str:
        return self.learner.name + (" with unlabelled rows" if self.with_unlabelled else "")


class Auto(NetworkClassifier):
    """A classifier that chooses among the Bayesian networks by validation.

    After fitting, `chosen_` is the model, `reason_` says why, and `candidates_` holds the evidence.
    """

    name = "auto"
    uses_unlabelled = True

    def to_tables(self) -> Tables:
        return self.chosen_.to_tables()

    def _log_joint(self, features: Array) -> Array:
        return self.chosen_.predict_joint_log_proba(features)

    def _fit(self, samples: Samples) -> None:
        self.candidates_: list[Candidate] = []
        if folds := samples.folds(self.seed, VALIDATION_ROWS):
            winner, self.reason_ = self._choose(samples, folds)
            # With its usual parameters, so that a search runs its whole length.
            learner = type(winner.learner)(categorical=self.categorical, seed=self.seed)
            self.with_unlabelled_ = winner.with_unlabelled
        else:
            learner, self.with_unlabelled_ = NaiveBayes(categorical=self.categorical), False
            self.reason_ = "Chose nb, the simplest model: the rows or groups were too few to hold any out."
        self.chosen_ = learner.fitted_to(samples if self.with_unlabelled_ else samples.without_unlabelled())
        self.structure_, self.converged_ = self.chosen_.structure_, self.chosen_.converged_

    def _choose(self, samples: Samples, folds: list[Array]) -> tuple[Candidate, str]:
        """Each step's best learner takes over only with a lead that chance would hardly give it."""
        labelled, groups = samples.without_unlabelled(), samples.groups_of(np.concatenate(folds))
        # Few rows can tell few structures apart, so a search on trial gets one iteration for each.
        search = StochasticStructureSearch()
        search.iterations = min(search.iterations, len(samples.labels) + len(samples.unlabelled))
        steps: list[_Step] = [([search], labelled, LEAD_TO_SEARCH)]
        if len(self.categorical) < self.n_features_in_:
            steps.append(([GaussianNaiveBayes(), GaussianTreeAugmentedNaiveBayes()], labelled, SURE_LEAD))
        if len(samples.unlabelled):
            steps.append(([EMNaiveBayes(), EMTreeAugmentedNaiveBayes()], samples, SURE_LEAD))
            steps.append(([search], samples, SURE_LEAD))

        best = self._best_of([NaiveBayes(), TreeAugmentedNaiveBayes()], labelled, folds)
        story = [
            f"On {len(groups):,} held-out rows, the better of nb and tan was {best}, at {best.accuracy:.1%}"
        ]
        for learners, rows, lead_needed in steps:
            if best.with_unlabelled:
                break
            rival = self._best_of(learners, rows, folds)
            if lead(rival.hits, best.hits, groups) > lead_needed:
                best, verdict = rival, "took over"
            else:
                verdict = "led by no more than chance" if rival.accuracy > best.accuracy else "did no better"
            story.append(f"{rival} {verdict}, at {rival.accuracy:.1%}")
        left_out = (
            ", without the unlabelled rows: they were not shown to help" if len(samples.unlabelled) else ""
        )
        return best, f"Chose {best}{'' if best.with_unlabelled else left_out}. {'; '.join(story)}."

    def _best_of(
        self, learners: Sequence[NetworkClassifier], samples: Samples, folds: list[Array]
    ) -> Candidate:
        """The most accurate on the held-out rows. A tie goes to the earlier, simpler one."""
        learners = [replace(each, categorical=self.categorical, seed=self.seed) for each in learners]
        candidates = [
            Candidate(each, len(samples.unlabelled) > 0, held_out_hits(each, samples, folds))
            for each in learners
        ]
        self.candidates_ += candidates
        return max(candidates, key=lambda candidate: candidate.accuracy)
