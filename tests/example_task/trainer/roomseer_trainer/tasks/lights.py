"""Train and evaluate `lights` on labelled pictures."""

from pathlib import Path
from typing import Any

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.sources.pictures import read_picture
from roomseer_edge.tasks.lights.reader import FEATURES, BrightnessReader
from roomseer_export.fitted import FittedTask
from roomseer_trainer.examples import read_examples
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.tasks import TrainOptions


def train(data: Path, options: TrainOptions) -> FittedTask:
    model = make_classifier(options.chosen_model(["gaussian-nb"])).fit(*_measured(options.base, data))
    entry = TaskEntry(labels=model.classes_.tolist(), features=FEATURES)
    return FittedTask("lights", entry, model.to_tables(), card="Naive Bayes over a picture's brightness.")


def evaluate(bundle: Bundle, data: Path) -> dict[str, Any]:
    features, labels = _measured(bundle, data)
    answers = bundle.graph("lights/classifier")(features=features)[0].argmax(axis=1)
    return {"accuracy": float(np.mean(np.take(bundle.task("lights").labels, answers) == labels))}


def _measured(bundle: Bundle, data: Path) -> tuple[Array, Array]:
    reader, examples = BrightnessReader(bundle), read_examples(data)
    features = [reader.measure(read_picture(example.path)) for example in examples]
    return np.array(features), np.array([example.label for example in examples])
