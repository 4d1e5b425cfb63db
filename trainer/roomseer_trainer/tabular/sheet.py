"""A table's header and cells, freed from the title rows and empty columns around them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text
from roomseer_edge.core.spreadsheet import DELIMITERS, Row, folded, split_rows, without_total

MISSING_MARKS = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
_LAYOUT = "Give a header row, and then a row for each sample with its answer last"


@dataclass(frozen=True)
class Sheet:
    """A table's cells as text, with each row's number in the file."""

    path: Path
    row_numbers: list[int]
    columns: dict[str, list[str]]
    """Cells by column name, in the file's order. A missing value is empty."""

    def origin(self, row: int) -> str:
        return f"{self.path}, row {self.row_numbers[row]}"

    def column(self, name: str) -> list[str]:
        for own_name, cells in self.columns.items():
            if folded(own_name) == folded(name):
                return cells
        raise InputError(self.path, f"has no column {name!r}", "Give it the training table's columns")


def read_sheet(path: Path, layout: str = _LAYOUT) -> Sheet:
    """`layout` is the remedy for a file that is no table."""
    delimiter, rows = _split(path, read_text(path))
    width = _usual_width(rows)[0]
    if width < 2:
        raise InputError(path, "holds no table of two columns or more", layout)
    header, *body = rows[_header_index(rows, width) :]
    # Joined files repeat the header.
    body = without_total(path, [row for row in body if row.cells != header.cells])
    if not body:
        raise InputError(path, "has no rows below its header", layout)
    names = header.cells[: max(place for place, cell in enumerate(header.cells, 1) if cell)]
    for row in body:
        _check_quotes(path, row, delimiter, len(names))
        _check_width(path, row, len(names))
    if _is_a_sample(names, body):
        raise InputError(f"{path}, row {header.number}", "holds a sample where the header should be", layout)
    return Sheet(path, [row.number for row in body], _columns(path, names, body))


def _split(path: Path, text: str) -> tuple[str, list[Row]]:
    """The delimiter under which most rows are equally wide. Commas lose a tie, as they may be decimal."""
    splits = [(each, split_rows(path, text, each)) for each in DELIMITERS[::-1] if each in text]
    return max(splits, key=lambda split: _usual_width(split[1])[1], default=(",", []))


def _usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def _header_index(rows: Sequence[Row], width: int) -> int:
    """A title fills a cell or two. The header fills most columns, though not a first that numbers rows."""
    filled = [sum(map(bool, row.cells)) for row in rows]
    fullest = max(count for count, row in zip(filled, rows, strict=True) if len(row.cells) == width)
    enough = min(fullest, max(3, 0.7 * fullest))
    return next(index for index, row in enumerate(rows) if filled[index] + (not row.cells[0]) >= enough)


def _is_a_sample(names: list[str], body: list[Row]) -> bool:
    """The last name alone does not tell, as a column `busy` may well hold `busy` and `empty`."""

    def recurs(place: int) -> bool:
        return any(folded(row.cells[place]) == folded(names[place]) for row in body)

    last = len(names) - 1
    like_values = (not any(map(str.isalpha, names[place])) or recurs(place) for place in range(last))
    return recurs(last) and 2 * sum(like_values) >= last


def _check_quotes(path: Path, row: Row, delimiter: str, width: int) -> None:
    """A stray quote swallows the rows below it into one cell."""
    for cell in row.cells:
        if any(line.count(delimiter) == width - 1 for line in cell.splitlines()[1:]):
            cause = f"the cell that starts with {cell.splitlines()[0][:30]!r} runs on over the next rows"
            raise InputError(path, cause, "Close or remove its quote")


def _check_width(path: Path, row: Row, width: int) -> None:
    if len(row.cells) < width or any(row.cells[width:]):
        cause = f"has the wrong number of cells: {len(row.cells)}, where the header has {width}"
        remedy = "Give every row a cell for each column, with quotes around any that holds the delimiter"
        raise InputError(f"{path}, row {row.number}", cause, remedy)


def _columns(path: Path, names: list[str], body: list[Row]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    seen = Counter(map(folded, names))
    for place, name in enumerate(names):
        cells = ["" if row.cells[place].lower() in MISSING_MARKS else row.cells[place] for row in body]
        if name and seen[folded(name)] > 1:
            raise InputError(path, f"has two columns named {name!r}", "Rename one")
        if name or (place and any(cells)):  # a nameless first column numbers the rows
            columns[name or f"column {place + 1}"] = cells
    return columns
