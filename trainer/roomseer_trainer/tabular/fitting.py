"""Fit a classifier to a table, and measure it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from roomseer_edge.arrays import Array
from roomseer_edge.errors import InputError
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.search import StochasticStructureSearch
from roomseer_trainer.progress import working_on
from roomseer_trainer.report import HeldOut, Report
from roomseer_trainer.report.classifiers import cross_validated, describe, doubts
from roomseer_trainer.tabular.schema import Schema
from roomseer_trainer.tabular.sheet import Sheet, read_sheet


@dataclass(frozen=True)
class Table:
    schema: Schema
    samples: Samples
    unlabelled_origins: list[str]

    @classmethod
    def read(cls, path: Path) -> "Table":
        sheet = read_sheet(path)
        schema = Schema.of(sheet)
        values, labels, groups = schema.values(sheet), schema.labels(sheet), schema.groups(sheet)
        known = labels != ""
        both_groups = () if groups is None else (groups[known], groups[~known])
        samples = Samples(values[known], labels[known], values[~known], *both_groups)
        return cls(schema, samples, [f"row {sheet.row_numbers[row]}" for row in np.flatnonzero(~known)])

    def read_test(self, path: Path) -> tuple[Array, Array]:
        """The values and labels of another table's labelled rows, whatever the order of its columns."""
        sheet = read_sheet(path)
        values, labels = self.schema.values(sheet), self.schema.labels(sheet)
        if not np.isin(labels, self.samples.labels).any():
            cause = f"no answer in the column {self.schema.answer!r} is a class of the training table"
            raise InputError(path, cause, "Label its rows as in that table")
        self._check_subjects(sheet)
        return values[labels != ""], labels[labels != ""]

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
    table: Table
    model: Classifier
    held_out: HeldOut

    def report(self) -> Report:
        samples, names = self.table.samples, [feature.name for feature in self.table.schema.features]
        unlabelled = len(samples.unlabelled) if self.model.uses_unlabelled else 0
        note = (
            f"The model {self.model.name} was given {len(samples.labels):,} labelled rows and {unlabelled:,} "
            f"unlabelled ones, to tell {self.table.schema.answer!r} from {len(names):,} other columns."
        )
        to_label = doubts(self.model, samples.unlabelled, self.table.unlabelled_origins)
        report = describe(self.model, samples, names)
        return replace(report, notes=[note], held_out=self.held_out, worth_labelling=to_label)


def fit_table(train: Path, test: Path | None, model_name: str, seed: int, chains: int = 1) -> TableFit:
    """Every mistake in the input is found before the first fit."""
    learner, table = make_classifier(model_name, seed=seed), Table.read(train)
    learner.set_params(categorical=table.schema.categorical)
    if isinstance(learner, StochasticStructureSearch):
        learner.chains = chains
    elif chains > 1:
        raise InputError(f"--chains {chains}", f"does not suit {learner.name}", "Add --model sss")
    if test:
        values, labels = table.read_test(test)
        model = _fitted(learner, table)
        scores, method = model.predict_joint_log_proba(values), f"Tested on {test.name}."
        return TableFit(table, model, HeldOut(model.classes_.tolist(), labels.tolist(), scores, method))
    held_out = cross_validated(learner, table.samples)
    if held_out is None:
        raise InputError(train, "has too few rows or subjects to hold any out", "Add more, or give --test")
    return TableFit(table, _fitted(learner, table), held_out)


def _fitted(learner: Classifier, table: Table) -> Classifier:
    with working_on(f"Fitting {learner.name}"):
        return learner.fitted_to(table.samples)
