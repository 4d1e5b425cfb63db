"""Train on pictures and videos."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.expressions.features import describe_face
from roomseer_export.fitted import FittedTask
from roomseer_trainer.examples import Example, by_file, read_examples
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import NETWORKS, Models
from roomseer_trainer.learn.classifiers import DEFAULT_CLASSIFIER, make_classifier
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.expressions.fitting import Sample, fit_expressions
from roomseer_trainer.tasks.expressions.sightings import (
    Face,
    FaceFinder,
    Footage,
    count_frames,
    report_unread,
)

TRAINING_FPS = 5.0
MIN_FACES_PER_CLASS = 5


def train(data: Path, options: TrainOptions) -> FittedTask:
    learner = make_classifier(options.model or DEFAULT_CLASSIFIER, seed=options.seed)
    models = Models.of(options.base, ["faces", NETWORKS])
    models.shared(FaceFinder)  # refuses a bundle without the networks
    examples = list(dict.fromkeys(read_examples(data)))
    _check_classes(data, {e: count_frames(e, TRAINING_FPS) for e in examples}, "pictures or frames")

    samples: list[Sample] = []
    faces_in = dict.fromkeys(examples, 0)
    files = by_file(examples)
    found = extract(_views, [(Footage.of(own), models) for own in files], "Reading faces")
    for own, frames in zip(files, found, strict=True):
        for span, time_s, views in frames:
            example = own[span]
            place = str(example.path), None if example.is_picture else time_s
            samples += [Sample(features, example.label, example.group, *place) for features in views]
            faces_in[example] += bool(views)
    report_unread([example for example in examples if not faces_in[example]], len(examples))
    _check_classes(data, faces_in, "readable faces")
    fit = fit_expressions(samples, learner)
    if options.on_report:
        options.on_report(fit.report())
    return fit.task()


def _views(footage: Footage, models: Models) -> list[tuple[int, float, list[Array]]]:
    """Each sighting's span, time and features."""
    finder = models.shared(FaceFinder)
    return [
        (each.span, each.frame.time_s, both_views(finder, each.frame.image, each.face) if each.face else [])
        for each in finder.sightings(footage, TRAINING_FPS)
    ]


def both_views(finder: FaceFinder, image_bgr: Array, face: Face) -> list[Array]:
    """The features of a face and of its mirror image, where they can be read."""
    mirrored = np.ascontiguousarray(image_bgr[:, ::-1])
    x, y, width, height = face.box_xywh
    twin = finder.at(mirrored, np.array([mirrored.shape[1] - x - width, y, width, height]))
    views = (
        describe_face(image, found.landmarks)
        for image, found in ((image_bgr, face), (mirrored, twin))
        if found
    )
    return [features for features in views if features is not None]


def _check_classes(data: Path, counts: Mapping[Example, float], counted: str) -> None:
    labels = sorted({example.label for example in counts if example.label})
    if len(labels) < 2:
        raise InputError(data, f"holds only the class `{labels[0]}`", "Add examples of another")
    for label in labels:
        total = sum(count for example, count in counts.items() if example.label == label)
        if total < MIN_FACES_PER_CLASS:
            cause = f"`{label}` has too few {counted} ({int(total)})"
            raise InputError(
                data, cause, f"Give each class {MIN_FACES_PER_CLASS} or more large, frontal faces"
            )
