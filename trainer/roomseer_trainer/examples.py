"""Training data: a folder per class, a folder with labels.csv, or recordings with Audacity label files."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text
from roomseer_edge.core.names import class_name
from roomseer_edge.core.spreadsheet import folded, split_rows
from roomseer_edge.sources.pictures import PICTURE_SUFFIXES
from roomseer_trainer.folders import FileFinder, entries, files_below, subfolders
from roomseer_trainer.label_table import read_label_table
from roomseer_trainer.times import Interval, Time, check_unambiguous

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
            raise InputError(self.origin, cause, "Correct start_s and end_s")
        return start_s, min(end_s, duration_s)


def read_examples(folder: Path) -> list[Example]:
    """By file and time, so that nothing depends on how a table's rows were sorted."""
    if not folder.is_dir():
        raise InputError(folder, "is not a folder", _LAYOUTS)
    tables = [path for path in folder.iterdir() if path.name.lower() == LABELS_FILE]
    examples = _from_table(tables[0]) if tables else _from_label_tracks(folder) or _from_folders(folder)
    if not any(example.label for example in examples):
        raise InputError(folder, "holds no labelled examples", _LAYOUTS)
    return sorted(
        examples,
        key=lambda each: (each.path, each.start_s or 0, each.end_s or math.inf, each.label or "", each.group),
    )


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
        examples += _from_track(path, {f"{track}, row {row.number}": row.cells for row in rows})
    return examples


def _from_track(path: Path, rows: Mapping[str, list[str]]) -> list[Example]:
    """`rows` are cells by origin."""
    examples, intervals = [], []
    for origin, cells in rows.items():
        start, end = (Time.read(cell, origin) for cell in cells[:2]) if len(cells) > 2 else (None, None)
        if not start or not end or end.seconds < start.seconds or not cells[2]:
            raise InputError(
                origin, "is not a start, an end and a name, with tabs between", "Export the labels again"
            )
        end_s = max(end.seconds, start.seconds + _POINT_LABEL_S)
        examples.append(Example(path, class_name(cells[2], origin), start.seconds, end_s, row=origin))
        intervals.append((start, end))
    check_unambiguous(intervals)
    return examples or [Example(path, None)]


def _from_table(path: Path) -> list[Example]:
    records = read_label_table(path)
    intervals = {origin: _interval(origin, cells) for origin, cells in records.items()}
    check_unambiguous(list(intervals.values()))
    finder = FileFinder(path.parent)
    return [_from_row(path, origin, cells, intervals[origin], finder) for origin, cells in records.items()]


def _interval(origin: str, cells: Mapping[str, str]) -> Interval:
    return Time.read(cells.get("start_s", ""), origin), Time.read(cells.get("end_s", ""), origin)


def _from_row(
    table: Path, origin: str, cells: Mapping[str, str], interval: Interval, finder: FileFinder
) -> Example:
    if not (path := finder.find(cells.get("file", ""))):
        raise InputError(
            origin, f"there is no file {cells.get('file', '')!r}", f"Give paths from {table.parent}"
        )
    start_s, end_s = (time.seconds if time else None for time in interval)
    if end_s is not None and end_s <= (start_s or 0.0):
        raise InputError(origin, "end_s is not after start_s", "Correct the times")
    label = class_name(cells["label"], origin) if cells.get("label") else None
    return Example(path, label, start_s, end_s, folded(cells.get("subject", "")) or None, origin)
