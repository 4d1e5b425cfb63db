"""What the learners with a linear score share: a kernel, a penalty, and switches on the terms."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.dense import Head
from roomseer_trainer.learn.base import LearnerError, check_range
from roomseer_trainer.learn.dense import DenseLearner
from roomseer_trainer.learn.findings import Findings
from roomseer_trainer.learn.med import newton
from roomseer_trainer.learn.med.bases import Basis, RadialBasis, bases_for
from roomseer_trainer.learn.med.margins import Margins
from roomseer_trainer.learn.med.priors import WeightPrior
from roomseer_trainer.learn.med.tuning import UNTUNED_PENALTY, PathPoint, penalty_chart, until_worse
from roomseer_trainer.learn.samples import VALIDATION_ROWS, Samples, enough_folds

MAX_TUNED_PENALTY = 300
PENALTY_DRIFT = 20
"""The most by which the best penalty is taken to fall from one setting to the next."""
NEGLIGIBLE_WEIGHT = 0.05
"""As a share of the largest. A term goes if its weight is below this and its switch is more likely off."""
MAX_NAMED_FEATURES = 40


@dataclass(frozen=True)
class Setting:
    """A choice that validation makes beside the penalty: the basis and, for a regressor, the tube."""

    basis: Basis
    tube: float = 0.0

    def __str__(self) -> str:
        sharpness = f" {self.basis.sharpness:.2g}" if isinstance(self.basis, RadialBasis) else ""
        return self.basis.name + sharpness + (f", tube {self.tube:.2g} sd" if self.tube else "")


@dataclass(eq=False, repr=False, kw_only=True)
class Machine(DenseLearner):
    """A MED learner whose scores are linear in a basis, as a support vector machine's are.

    Weights are (terms, scores), with the biases last.
    """

    path_tolerance: ClassVar[float] = newton.TOLERANCE
    """Of the fits that only choose the settings."""

    penalty: float | None = None
    """As an SVM's C: the margins' rate times the weights' variance. By default, validation chooses."""

    @abstractmethod
    def _settings(self, inputs: Array) -> list[Setting]:
        """The first is the one to use if no rows can be held out."""

    @abstractmethod
    def _margins(self, answers: Array, setting: Setting) -> Sequence[Margins]:
        """The loss of each score."""

    @abstractmethod
    def _folds(self, inputs: Samples) -> list[Array]: ...

    @abstractmethod
    def _judge(self, scores: Array, answers: Array) -> tuple[float, float]:
        """The factor that calibrates the scores, and their error."""

    def _fit_head(self, inputs: Samples) -> Head:
        check_range("penalty", self.penalty, 1e-6, 1e6)
        settings, folds = self._settings(inputs.features), enough_folds(self._folds(inputs), VALIDATION_ROWS)
        is_tuned = folds and (self.penalty is None or len(settings) > 1 or self._variations(settings[0]))
        self.paths_: dict[str, list[PathPoint[Setting]]] = {}
        best = self._best_after_trying(settings, self._penalties(inputs), inputs, folds) if is_tuned else None
        if best:
            best = self._best_after_trying(self._variations(best.setting), [best.penalty], inputs, folds)
        self.setting_ = best.setting if best else settings[0]
        self.penalty_ = best.penalty if best else self.penalty or UNTUNED_PENALTY

        design = self.setting_.basis.expand(inputs.features)
        self.converged_ = True  # whatever became of the validation fits
        self.weights_ = self._final_weights(design, inputs)
        factor = best.factor if best else self._judge(self._score(design, self.weights_), inputs.labels)[0]
        head, used = self.setting_.basis.head(factor * self._as_answers(self.weights_))
        self.encoding_ = self.encoding_.keeping(used)
        return head

    def _variations(self, setting: Setting) -> list[Setting]:
        """To try once the best of the settings is known, at its penalty."""
        return []

    def _penalties(self, inputs: Samples) -> list[float]:
        rising = self._least_total_penalty() / len(inputs.labels) * 4.0 ** np.arange(30)
        return [self.penalty] if self.penalty else rising[rising < MAX_TUNED_PENALTY].tolist()

    def _best_after_trying(
        self, settings: list[Setting], penalties: list[float], inputs: Samples, folds: list[Array]
    ) -> PathPoint[Setting]:
        """Each setting is a little more flexible than the last, so its path starts near that one's best."""
        least = 0.0
        for setting in settings:
            rising = [each for each in penalties if each > least]
            path = self.paths_[str(setting)] = until_worse(self._path(setting, rising, inputs, folds))
            least = min(path, key=lambda point: point.error).penalty / PENALTY_DRIFT
        return min(chain(*self.paths_.values()), key=lambda point: point.error)

    def _path(
        self, setting: Setting, penalties: list[float], inputs: Samples, folds: list[Array]
    ) -> Iterator[PathPoint[Setting]]:
        """Each penalty starts from the weights of the one before."""
        design, answers = setting.basis.expand(inputs.features), inputs.labels
        weights: dict[int, Array] = {}
        for penalty in penalties:
            for fold, rows in enumerate(folds):
                margins = self._margins(np.delete(answers, rows), setting)
                weights[fold] = self._solve(
                    np.delete(design, rows, axis=0), margins, penalty, weights.get(fold), self.path_tolerance
                )
            scores = np.vstack([self._score(design[rows], weights[fold]) for fold, rows in enumerate(folds)])
            factor, error = self._judge(scores, answers[np.concatenate(folds)])
            yield PathPoint(setting, penalty, error, factor)

    def _least_total_penalty(self) -> float:
        return 1 / 4

    def _final_weights(self, design: Array, inputs: Samples) -> Array:
        return self._solve(design, self._margins(inputs.labels, self.setting_), self.penalty_)

    def _solve(
        self,
        design: Array,
        margins: Sequence[Margins],
        penalty: float,
        start: Array | None = None,
        tolerance: float = newton.TOLERANCE,
    ) -> Array:
        starts = np.zeros((len(margins), design.shape[-1])) if start is None else start.T
        return np.column_stack(
            [
                self._solve_one(design, own, self._prior(own, penalty), at, tolerance)
                for own, at in zip(margins, starts, strict=True)
            ]
        )

    def _solve_one(
        self,
        design: Array,
        margins: Margins,
        prior: WeightPrior,
        start: Array,
        tolerance: float = newton.TOLERANCE,
    ) -> Array:
        weights, converged = newton.solve(design, margins, prior, start, tolerance)
        self.converged_ &= converged
        return weights

    def _prior(self, margins: Margins, penalty: float) -> WeightPrior:
        return WeightPrior(penalty / margins.rate)

    def _score(self, design: Array, weights: Array) -> Array:
        return np.asarray(design @ weights)

    def _as_answers(self, scores: Array) -> Array:
        """A column for each of the head's scores, from one for each problem that was solved."""
        return scores

    def findings(self, samples: Samples, feature_names: Sequence[str]) -> Findings:
        notes = [f"The score is {self.setting_.basis.name}."]
        if self.penalty is None and not self.paths_:
            notes.append("The rows or subjects were too few to hold any out, so the penalty was not tuned.")
        read = [feature_names[column] for column in np.unique(self.encoding_.columns)]
        if len(read) < len(feature_names) and len(read) <= MAX_NAMED_FEATURES:
            notes.append(f"It reads only {', '.join(read)}.")
        terms = int(self.weights_[:-1].any(axis=1).sum())
        figures = {"penalty": self.penalty_, "features_used": len(read), "terms": terms}
        return Findings(notes=notes, figures=figures, charts=penalty_chart(self.paths_, "Held-out error"))


