"""Two people's tracks, from tables or from videos."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.readings import Moment
from roomseer_edge.core.spreadsheet import folded
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.reactions.pair import PAIR_COLUMNS, PEOPLE, PairWatcher
from roomseer_trainer.examples import LABELS_FILE, VIDEO_SUFFIXES
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import NETWORKS, Models
from roomseer_trainer.folders import files_below
from roomseer_trainer.tabular.numbers import read_numbers
from roomseer_trainer.tabular.sheet import Sheet, read_sheet

TABLE_SUFFIXES = frozenset({".csv", ".tsv"})
MAX_COLUMNS = 200
_LAYOUT = "Give a header row such as frame,p1_hand_x,p2_hand_x, and then a row for each step"


@dataclass(frozen=True)
class Tracks:
    """Named sequences of two people's poses."""

    columns: list[str]
    sequences: dict[str, Array]
    """By name: (steps, columns), NaN where nothing was measured."""

    def unbroken(self) -> list[Array]:
        """The stretches in which everything was measured."""
        stretches = []
        for poses in self.sequences.values():
            edges = np.flatnonzero(np.diff(np.isfinite(poses).all(axis=1), prepend=False, append=False))
            stretches += [poses[start:end] for start, end in edges.reshape(-1, 2)]
        return stretches

    def arranged(
        self, columns: Sequence[str], origin: Path, needed: str | tuple[str, ...] = PEOPLE
    ) -> "Tracks":
        """With just these columns. One may be lacking only if its person is not `needed`."""
        if lacking := [name for name in columns if name.startswith(needed) and name not in self.columns]:
            raise InputError(origin, f"gives no {lacking[0]}", "Give tracks of the kind that were trained on")
        places = [self.columns.index(name) if name in self.columns else -1 for name in columns]
        sequences = {
            name: np.column_stack([poses, np.full(len(poses), np.nan)])[:, places]
            for name, poses in self.sequences.items()
        }
        return Tracks(list(columns), sequences)


def read_pairs(data: Path, bundle: Bundle) -> Tracks:
    """`data` is a table, a video of two people, or a folder of those."""
    paths = files_below(data) if data.is_dir() else [data]
    videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
    tables = [path for path in paths if is_table(path) and not (videos and path.name.lower() == LABELS_FILE)]
    if not data.exists() or not (videos or tables):
        raise InputError(
            data, "holds no tracks", "Give a CSV file, a video of two people, or a folder of them"
        )
    parts = {path: _paired(read_table(path), path) for path in tables}
    models = Models.of(bundle, ["faces", NETWORKS])
    calls = [(models, path.resolve()) for path in videos]
    for path, poses in zip(videos, extract(_measure_video, calls, "Tracking", each_s=5), strict=True):
        if not np.isfinite(poses).all(axis=1).any():
            raise InputError(path, "never shows two faces at once", "Film two people side by side")
        parts[path] = Tracks(PAIR_COLUMNS, {"1": poses})
    columns = next(iter(parts.values())).columns
    columns = PAIR_COLUMNS if set(columns) == set(PAIR_COLUMNS) else columns
    sequences = {
        f"{path}, {name}": poses
        for path, part in parts.items()
        for name, poses in part.arranged(columns, path).sequences.items()
    }
    return Tracks(columns, sequences)


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES


def read_table(path: Path) -> Tracks:
    sheet = read_sheet(path, _LAYOUT)
    names = {re.sub(r"[ -]", "_", folded(name)): name for name in sheet.columns}
    columns = [name for person in PEOPLE for name in names if name.startswith(f"{person}_")]
    if not 0 < len(columns) <= MAX_COLUMNS:
        remedy = f"Give up to {MAX_COLUMNS}, with names such as p1_hand_x and p2_hand_x"
        raise InputError(path, f"has {len(columns)} columns of tracks", remedy)
    poses = np.column_stack([read_numbers(sheet, names[column]) for column in columns])
    rows: dict[str, list[int]] = defaultdict(list)
    for row, name in enumerate(sheet.column("sequence") if "sequence" in names else ["1"] * len(poses)):
        if not name:
            raise InputError(sheet.origin(row), "names no sequence", "Fill it in on every row")
        rows[folded(name)].append(row)
    if "frame" in names:
        _check_frames(sheet, list(rows.values()))
    return Tracks(columns, {name: poses[own] for name, own in rows.items()})


def watch(path: Path, bundle: Bundle, add_frame: Callable[[Frame], object]) -> Iterator[Moment]:
    """A video's moments, each after its frames, as a device gets them."""
    recording = Recording(path)
    if not recording.has_video:
        raise InputError(path, "is not a video", "Give a file that has pictures")
    senses = Senses(bundle, ["faces", "reactions"], has_video=True, has_sound=False)
    for frame in recording.frames():
        add_frame(frame)
        yield from senses.push(frame)


def _measure_video(models: Models, path: Path) -> Array:
    watcher = PairWatcher()
    poses = [watcher.measure(moment) for moment in watch(path, models.bundle, watcher.add_frame)]
    return np.reshape(poses, (-1, len(PAIR_COLUMNS)))


def _check_frames(sheet: Sheet, sequences: Sequence[Sequence[int]]) -> None:
    frames = read_numbers(sheet, "frame")
    for rows in sequences:
        for before in np.flatnonzero(np.diff(frames[rows]) != 1)[:1]:
            cause = f"frame {frames[rows[before + 1]]:g} follows frame {frames[rows[before]]:g}"
            remedy = (
                "Count up by one within each `sequence`, and leave cells empty where nothing was measured"
            )
            raise InputError(sheet.origin(rows[before + 1]), cause, remedy)


def _paired(tracks: Tracks, path: Path) -> Tracks:
    """If one track is shorter, nothing says whether the two are in step."""
    owners = [np.char.startswith(tracks.columns, person) for person in PEOPLE]
    for person, own in zip(PEOPLE, owners, strict=True):
        if not own.any():
            raise InputError(path, f"has no column for {person}", f"Name that person's columns {person}_...")
    for name, poses in tracks.sequences.items():
        first, second = (1 + np.nonzero(np.isfinite(poses[:, own]))[0].max(initial=-1) for own in owners)
        if first != second:
            cause = f"the tracks are of unequal length: p1 has {first} steps and p2 has {second}"
            raise InputError(f"{path}, sequence {name}", cause, "Cut or resample them to the same steps")
    return tracks
