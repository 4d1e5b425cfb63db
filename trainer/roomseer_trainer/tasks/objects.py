"""Train and evaluate `objects` on close-ups: pictures, or videos in which the object turns."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.faces.detector import FaceDetector, face_detector
from roomseer_edge.tasks.objects.enrolment import close_up, view_of, without_faces
from roomseer_edge.tasks.objects.pictures import Picture, read_pictures, sparse
from roomseer_edge.tasks.objects.recogniser import GRAPH, Recogniser
from roomseer_edge.tasks.objects.views import MAX_VIEWS, Views, trained_objects
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.objects import assemble, check_count, match_graph
from roomseer_trainer.examples import Example, read_examples
from roomseer_trainer.progress import with_progress
from roomseer_trainer.report import HeldOut, Report
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.figures import classification_figures

MIN_VIEWS = 3
UNKNOWN = "(unknown)"

Shot = tuple[Views, Array]
"""One view, and the close-up that it came from."""


def train(data: Path, options: TrainOptions) -> FittedTask:
    options.chosen_model(["histograms"])
    examples = _by_object(data)
    check_count(len(examples), data)
    faces = face_detector(options.base)
    shots = {name: _shots(name, own, faces) for name, own in with_progress(examples.items(), "Reading views")}
    card = (
        f"Histograms of colour, gradient magnitude and Laplacian, for {sum(map(len, shots.values()))} views "
        f"of {len(shots)} object(s). They hold no picture, and no face was found in any view."
    )
    objects = {name: Views.join(view for view, _ in own) for name, own in shots.items()}
    if options.on_report:
        options.on_report(_report(objects, shots, card))
    return assemble(objects, card)


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    """A rejected picture counts as wrong. Classes that the bundle lacks only count in `unknown_accepted`."""
    recogniser = Recogniser(bundle.graph(GRAPH), trained_objects(bundle))
    answers = [
        (name, _answer(recogniser, close_up(picture.image_bgr)))
        for name, examples in _by_object(data).items()
        for example in examples
        for picture in _pictures(example)
    ]
    known = [(name, answer) for name, answer in answers if name in recogniser.names]
    accepted = [answer != UNKNOWN for name, answer in answers if name not in recogniser.names]
    if not known:
        raise InputError(data, "shows none of the bundle's objects", f"Add {', '.join(recogniser.names)}")
    return {
        **classification_figures([name for name, _ in known], [answer for _, answer in known]),
        "rejected": float(np.mean([answer == UNKNOWN for _, answer in known])),
        "unknown_examples": len(accepted),
        "unknown_accepted": float(np.mean(accepted)) if accepted else None,
    }


def _by_object(data: Path) -> dict[str, list[Example]]:
    examples = read_examples(data)
    names = sorted({example.label for example in examples if example.label})
    return {name: [example for example in examples if example.label == name] for name in names}


def _pictures(example: Example) -> list[Picture]:
    return read_pictures(example.path, example.start_s or 0.0, example.end_s or math.inf)


def _shots(name: str, examples: Sequence[Example], faces: FaceDetector) -> list[Shot]:
    pictures = without_faces(sparse(picture for example in examples for picture in _pictures(example)), faces)
    if len(pictures) < MIN_VIEWS:
        remedy = f"Give {MIN_VIEWS} to {MAX_VIEWS} pictures from different sides, or a video"
        raise InputError(name, f"{len(pictures)} view(s) are too few", remedy)
    return [(view_of(picture), close_up(picture.image_bgr)) for picture in pictures]


def _answer(recogniser: Recogniser, close_up_bgr: Array) -> str:
    seen = recogniser.identify(close_up_bgr)
    return seen.name if seen else UNKNOWN


def _report(objects: Mapping[str, Views], shots: Mapping[str, list[Shot]], card: str) -> Report:
    graph = match_graph(next(iter(objects.values()))).loaded()
    truths, answers = [], []
    for half in (0, 1):
        others = {name: Views.join(view for view, _ in own[1 - half :: 2]) for name, own in shots.items()}
        recogniser = Recogniser(graph, others)
        for name, own in shots.items():
            truths += [name] * len(own[half::2])
            answers += [_answer(recogniser, picture) for _, picture in own[half::2]]
    classes = [*objects, UNKNOWN]
    scores = np.log((np.array(answers)[:, None] == np.array(classes)) + 1e-6)
    method = "Every second view is judged by the others. Frames of one video are alike, and flatter this."
    return Report(notes=[card], held_out=HeldOut(classes, truths, scores, method, abstention=UNKNOWN))
