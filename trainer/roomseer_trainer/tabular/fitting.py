"""Fit a learner to a table, and measure it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_trainer.learn.auto import Auto
from roomseer_trainer.learn.base import Classifier, Learner, Regressor
from roomseer_trainer.learn.dense import DenseLearner
from roomseer_trainer.learn.med.anomaly import MedAnomalyDetector
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.progress import working_on
from roomseer_trainer.report import HeldOut, HeldOutNumbers, Report
from roomseer_trainer.report.anomalies import alarm_rates, cross_validated_anomalies
from roomseer_trainer.report.classifiers import cross_validated, describe, doubts, findings_of
from roomseer_trainer.report.regressors import cross_validated_numbers
from roomseer_trainer.tabular.learners import answer_kind, is_dense_classifier, learner_for
from roomseer_trainer.tabular.scales import warn_if_swamped
from roomseer_trainer.tabular.schema import AnswerKind, Schema
from roomseer_trainer.tabular.sheet import Sheet, read_sheet


@dataclass(frozen=True)
class Table:
    """A training table, read into its schema and its samples."""

    schema: Schema
    samples: Samples
    unlabelled_origins: list[str]

    @classmethod
    def read(
        cls, path: Path, kind: AnswerKind | None = None, ordinary: str | None = None, is_dense: bool = False
    ) -> "Table":
        sheet = read_sheet(path)
        schema = Schema.of(sheet, kind, ordinary, is_dense)
        values, labels, groups = schema.values(sheet), schema.labels(sheet), schema.groups(sheet)
        known = schema.is_labelled(sheet)
        both_groups = () if groups is None else (groups[known], groups[~known])
        samples = Samples(values[known], labels[known], values[~known], *both_groups)
        return cls(schema, samples, [f"row {sheet.row_numbers[row]}" for row in np.flatnonzero(~known)])

    def read_test(self, path: Path) -> tuple[Array, Array]:
        """The values and labels of another table's labelled rows, whatever the order of its columns."""
        sheet = read_sheet(path)
        values, labels = self.schema.values(sheet), self.schema.labels(sheet)
        known = self.schema.is_labelled(sheet)
        if not known.any():
            raise InputError(path, f"the column {self.schema.answer!r} is empty", "Give the rows' answers")
        if (
            self.schema.classes
            and not self.schema.is_one_class
            and not np.isin(labels, self.samples.labels).any()
        ):
            cause = f"no answer in the column {self.schema.answer!r} is a class of the training table"
            raise InputError(path, cause, "Label its rows as in that table")
        self._check_subjects(sheet)
        for feature in self.schema.features:
            feature.warn_of_unknown(sheet)
        return values[known], labels[known]

    def _check_subjects(self, sheet: Sheet) -> None:
        groups = self.schema.groups(sheet)
        if groups is None or self.samples.groups is None:
            return
        if (seen := np.isin(groups, self.samples.groups)).any():
            cause = f"the subject {str(groups[seen][0])!r} is in the training table too"
            remedy = (
                f"Test on other subjects, or rename the column {self.schema.subject!r} to make it a feature"
            )
            raise InputError(sheet.origin(int(seen.argmax())), cause, remedy)


