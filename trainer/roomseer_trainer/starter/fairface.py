"""FairFace's crops, their three parts, and a detector's recall by group on the part that is held out."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.tasks.faces.detector import FaceDetector, face_detector
from roomseer_edge.tasks.faces.finder import smallest_face_px
from roomseer_trainer.progress import with_progress

TRAINING, VALIDATION, HELD_OUT = slice(7500), slice(7500, 8200), slice(8200, None)
_FOLDER = "fairface-40x40"
_GROUPINGS = ("race", "gender", "age")


def read_crops(data: Path) -> Array:
    """(10000, 40, 40, 3) BGR"""
    return np.repeat(np.load(data / _FOLDER / "faces.npz")["images"][..., None], 3, axis=-1)


def recall_table(data: Path, bundles: dict[str, Bundle]) -> str:
    """Markdown, with a column for each bundle."""
    crops = read_crops(data)[HELD_OUT]
    people = read_records(data / _FOLDER / "labels.csv")[HELD_OUT]
    found = np.column_stack([_found(face_detector(bundle), crops) for bundle in bundles.values()])
    rows = [["Group", "Faces", *bundles], ["---"] * (2 + len(bundles)), _recall_row("all", found)]
    for grouping in _GROUPINGS:
        rows += _group_rows(grouping, np.array([person[grouping] for person in people]), found)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _found(detector: FaceDetector, crops: Array) -> list[bool]:
    """As a device's sweep of a frame would find them."""
    shown = with_progress(crops, "Measuring recall")
    return [len(detector.detect(crop, min_face_px=smallest_face_px(crop))) > 0 for crop in shown]


def _group_rows(grouping: str, labels: Array, found: Array) -> Iterator[list[str]]:
    groups = {name: found[labels == name] for name in sorted(set(labels), key=_reading_order)}
    for name, own in groups.items():
        yield _recall_row(f"{grouping}: {name}", own)
    gaps = np.ptp([own.mean(axis=0) for own in groups.values()], axis=0)
    yield [f"**{grouping}: widest gap**", "", *(f"{100 * gap:.1f} points" for gap in gaps)]


def _recall_row(name: str, found: Array) -> list[str]:
    return [name, f"{len(found):,}", *(f"{recall:.1%}" for recall in found.mean(axis=0))]


def _reading_order(name: str) -> str:
    """Age bands by number, so that `3-9` comes before `10-19`."""
    return name.partition("-")[0].zfill(2)
