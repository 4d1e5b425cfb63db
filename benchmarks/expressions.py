"""Accuracy of `expressions`.

python -m benchmarks.expressions DATA [--bundle FILE] [--only NAME...]

The first four benchmarks score the bundle's own model. The others train a new one, as `roomseer train` does.
"""

import csv
import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.common import bundle_to_measure, command_line, report
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.tasks.expressions.reader import NEUTRAL
from roomseer_edge.tasks.faces.detector import face_detector
from roomseer_export.bundle import rebuild_bundle
from roomseer_trainer.examples import Example
from roomseer_trainer.starter.expressions import SMILE, grid_clips, london_portraits
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.expressions import evaluate, train

Figures = dict[str, Any]
GENKI_FOLDS = 5
SMALL_FACE_PX = 30


def london(bundle: Bundle, data: Path) -> None:
    report_folds("London, held-out sitters", score(bundle, london_portraits(data, held_out=True)))


def grid(bundle: Bundle, data: Path) -> None:
    others = [Example(path, NEUTRAL) for path in sorted((data / "grid-talking" / "other").glob("*.mp4"))]
    report_folds(
        "GRID talking is neutral, held-out clips of s1", score(bundle, grid_clips(data, held_out=True))
    )
    report_folds("GRID talking is neutral, other talkers", score(bundle, others))


def genki(bundle: Bundle, data: Path) -> None:
    report_folds("GENKI-4K", score(bundle, genki_examples(data)))


def genki_small(bundle: Bundle, data: Path) -> None:
    detector, examples = face_detector(bundle), []
    with tempfile.TemporaryDirectory() as folder:
        for example in genki_examples(data):
            image = read_picture(example.path)
            if len(faces := detector.detect(image)):
                scale = SMALL_FACE_PX / faces.boxes_xywh[0, 2]
                examples.append(replace(example, path=Path(folder) / example.path.name))
                small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                cv2.imwrite(str(examples[-1].path), small)
        report_folds(f"GENKI-4K, with faces shrunk to {SMALL_FACE_PX} pixels", score(bundle, examples))


def genki_trained(bundle: Bundle, data: Path) -> None:
    examples = genki_examples(data)
    fold_of = {example: number % GENKI_FOLDS for number, example in enumerate(examples)}
    report_folds(
        f"GENKI-4K, trained on it, {GENKI_FOLDS} folds", *cross_validate(bundle, examples, fold_of.get)
    )


def ferplus(bundle: Bundle, data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        training, validation = (
            unpack_faces(data / "ferplus-48x48" / f"{split}.npz", Path(folder))
            for split in ("train", "valid")
        )
        report_folds("FER+ validation, 8 classes", score(retrained(bundle, training), validation))


def javanese(bundle: Bundle, data: Path) -> None:
    folder = data / "javanese-emotion-video"
    rows = {folder / "clips" / row["clip"]: row for row in read_records(folder / "labels.csv")}
    examples = [Example(path, row["expression"], subject=row["subject"]) for path, row in rows.items()]
    by_clip, by_actor, by_sentence = [], [], []
    for actor in sorted({example.group for example in examples}):
        stranger = retrained(bundle, (example for example in examples if example.group != actor))
        own = [replace(e, subject=rows[e.path]["sentence"]) for e in examples if e.group == actor]
        by_clip.append(score(stranger, own))
        by_actor.append(score(stranger, own, joined=True))
        by_sentence += cross_validate(bundle, own, lambda e: e.group)
    report_folds("Javanese, 6 classes, one actor left out, a new track for each clip", *by_clip)
    report_folds("Javanese, 6 classes, one actor left out, one track for all their clips", *by_actor)
    report_folds("Javanese, 6 classes, per actor, one sentence left out", *by_sentence)


BENCHMARKS = {
    run.__name__: run for run in (london, grid, genki, genki_small, genki_trained, ferplus, javanese)
}


def genki_examples(data: Path) -> list[Example]:
    folder = data / "genki-4k-smile"
    labels = {"0": NEUTRAL, "1": SMILE}
    return [
        Example(folder / "images" / row["image"], labels[row["smile"]])
        for row in read_records(folder / "labels.csv")
    ]


def unpack_faces(archive: Path, folder: Path) -> list[Example]:
    arrays = np.load(archive)
    examples = []
    for image, label in zip(arrays["images"], arrays["class_names"][arrays["labels"]], strict=True):
        examples.append(Example(folder / f"{archive.stem}-{len(examples)}.png", str(label)))
        cv2.imwrite(str(examples[-1].path), image)
    return examples


@contextmanager
def as_folder(examples: Iterable[Example]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        with (Path(folder) / "labels.csv").open("w", newline="") as file:
            rows = [(example.path.resolve(), example.label, example.subject) for example in examples]
            csv.writer(file).writerows([("file", "label", "subject"), *rows])
        yield Path(folder)


def score(bundle: Bundle, examples: Iterable[Example], joined: bool = False) -> Figures:
    with as_folder(examples) as folder:
        return evaluate(bundle, folder, joined=joined)


def retrained(bundle: Bundle, examples: Iterable[Example]) -> Bundle:
    with as_folder(examples) as folder:
        return rebuild_bundle("benchmark", bundle, [train(folder, TrainOptions(bundle))], replace=True)


def cross_validate(
    bundle: Bundle, examples: list[Example], fold_of: Callable[[Example], Any]
) -> Iterator[Figures]:
    for fold in sorted(set(map(fold_of, examples))):
        model = retrained(bundle, (example for example in examples if fold_of(example) != fold))
        yield score(model, (example for example in examples if fold_of(example) == fold))


def report_folds(name: str, *folds: Figures) -> None:
    read, unread = (sum(figures[count] for figures in folds) for count in ("read", "unread"))
    right = sum(figures["accuracy"] * figures["read"] for figures in folds)
    total = read + unread
    report(name, f"{right / read:.1%} of {read} faces read; {right / total:.1%} of all {total}")


def main() -> None:
    arguments = command_line(__doc__, data=True, bundle=True, parts=BENCHMARKS).parse_args()
    bundle = bundle_to_measure(arguments.bundle)
    logging.disable(logging.WARNING)  # the report counts the unread faces
    for name in arguments.only:
        BENCHMARKS[name](bundle, arguments.data)


if __name__ == "__main__":
    main()
