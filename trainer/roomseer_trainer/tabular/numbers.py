"""Numbers in a table's cells, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterable

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_trainer.tabular.sheet import Sheet

MAX_MAGNITUDE = 1e18
"""Graphs compute in float32, where the square of anything larger is infinite."""


def _pattern(point: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}\s']\d{{3}})+)"
    return re.compile(rf"[-+\u2212]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]?\d+)?")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def is_number(cell: str) -> bool:
    return bool(_marks(cell))


def parse(cell: str, decimal_mark: str) -> float:
    digits = re.sub(rf"[^\deE+\-{decimal_mark}]", "", cell.replace("\u2212", "-"))
    return float(digits.replace(",", "."))


def plain(cell: str) -> str:
    """One spelling for `1`, `1.0` and `1,0`, where numbers name categories. Other text stays as it is."""
    marks = _marks(cell)
    return f"{parse(cell, marks[0]):.15g}" if marks else cell


def read_numbers(sheet: Sheet, name: str) -> Array:
    """A column's values, NaN where missing."""
    cells = sheet.column(name)
    mark, values = _decimal_mark(sheet, name), {"": np.nan}
    for cell in filter(None, dict.fromkeys(cells)):
        if mark not in _marks(cell) or abs(parse(cell, mark)) > MAX_MAGNITUDE:
            cause = f"{cell!r} is not a number like the others in the column {name!r}"
            raise InputError(sheet.origin(cells.index(cell)), cause, "Correct it, or leave the cell empty")
        values[cell] = parse(cell, mark)
    return np.array([values[cell] for cell in cells])


def _marks(cell: str) -> list[str]:
    """The decimal marks under which the cell is a number: both for `12` and for `1,234`."""
    return [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(cell)]


def _evident_mark(cells: Iterable[str]) -> str | None:
    return next((marks[0] for marks in map(_marks, dict.fromkeys(cells)) if len(marks) == 1), None)


def _decimal_mark(sheet: Sheet, name: str) -> str:
    """What the column shows, or else the rest of the table."""
    cells = sheet.column(name)
    unclear = next((cell for cell in cells if "," in cell or "." in cell), None)
    if unclear is None:
        return "."
    if mark := next(filter(None, map(_evident_mark, [cells, *sheet.columns.values()])), None):
        return mark
    if "," in unclear and is_number(unclear):
        cause = f"the comma in {unclear!r} may mark decimals or thousands"
        raise InputError(sheet.origin(cells.index(unclear)), cause, "Write it with a point, or with no mark")
    return "."
