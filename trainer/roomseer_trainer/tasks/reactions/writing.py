"""Steps to a file: a table that training can read, or a video."""

import csv
import io
import tempfile
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from roomseer_edge.core.files import write_atomically
from roomseer_edge.core.spreadsheet import as_text
from roomseer_edge.tasks.reactions.predictor import Predictor
from roomseer_trainer.compose.video_file import write_video
from roomseer_trainer.tasks.reactions.drawing import Illustrator
from roomseer_trainer.tasks.reactions.modes import Step


def write_table(path: Path, steps: Iterable[Step], columns: Sequence[str]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["sequence", "frame", *columns])
    for name, own in groupby(steps, lambda step: step.sequence):
        for frame, step in enumerate(own):
            values = ("" if np.isnan(value) else f"{value:.7g}" for value in step.pose)
            writer.writerow([as_text(name), frame, *values])
    write_atomically(path, text.getvalue().encode())


def write_drawings(path: Path, steps: Iterable[Step], predictor: Predictor | None) -> None:
    with tempfile.TemporaryDirectory() as folder:  # so that a failure never costs an earlier file
        draft = Path(folder) / "draft.mp4"
        write_video(draft, map(Illustrator(predictor), steps))
        write_atomically(path, draft.read_bytes())
