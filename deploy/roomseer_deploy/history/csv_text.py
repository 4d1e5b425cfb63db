"""CSV that spreadsheets open as it was meant."""

import csv
import io
from collections.abc import Iterable, Sequence

from roomseer_edge.core.spreadsheet import as_text

_BYTE_ORDER_MARK = "\ufeff"
"""Without it Excel does not read UTF-8."""


def csv_header(columns: Sequence[str]) -> str:
    return _BYTE_ORDER_MARK + csv_rows([columns])


def csv_rows(rows: Iterable[Sequence[object]]) -> str:
    """All text is quoted, since some spreadsheets also split at semicolons."""
    text = io.StringIO()
    cells = ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(cells)
    return text.getvalue()
