"""CSV files as spreadsheets save them."""

import csv
import io
import logging
import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text

logger = logging.getLogger(__name__)

DELIMITERS = ",;\t|"
_TOTALS = frozenset(
    {"total", "totals", "grand total", "sum", "average", "mean", "summe", "gesamt", "ergebnis"}
)


@dataclass(frozen=True)
class Row:
    """One row of a CSV file."""

    number: int
    """The line on which the row ends, counted from 1, for error messages."""
    cells: list[str]


def folded(text: str) -> str:
    """The form in which texts are compared: letter case, spacing and a full stop make no difference."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def split_rows(path: Path, text: str, delimiter: str, trim: bool = True) -> list[Row]:
    """The rows that hold anything."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=trim and delimiter != "\t")
    try:
        rows = [Row(reader.line_num, [cell.strip() if trim else cell for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InputError(f"{path}, row {reader.line_num}", str(error), "Check its quotes") from error
    return [row for row in rows if "".join(row.cells).strip()]


def rows_from_header(path: Path, is_header: Callable[[Sequence[str]], bool], trim: bool = True) -> list[Row]:
    """The header and the rows below it, under the delimiter that reveals a header. Empty if none does."""
    text = read_text(path)
    for delimiter in DELIMITERS:
        rows = split_rows(path, text, delimiter, trim)
        for index, row in enumerate(rows):
            if is_header(row.cells):
                return rows[index:]
    return []


def without_total(path: Path, rows: list[Row]) -> list[Row]:
    """A last row that sums up the others is none of them."""
    words = [folded(next(filter(str.strip, row.cells))).rstrip(":") for row in rows]
    if len(rows) < 2 or words[-1] not in _TOTALS or _TOTALS & set(words[:-1]):
        return rows
    logger.warning("%s, row %d looks like a total, and is left out.", path, rows[-1].number)
    return rows[:-1]


def parse_seconds(text: str) -> float:
    """Read `75.5`, `75,5 s`, `1:15.5` or `0:01:15.5`; raise ValueError for anything else."""
    parts = [float(part) for part in text.removesuffix("s").replace(",", ".").split(":")]
    if (
        len(parts) > 3
        or max(parts[1:], default=0) >= 60
        or not all(math.isfinite(part) and part >= 0 for part in parts)
    ):
        raise ValueError(text)
    return sum(part * 60.0**place for place, part in enumerate(reversed(parts)))


def as_text(cell: str) -> str:
    """A cell for a CSV file, marked as text where a spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def read_records(path: Path) -> list[dict[str, str]]:
    """A clean, comma-separated table, such as a public data set's, with each row by column name."""
    return list(csv.DictReader(read_text(path).splitlines()))
