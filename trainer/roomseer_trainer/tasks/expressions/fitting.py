"""From the features of faces to a fitted task, and its report."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.expressions.features import FEATURE_COUNT
from roomseer_edge.tasks.expressions.head import MOTION_UNITS
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.expressions import Part, assemble
from roomseer_trainer.learn.auto import Auto
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.discriminants import grouped_folds
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.progress import working_on
from roomseer_trainer.report import Report
from roomseer_trainer.report.classifiers import cross_validated, describe, doubts
from roomseer_trainer.tasks.expressions.inputs import VIEWS, Inputs, View, choose_inputs, unvalidated_inputs

logger = logging.getLogger(__name__)

MOMENT_S = 5.0


@dataclass(frozen=True)
class Sample:
    """One face's features, with its label and where it was found."""

    features: Array
    label: str | None
    group: str
    file: str = ""
    time_s: float | None = None

    @property
    def origin(self) -> str:
        return self.file if self.time_s is None else f"{self.file} at {self.time_s:.1f} s"

    @property
    def moment(self) -> str:
        """The same for the faces that one label would cover: a picture's, or a few seconds' of a video."""
        return f"{self.file} {(self.time_s or 0) // MOMENT_S}"


@dataclass(frozen=True)
class ExpressionFit:
    """A fitted expression classifier, with what its task and its report are made from."""

    model: Classifier
    inputs: Inputs
    typical: dict[str, Array]
    """Each class's mean features."""
    unlabelled: Sequence[Sample]
    is_validated: bool

    @property
    def summary(self) -> str:
        counts = _tally(self.inputs.samples.labels.tolist())
        if self.unlabelled and self.model.uses_unlabelled:
            counts += f" and {len(self.unlabelled):,} unlabelled"
        return f"`{self.model.name}` was given {counts} faces, mirror images included. {self.inputs.finding}"

    def task(self, card: str | None = None) -> FittedTask:
        """A task of one part. Its card describes the fit, unless one is given."""
        if card is None:
            card = f"{self.summary} {self.model.reason_}" if isinstance(self.model, Auto) else self.summary
        inputs, classes, network = self.inputs, self.model.classes_.tolist(), self.model.to_tables()
        weights, biases = inputs.discriminants.weights, inputs.discriminants.biases
        return assemble([Part(classes, weights, biases, inputs.columns, network, card)], self.typical)

    def report(self) -> Report:
        samples, scored = self.inputs.samples, self.model.classes_[-len(self.inputs.discriminants.biases) :]
        names = [*(unit.name for unit in MOTION_UNITS), *(f"{label} score" for label in scored)]
        report = describe(self.model, samples, [names[column] for column in self.inputs.columns])
        if self.is_validated:
            report = replace(report, held_out=cross_validated(self.model, samples))
        else:  # the discriminants saw every face, so any figure would flatter
            report = Report(network=report.network, findings=report.findings)
        origins = [sample.origin for sample in self.unlabelled]
        moments = np.array([sample.moment for sample in self.unlabelled])
        to_label = doubts(self.model, samples.unlabelled, origins, moments)
        return replace(report, notes=[self.summary], worth_labelling=to_label)


def fit_expressions(
    samples: Sequence[Sample], learner: Classifier, views: Sequence[View] = VIEWS
) -> ExpressionFit:
    labelled, unlabelled = [s for s in samples if s.label], [s for s in samples if not s.label]
    labels = np.array([sample.label for sample in labelled])
    groups, other_groups = (np.array([s.group for s in each], str) for each in (labelled, unlabelled))
    faces = Samples(_features(labelled), labels, _features(unlabelled), groups, other_groups)
    folds = grouped_folds(labels, groups, learner.seed)
    inputs = choose_inputs(learner, faces, views, folds) if folds else unvalidated_inputs(faces, views[0])
    logger.log(logging.INFO if folds else logging.WARNING, inputs.finding)
    if unlabelled and not learner.uses_unlabelled:
        logger.warning("%s learns nothing from unlabelled faces; auto may.", learner.name)
    with working_on(f"Fitting {learner.name}"):
        model = learner.fitted_to(inputs.for_training)
    model.log_caveats()
    if isinstance(model, Auto):
        logger.info(model.reason_)
    return ExpressionFit(model, inputs, _typical(faces), unlabelled, bool(folds))


def _features(samples: Sequence[Sample]) -> Array:
    return np.array([sample.features for sample in samples], np.float32).reshape(-1, FEATURE_COUNT)


def _typical(faces: Samples) -> dict[str, Array]:
    whole = ~np.isnan(faces.features).any(axis=1)
    labels = np.unique(faces.labels[whole]).tolist()
    return {label: faces.features[whole & (faces.labels == label)].mean(axis=0) for label in labels}


def _tally(labels: Iterable[str]) -> str:
    return ", ".join(f"{count:,} `{label}`" for label, count in sorted(Counter(labels).items()))
