"""Accuracy of `expressions`: python -m benchmarks.expressions DATA [--bundle FILE] [--only NAME...]

The first three benchmarks score the bundle's own model. The others train a new one, as `roomseer train` does.
"""

import argparse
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

from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.spreadsheet import read_records
from roomseer_export.bundle import build_bundle, rebuild_bundle
from roomseer_export.fitted import FittedTask
from roomseer_export.networks import face_networks
from roomseer_trainer.examples import Example
from roomseer_trainer.starter.expressions import NEUTRAL, SMILE, grid_clips, london_portraits
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.expressions import evaluate, train

Figures = dict[str, Any]
GENKI_FOLDS = 5


def london(bundle: Bundle, data: Path) -> None:
    report("London, held-out sitters", score(bundle, london_portraits(data, held_out=True)))


def grid(bundle: Bundle, data: Path) -> None:
    others = [Example(path, NEUTRAL) for path in sorted((data / "grid-talking" / "other").glob("*.mp4"))]
    report("GRID talking is neutral, held-out clips of s1", score(bundle, grid_clips(data, held_out=True)))
    report("GRID talking is neutral, other talkers", score(bundle, others))


def genki(bundle: Bundle, data: Path) -> None:
    report("GENKI-4K", score(bundle, genki_examples(data)))


def genki_trained(bundle: Bundle, data: Path) -> None:
    examples = genki_examples(data)
    fold_of = {example: number % GENKI_FOLDS for number, example in enumerate(examples)}
    report(f"GENKI-4K, trained on it, {GENKI_FOLDS} folds", *cross_validate(bundle, examples, fold_of.get))


def ferplus(bundle: Bundle, data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        training, validation = (
            unpack_faces(data / "ferplus-48x48" / f"{split}.npz", Path(folder))
            for split in ("train", "valid")
        )
        report("FER+ validation, 8 classes", score(retrained(bundle, training), validation))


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
    report("Javanese, 6 classes, one actor left out, a new track for each clip", *by_clip)
    report("Javanese, 6 classes, one actor left out, one track for all their clips", *by_actor)
    report("Javanese, 6 classes, per actor, one sentence left out", *by_sentence)


BENCHMARKS = {run.__name__: run for run in (london, grid, genki, genki_trained, ferplus, javanese)}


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


def report(name: str, *folds: Figures) -> None:
    read, unread = (sum(figures[count] for figures in folds) for count in ("read", "unread"))
    right = sum(figures["accuracy"] * figures["read"] for figures in folds)
    total = read + unread
    print(f"{name}: {right / read:.1%} of {read} faces read; {right / total:.1%} of all {total}", flush=True)


def starter_with_networks() -> Bundle:
    starter = Bundle.read(STARTER_PATH)
    tasks = [FittedTask.from_bundle(starter, name) for name in starter.manifest.tasks]
    return build_bundle(starter.version, tasks, face_networks())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--bundle", type=Path, help="default: the starter, with the face networks")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    logging.disable(logging.WARNING)  # the report counts the unread faces
    bundle = Bundle.read(arguments.bundle) if arguments.bundle else starter_with_networks()
    for name in arguments.only:
        BENCHMARKS[name](bundle, arguments.data)


if __name__ == "__main__":
    main()
