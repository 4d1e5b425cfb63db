"""Training data: a folder per class, a folder with labels.csv, or recordings with Audacity label files."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text
from roomseer_edge.core.names import class_name
from roomseer_edge.core.spreadsheet import (
    Row,
    folded,
    parse_seconds,
    rows_from_header,
    split_rows,
    without_total,
)
from roomseer_edge.sources.pictures import PICTURE_SUFFIXES
from roomseer_trainer.folders import FileFinder, entries, files_below, subfolders

logger = logging.getLogger(__name__)

LABELS_FILE = "labels.csv"
UNLABELLED = "unlabelled"
"""The folder for examples without a label; in labels.csv, the cell is left empty."""

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ts", ".webm", ".wmv"}
)
SOUND_SUFFIXES = frozenset(
    {
        ".aac",
        ".aif",
        ".aiff",
        ".amr",
        ".caf",
        ".flac",
        ".m4a",
        ".mp3",
        ".oga",
        ".ogg",
        ".opus",
        ".wav",
        ".wma",
    }
)
_NOTE_SUFFIXES = frozenset({"", ".aae", ".csv", ".json", ".md", ".txt", ".xml", ".xmp"})
_MEDIA_SUFFIXES = PICTURE_SUFFIXES | VIDEO_SUFFIXES | SOUND_SUFFIXES
_LAYOUTS = f"Give a folder per class, or a folder with {LABELS_FILE}"
_END_TOLERANCE_S = 0.25
_POINT_LABEL_S = 0.2


@dataclass(frozen=True)
class Example:
    """A picture, a recording or a timed part of one, with its label if it has one."""

    path: Path
    label: str | None
    start_s: float | None = None
    end_s: float | None = None
    subject: str | None = None
    row: str | None = None
    """The file and row that named the example, if one did."""

    @property
    def origin(self) -> str:
        return self.row or str(self.path)

    @property
    def group(self) -> str:
        """Examples of one group never stand on both sides of a split."""
        return self.subject or str(self.path)

    @property
    def is_picture(self) -> bool:
        return self.path.suffix.lower() in PICTURE_SUFFIXES

    def span_s(self, duration_s: float) -> tuple[float, float]:
        """The labelled part of a recording that lasts `duration_s`."""
        start_s = self.start_s or 0.0
        end_s = duration_s if self.end_s is None else self.end_s
        if start_s >= duration_s or end_s > duration_s + _END_TOLERANCE_S:
            cause = f"the label runs past the end of {self.path.name}, which lasts {duration_s:.2f} s"
            may_be_hours = end_s % 60 == 0 and 60 <= end_s <= 60 * duration_s
            hint = "; a spreadsheet saves 1:05 as 01:05:00, which is over an hour" if may_be_hours else ""
            raise InputError(self.origin, cause, f"Correct start_s and end_s{hint}")
        return start_s, min(end_s, duration_s)


def read_examples(folder: Path) -> list[Example]:
    if not folder.is_dir():
        raise InputError(folder, "is not a folder", _LAYOUTS)
    tables = [path for path in folder.iterdir() if path.name.lower() == LABELS_FILE]
    examples = _from_table(tables[0]) if tables else _from_label_tracks(folder) or _from_folders(folder)
    if not any(example.label for example in examples):
        raise InputError(folder, "holds no labelled examples", _LAYOUTS)
    return examples


def by_file(examples: Sequence[Example]) -> list[list[Example]]:
    files: dict[Path, list[Example]] = {}
    for example in examples:
        files.setdefault(example.path, []).append(example)
    return list(files.values())


def folder_label(folder: Path) -> str | None:
    name = class_name(folder.name, folder)
    return None if name in (UNLABELLED, "unlabeled") else name


def _from_folders(folder: Path) -> list[Example]:
    examples = []
    for class_folder in subfolders(folder):
        label, files = folder_label(class_folder), files_below(class_folder)
        unread = sorted({path.suffix.lower() for path in files} - _MEDIA_SUFFIXES - _NOTE_SUFFIXES)
        paths = [path for path in files if path.suffix.lower() in _MEDIA_SUFFIXES]
        cause, remedy = f"its {', '.join(unread)} files are not read", "Save them as JPEG, WAV or MP4"
        if not paths and unread:
            raise InputError(class_folder, cause, remedy)
        if not paths:
            raise InputError(class_folder, "holds no pictures or recordings", "Fill it or remove it")
        if unread:
            logger.warning("%s: %s. %s.", class_folder, cause, remedy)
        examples += [Example(path, label) for path in paths]
    return examples


def _from_label_tracks(folder: Path) -> list[Example]:
    """Audacity exports `start<tab>end<tab>label` lines: `a.txt` for `a.wav`."""
    recordings = [path for path in entries(folder) if path.suffix.lower() in VIDEO_SUFFIXES | SOUND_SUFFIXES]
    finder = FileFinder(folder)
    tracks = {path: finder.find(f"{path.stem}.txt") for path in recordings}
    if not any(tracks.values()):
        return []
    examples = []
    for path, track in tracks.items():
        if not track:
            raise InputError(
                path, f"has no label file {path.stem}.txt", "Add one, empty if nothing happens in it"
            )
        # A row that begins with a backslash is a range of frequencies.
        rows = [row for row in split_rows(track, read_text(track), "\t") if row.cells[0] != "\\"]
        own = [_from_label(path, f"{track}, row {row.number}", row.cells) for row in rows]
        examples += own or [Example(path, None)]
    return examples


def _from_label(path: Path, origin: str, cells: list[str]) -> Example:
    start_s, end_s = (_seconds(cell, origin) for cell in cells[:2]) if len(cells) > 2 else (None, None)
    if start_s is None or end_s is None or end_s < start_s or not cells[2]:
        raise InputError(
            origin, "is not a start, an end and a name, with tabs between", "Export the labels again"
        )
    return Example(
        path, class_name(cells[2], origin), start_s, max(end_s, start_s + _POINT_LABEL_S), row=origin
    )


def _column_names(cells: Sequence[str]) -> list[str]:
    names = [re.sub(r"\W+", "_", folded(cell)).strip("_") for cell in cells]
    for column, words in (("start_s", "start|begin|onset|from"), ("end_s", "end|stop|offset|to")):
        pattern = rf"({words})(_?time)?(_(s|secs?|seconds))?"
        names = [column if re.fullmatch(pattern, name) else name for name in names]
    for column, pattern in (("file", "file_?name|(file_?)?path"), ("label", "labels|class")):
        if column not in names:
            names = [column if re.fullmatch(pattern, name) else name for name in names]
    return names


def _from_table(path: Path) -> list[Example]:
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
    _check_commas(path, body, columns)
    finder = FileFinder(path.parent)
    return [_from_row(path, row, columns, finder) for row in body]


def _check_commas(table: Path, rows: list[Row], columns: list[str]) -> None:
    """Any time such as `1,5` or `0,250` shows that the table has decimal commas."""
    times = [
        (row.number, cell)
        for row in rows
        for column, cell in zip(columns, row.cells, strict=False)
        if column in ("start_s", "end_s") and "," in cell
    ]
    if times and all(re.fullmatch(r"[1-9]\d?,\d{3}", cell) for _, cell in times):
        number, cell = times[0]
        cause = f"the comma in {cell!r} may mark decimals or thousands"
        raise InputError(f"{table}, row {number}", cause, "Write it with a point, or with no mark")


def _from_row(table: Path, row: Row, columns: list[str], finder: FileFinder) -> Example:
    origin = f"{table}, row {row.number}"
    if any(row.cells[len(columns) :]):
        raise InputError(
            origin, "has more cells than the header", "Put quotes around cells that hold a comma"
        )
    cells = dict(zip(columns, row.cells, strict=False))
    if not (path := finder.find(cells.get("file", ""))):
        raise InputError(
            origin, f"there is no file {cells.get('file', '')!r}", f"Give paths from {table.parent}"
        )
    start_s, end_s = (_seconds(cells.get(column, ""), origin) for column in ("start_s", "end_s"))
    if end_s is not None and end_s <= (start_s or 0.0):
        raise InputError(origin, "end_s is not after start_s", "Correct the times")
    label = class_name(cells["label"], origin) if cells.get("label") else None
    return Example(path, label, start_s, end_s, folded(cells.get("subject", "")) or None, origin)


def _seconds(text: str, origin: str) -> float | None:
    try:
        return parse_seconds(text) if text else None
    except ValueError:
        raise InputError(origin, f"{text!r} is not a time", "Write seconds, or mm:ss") from None
