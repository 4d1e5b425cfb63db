"""The columns that a model reads: numbers, or categories. Whatever is left out is warned of."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.spreadsheet import folded
from roomseer_trainer.learn.structure import MAX_TABLE_CELLS
from roomseer_trainer.tabular.numbers import is_number, plain, read_numbers
from roomseer_trainer.tabular.scales import warn_if_rounded
from roomseer_trainer.tabular.sheet import Sheet

logger = logging.getLogger(__name__)

MAX_CATEGORIES = MAX_TABLE_CELLS
"""Of one column, for a Bayesian network."""
MAX_DENSE_CATEGORIES = 256
"""For a model that takes each category as one more input, and slows down faster than those grow."""
FEW_VALUES = 12
"""Up to this many distinct numbers may well be the names of categories."""


@dataclass(frozen=True)
class Feature:
    """A column that a model reads, of numbers or of categories."""

    name: str
    categories: list[str] | None
    """A category's code is its place in this list. None for a column of numbers."""

    @classmethod
    def of(cls, sheet: Sheet, name: str, max_categories: int) -> "Feature | None":
        """None for a column that no model could use."""
        counts = Counter(filter(None, keys_of(sheet.column(name))))
        if are_numbers(counts):
            return cls(name, None)
        seen_once = sum(count == 1 for count in counts.values())
        if not counts or (len(counts) > FEW_VALUES and seen_once > counts.total() / 2):
            cause = "holds text that seldom repeats" if counts else "is empty"
            logger.warning("%s: the column %r %s, and is left out.", sheet.path, name, cause)
            return None
        commonest_first = sorted(counts, key=lambda key: (-counts[key], key))
        if dropped := commonest_first[max_categories:]:
            logger.warning(
                "%s: the column %r has %d categories, and this model takes %d. The rarest, in %d of %d rows, "
                "count as missing. Merge some, or split the column in two.",
                *(sheet.path, name, len(counts), max_categories),
                *(sum(counts[key] for key in dropped), len(sheet.row_numbers)),
            )
        return cls(name, sorted(commonest_first[:max_categories]))

    def values(self, sheet: Sheet) -> Array:
        if self.categories is None:
            numbers = read_numbers(sheet, self.name)
            warn_if_rounded(sheet.path, self.name, numbers)
            return numbers
        codes = {category: code for code, category in enumerate(self.categories)}
        return np.array([codes.get(key, np.nan) for key in keys_of(sheet.column(self.name))])

    def warn_of_unknown(self, sheet: Sheet) -> None:
        """For a table other than the training one."""
        if self.categories is None:
            return
        known = {"", *self.categories}
        if unknown := [key for key in keys_of(sheet.column(self.name)) if key not in known]:
            logger.warning(
                "%s: in %d of %d rows, the column %r holds a category that the model does not know, "
                "such as %r. Those count as missing.",
                *(sheet.path, len(unknown), len(sheet.row_numbers), self.name, unknown[0]),
            )


def keys_of(cells: list[str]) -> list[str]:
    """Each cell in the form in which it is compared."""
    keys = {cell: folded(plain(cell)) for cell in set(cells)}
    return [keys[cell] for cell in cells]


def are_numbers(counts: Counter[str]) -> bool:
    numbers = [key for key in counts if is_number(key)]
    number_share = sum(counts[key] for key in numbers) / max(counts.total(), 1)
    # A stray word among numbers is a mistake, which reading them will name; in `2, 3, 4, more` it is not.
    return number_share > (0.5 if len(numbers) > FEW_VALUES else 0.9)