@dataclass(eq=False, repr=False, kw_only=True)
class KernelMachine(Machine):
    """A `Machine` with a choice of kernel, and optional feature selection."""

    kernel: str = "linear"
    """Or `quadratic`, `rbf`, or `auto` for the better of `linear` and `rbf`."""
    select: float | None = None
    """The prior probability that a term is switched on. The smaller it is, the fewer are."""

    def _settings(self, inputs: Array) -> list[Setting]:
        check_range("select", self.select, 1e-12, 1)
        if self.select and self.kernel in ("rbf", "auto"):
            cause = f"has no terms to switch off under --kernel {self.kernel}"
            raise LearnerError("--select", cause, "Use --kernel linear or quadratic")
        return [Setting(basis) for basis in bases_for(self.kernel, inputs, self.seed)]

    def _prior(self, margins: Margins, penalty: float) -> WeightPrior:
        return WeightPrior(penalty / margins.rate, self.select or 1.0)

    def _least_total_penalty(self) -> float:
        """A term that is switched on is hardly held back, so the best penalty may be lower."""
        return 1 / 64 if self.select else 1 / 4

    def _final_weights(self, design: Array, inputs: Samples) -> Array:
        """Terms that are switched off get no weight at all, and the others are fitted again without them."""
        weights = super()._final_weights(design, inputs)
        if not self.select:
            return weights
        margins = self._margins(inputs.labels, self.setting_)
        prior, sizes = self._prior(margins[0], self.penalty_), np.abs(weights[:-1])
        is_on = np.column_stack([prior.switches(own) > 0.5 for own in weights.T])
        kept = np.append((is_on | (sizes > NEGLIGIBLE_WEIGHT * sizes.max(axis=0))).any(axis=1), True)
        weights[kept] = self._solve(design[:, kept], margins, self.penalty_, weights[kept])
        weights[~kept] = 0
        return weights
