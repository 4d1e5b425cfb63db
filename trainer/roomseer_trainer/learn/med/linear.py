"""`med`: classes or a number, from a score that is linear in a kernel's terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.base import check_range
from roomseer_trainer.learn.calibration import calibrate
from roomseer_trainer.learn.dense import DenseClassifier, DenseRegressor
from roomseer_trainer.learn.findings import Findings
from roomseer_trainer.learn.med.machine import KernelMachine, Machine, Setting
from roomseer_trainer.learn.med.margins import ClassMargins, TubeMargins
from roomseer_trainer.learn.samples import Samples

TUBES = (0.1, 0.3, 0.01)
"""To try, in standard deviations of the answer."""
SELECTING_RATE = 2.0
"""Of the margins' prior. Under a steeper one, chance pulls hard enough to switch idle terms on."""


class ClassMachine(Machine, DenseClassifier):
    """A `Machine` that classifies: a score for each class against the rest, or one score for two classes."""

    def _scored_classes(self) -> Array:
        return self.classes_[1:] if len(self.classes_) == 2 else self.classes_

    def _margins(self, answers: Array, setting: Setting) -> Sequence[ClassMargins]:
        return [ClassMargins(np.where(answers == label, 1.0, -1.0)) for label in self._scored_classes()]

    def _as_answers(self, scores: Array) -> Array:
        return scores if scores.shape[1] == len(self.classes_) else scores * [-0.5, 0.5]

    def _folds(self, inputs: Samples) -> list[Array]:
        return inputs.folds(self.seed)

    def _judge(self, scores: Array, answers: Array) -> tuple[float, float]:
        return calibrate(self._as_answers(scores), answers[:, None] == self.classes_)


@dataclass(eq=False, repr=False, kw_only=True)
class MedClassifier(KernelMachine, ClassMachine):
    """A MED classifier with a linear, quadratic or RBF score, much like a support vector machine."""

    name = "med"

    def _margins(self, answers: Array, setting: Setting) -> Sequence[ClassMargins]:
        margins = super()._margins(answers, setting)
        return [replace(each, rate=SELECTING_RATE) for each in margins] if self.select else margins


@dataclass(eq=False, repr=False, kw_only=True)
class MedRegressor(KernelMachine, DenseRegressor):
    """A MED regressor with a linear, quadratic or RBF score, much like support vector regression."""

    name = "med"
    path_tolerance = 1e-3  # a narrow tube takes many steps, and the last hardly move the held-out error

    tube: float | None = None
    """The error that costs next to nothing, in the answer's units. By default, validation chooses."""

    def _settings(self, inputs: Array) -> list[Setting]:
        check_range("tube", self.tube, 1e-4 * self.answer_scale_, 10 * self.answer_scale_)
        tube = self.tube / self.answer_scale_ if self.tube else TUBES[0]
        return [replace(setting, tube=tube) for setting in super()._settings(inputs)]

    def _variations(self, setting: Setting) -> list[Setting]:
        return [] if self.tube else [replace(setting, tube=tube) for tube in TUBES[1:]]

    def _margins(self, answers: Array, setting: Setting) -> Sequence[TubeMargins]:
        return [TubeMargins(answers, setting.tube)]

    def _folds(self, inputs: Samples) -> list[Array]:
        return inputs.unstratified_folds(self.seed)

    def _judge(self, scores: Array, answers: Array) -> tuple[float, float]:
        return 1.0, float(np.abs(scores[:, 0] - answers).mean() * self.answer_scale_)

    def findings(self, samples: Samples, feature_names: Sequence[str]) -> Findings:
        found = super().findings(samples, feature_names)
        return replace(
            found, figures={**found.figures, "tube": float(self.setting_.tube * self.answer_scale_)}
        )
