"""The columns and rows of labels.csv, however they are spelled."""

import re
from collections.abc import Sequence
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.spreadsheet import Row, folded, rows_from_header, without_total


def read_label_table(path: Path) -> dict[str, dict[str, str]]:
    """Each row's cells by their column's usual name, under the file and row to name in an error."""
    rows = rows_from_header(path, lambda cells: {"file", "label"} <= set(_column_names(cells)))
    if not rows:
        raise InputError(
            path, "has no header row", "Name the columns file,label and, if needed, start_s,end_s,subject"
        )
    columns = _column_names(rows[0].cells)
    # Ignoring a column of times would quietly label whole files.
    for cell, name in zip(rows[0].cells, columns, strict=True):
        is_time = re.search(r"(^|_)(start|begin|onset|end|stop|offset|time)", name)
        if is_time and not {"start_s", "end_s"} <= {*columns} and name not in ("start_s", "end_s"):
            raise InputError(
                path, f"the column {cell!r} is not understood", "Give start_s and end_s, in seconds"
            )
    if ("start_s" in columns) != ("end_s" in columns):
        raise InputError(path, "has only one of the columns start_s and end_s", "Give both")
    for column in ("file", "label", "start_s", "end_s", "subject"):
        if columns.count(column) > 1:
            raise InputError(path, f"has two columns that mean {column}", "Remove or rename one")
    body = without_total(path, [row for row in rows[1:] if _column_names(row.cells) != columns])
    return dict(_record(path, row, columns) for row in body)


def _column_names(cells: Sequence[str]) -> list[str]:
    names = [re.sub(r"\W+", "_", folded(cell)).strip("_") for cell in cells]
    for column, words in (("start_s", "start|begin|onset|from"), ("end_s", "end|stop|offset|to")):
        pattern = rf"({words})(_?time)?(_(s|secs?|seconds))?"
        names = [column if re.fullmatch(pattern, name) else name for name in names]
    for column, pattern in (("file", "file_?name|(file_?)?path"), ("label", "labels|class")):
        if column not in names:
            names = [column if re.fullmatch(pattern, name) else name for name in names]
    return names


def _record(table: Path, row: Row, columns: list[str]) -> tuple[str, dict[str, str]]:
    """A row's origin, and its cells by column."""
    origin = f"{table}, row {row.number}"
    if any(row.cells[len(columns) :]):
        raise InputError(
            origin, "has more cells than the header", "Put quotes around cells that hold a comma"
        )
    return origin, dict(zip(columns, row.cells, strict=False))
