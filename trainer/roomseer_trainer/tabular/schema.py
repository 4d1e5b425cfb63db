"""What a training table's columns mean, and the arrays that any table with those columns gives."""

import logging
from collections import Counter
from dataclasses import dataclass
from typing import Literal

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.spreadsheet import folded
from roomseer_trainer.learn.med.anomaly import ORDINARY, UNUSUAL
from roomseer_trainer.tabular.features import (
    FEW_VALUES,
    MAX_CATEGORIES,
    MAX_DENSE_CATEGORIES,
    Feature,
    are_numbers,
    keys_of,
)
from roomseer_trainer.tabular.numbers import plain, read_numbers
from roomseer_trainer.tabular.sheet import Sheet

logger = logging.getLogger(__name__)

SUBJECT = "subject"
MIN_LABELLED_ROWS = 6
MAX_CLASSES = 200

AnswerKind = Literal["class", "number", "anomaly"]


@dataclass(frozen=True)
class Schema:
    """The roles of a table's columns: the features, the answer and the subject."""

    features: list[Feature]
    answer: str
    classes: dict[str, str] | None
    """The commonest spelling of each class, by the form in which it is compared. None for a number."""
    subject: str | None
    is_one_class: bool = False
    """Whether `classes` holds just the ordinary one, and every other is unusual."""

    @classmethod
    def of(
        cls, sheet: Sheet, kind: AnswerKind | None = None, ordinary: str | None = None, is_dense: bool = False
    ) -> "Schema":
        """Without a `kind`, the answers show theirs. A dense classifier takes fewer categories."""
        *names, answer = sheet.columns
        counts = Counter(filter(None, keys_of(sheet.columns[answer])))
        if counts.total() < MIN_LABELLED_ROWS:
            cause = f"too few rows have an answer in the last column, {answer!r} ({counts.total()})"
            raise InputError(sheet.path, cause, f"Label {MIN_LABELLED_ROWS} or more")
        classes = None
        if kind == "anomaly":
            classes = {_ordinary_class(sheet, answer, counts, ordinary): ORDINARY}
        elif kind == "class" or not (kind or _is_measurement(answer, counts)):
            classes = _classes(sheet, answer, counts)
        subject = next((name for name in names if folded(name) == SUBJECT), None)
        most = MAX_DENSE_CATEGORIES if is_dense or classes is None else MAX_CATEGORIES
        features = [
            feature for name in names if name != subject and (feature := Feature.of(sheet, name, most))
        ]
        if not features:
            raise InputError(
                sheet.path, "has no column to learn from", "Add columns of numbers or categories"
            )
        return cls(features, answer, classes, subject, kind == "anomaly")

    @property
    def categorical(self) -> list[int]:
        return [place for place, feature in enumerate(self.features) if feature.categories is not None]

    def values(self, sheet: Sheet) -> Array:
        """(rows, features), NaN for what is missing and for categories that training did not see."""
        return np.column_stack([feature.values(sheet) for feature in self.features]).astype(np.float32)

    def labels(self, sheet: Sheet) -> Array:
        """Empty or NaN for an unlabelled row."""
        if self.classes is None:
            return read_numbers(sheet, self.answer)
        keys = keys_of(sheet.column(self.answer))
        return np.array(
            [self.classes.get(key, UNUSUAL if key and self.is_one_class else key) for key in keys]
        )

    def is_labelled(self, sheet: Sheet) -> Array:
        return np.array([bool(key) for key in keys_of(sheet.column(self.answer))])

    def groups(self, sheet: Sheet) -> Array | None:
        """A row without a subject stands alone."""
        if self.subject is None:
            return None
        return np.array(
            [key or sheet.origin(row) for row, key in enumerate(keys_of(sheet.column(self.subject)))]
        )


def _is_measurement(answer: str, counts: Counter[str]) -> bool:
    """Many different numbers, unless they are whole and all repeat, like codes, or count the rows."""
    if len(counts) <= FEW_VALUES or not are_numbers(counts):
        return False
    if not all(key.isdecimal() for key in counts):
        return True
    counts_the_rows = len(counts) == counts.total() == max(map(int, counts)) - min(map(int, counts)) + 1
    if counts_the_rows:
        return False
    is_measured = min(counts.values()) == 1
    taken, other = ("a measurement", "class") if is_measured else ("classes", "number")
    logger.warning(
        "Taking the whole numbers in %r as %s. If they are not, add --answer %s.", answer, taken, other
    )
    return is_measured


def _ordinary_class(sheet: Sheet, answer: str, counts: Counter[str], named: str | None) -> str:
    key = counts.most_common(1)[0][0] if named is None else keys_of([named])[0]
    if counts[key] < MIN_LABELLED_ROWS:
        cause = f"too few rows have the ordinary class, {key!r}, in the column {answer!r} ({counts[key]})"
        raise InputError(
            sheet.path, cause, f"Label {MIN_LABELLED_ROWS} or more, or name another with --ordinary"
        )
    if named is None and len(counts) > 1:
        logger.info("Taking the commonest class, %r, as ordinary. --ordinary names another.", key)
    return key


def _classes(sheet: Sheet, answer: str, counts: Counter[str]) -> dict[str, str]:
    cells = sheet.columns[answer]
    keys = keys_of(cells)
    _check_classes(sheet, answer, counts)
    for key in (key for key, count in counts.items() if count == 1):
        logger.warning("%s: no other row has the class %r.", sheet.origin(keys.index(key)), key)
    rarest_first = Counter(zip(keys, cells, strict=True)).most_common()[::-1]
    return {key: " ".join(plain(cell).split()) for (key, cell), _ in rarest_first if key}


def _check_classes(sheet: Sheet, answer: str, counts: Counter[str]) -> None:
    column = f"the last column, {answer!r},"
    if len(counts) == 1:
        raise InputError(
            sheet.path,
            f"{column} holds only one class, {min(counts)!r}",
            "Add rows of another, or use --model med-anomaly",
        )
    if len(counts) > min(MAX_CLASSES, counts.total() / 2):
        cause = f"{column} has {len(counts):,} different values in {counts.total():,} rows, like an ID"
        or_number = ", or add --answer number" if are_numbers(counts) else ""
        raise InputError(sheet.path, cause, f"Put the column of answers last{or_number}")