@dataclass(frozen=True)
class TableFit:
    """A learner fitted to a table, with its predictions for held-out rows."""

    table: Table
    model: Learner
    held_out: HeldOut | HeldOutNumbers

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.table.schema.features]

    @property
    def summary(self) -> str:
        held_out = self.held_out
        if isinstance(held_out, HeldOut):
            rates = "".join(
                f", {rate:.2%} {name.replace('_', ' ')}" for name, rate in self._alarm_rates().items()
            )
            result = f"{held_out.accuracy:.2%} accuracy{rates}"
        else:
            result = (
                f"an error of {held_out.rmse:.4g} (root mean square) or {held_out.mae:.4g} (mean absolute)"
            )
        reason = f"\n{self.model.reason_}" if isinstance(self.model, Auto) else ""
        return f"{self.model.name}: {result} on {len(held_out.truths):,} rows. {held_out.method}{reason}"

    def figures(self) -> dict[str, Any]:
        model, held_out = self.model, self.held_out
        measures = ("accuracy",) if isinstance(held_out, HeldOut) else ("rmse", "mae", "r2")
        figures = {"model": model.name} | {measure: getattr(held_out, measure) for measure in measures}
        figures |= self._alarm_rates() | {"rows": len(held_out.truths), "converged": model.converged_}
        if isinstance(model, Auto):
            figures |= {"chosen": model.chosen_.name, "reason": model.reason_}
        own = model.findings(self.table.samples, self.feature_names).figures
        return figures | ({"figures": dict(own)} if own else {})

    def _alarm_rates(self) -> dict[str, float]:
        is_detector = self.table.schema.is_one_class
        return alarm_rates(self.held_out) if is_detector and isinstance(self.held_out, HeldOut) else {}

    def report(self) -> Report:
        model, samples, names = self.model, self.table.samples, self.feature_names
        unlabelled = len(samples.unlabelled) if model.uses_unlabelled else 0
        note = (
            f"The model {model.name} was given {len(samples.labels):,} labelled rows and {unlabelled:,} "
            f"unlabelled ones, to tell {self.table.schema.answer!r} from {len(names):,} other columns."
        )
        if isinstance(self.held_out, HeldOutNumbers):
            return Report(
                notes=[note], held_out_numbers=self.held_out, findings=findings_of(model, samples, names)
            )
        assert isinstance(model, Classifier)
        to_label = doubts(model, samples.unlabelled, self.table.unlabelled_origins)
        report = describe(model, samples, names)
        return replace(report, notes=[note], held_out=self.held_out, worth_labelling=to_label)


def fit_table(
    train: Path,
    test: Path | None,
    model_name: str,
    seed: int,
    answer: AnswerKind | None = None,
    ordinary: str | None = None,
    **options: Any,
) -> TableFit:
    """`options` are parameters of the learner. Every mistake in the input is found before the first fit."""
    table = Table.read(
        train, answer_kind(model_name, answer, ordinary), ordinary, is_dense_classifier(model_name)
    )
    learner = learner_for(table.schema, model_name, seed, options)
    if isinstance(learner, DenseLearner):
        _warn_of_swamped_columns(train, table)
    if test:
        values, truths = table.read_test(test)
        model = _fitted(learner, table)
        return TableFit(table, model, _tested(model, values, truths, f"Tested on {test.name}."))
    held_out = _cross_validated(learner, table.samples)
    if held_out is None:
        raise InputError(train, "has too few rows or subjects to hold any out", "Add more, or give --test")
    return TableFit(table, _fitted(learner, table), held_out)


def _warn_of_swamped_columns(path: Path, table: Table) -> None:
    for feature, values in zip(table.schema.features, table.samples.features.T, strict=True):
        if feature.categories is None:
            warn_if_swamped(path, feature.name, values)
    if table.schema.classes is None:
        warn_if_swamped(path, table.schema.answer, table.samples.labels)


def _cross_validated(learner: Learner, samples: Samples) -> HeldOut | HeldOutNumbers | None:
    if isinstance(learner, Regressor):
        return cross_validated_numbers(learner, samples)
    if isinstance(learner, MedAnomalyDetector):
        return cross_validated_anomalies(learner, samples)
    assert isinstance(learner, Classifier)
    return cross_validated(learner, samples)


def _fitted(learner: Learner, table: Table) -> Learner:
    with working_on(f"Fitting {learner.name}"):
        model = learner.fitted_to(table.samples)
    model.log_caveats()
    return model


def _tested(model: Learner, values: Array, truths: Array, method: str) -> HeldOut | HeldOutNumbers:
    if isinstance(model, Classifier):
        return HeldOut(
            model.classes_.tolist(), truths.tolist(), model.predict_joint_log_proba(values), method
        )
    return HeldOutNumbers(truths, model.predict(values), method)
