"""From the features of labelled faces to a fitted task."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict

from roomseer_edge.arrays import Array
from roomseer_edge.expressions.features import UNIT_COUNT
from roomseer_edge.expressions.reader import NEUTRAL
from roomseer_export.fitted import FittedTask
from roomseer_export.tasks.expressions import Part, assemble
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.discriminants import Discriminants, Folds, cross_fitted_scores, grouped_folds

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "tan"


@dataclass(frozen=True)
class Sample:
    features: Array
    label: str
    group: str


@dataclass(frozen=True)
class FitSettings:
    classifier: Classifier
    seed: int
    shrinkage: float = 0.3
    """Of the discriminants. More suits training faces that are unlike those the device will see."""


def fit_task(samples: Sequence[Sample], settings: FitSettings, card: str | None = None) -> FittedTask:
    """A task of one part. Its card describes the fit, unless one is given."""
    part = _fit_part(samples, settings)
    at_rest = [s.features for s in samples if s.label == NEUTRAL and not np.isnan(s.features).any()]
    return assemble([replace(part, card=card or part.card)], np.mean(at_rest, axis=0) if at_rest else None)


def _fit_part(samples: Sequence[Sample], settings: FitSettings) -> Part:
    units, others = np.split(np.stack([sample.features for sample in samples]), [UNIT_COUNT], axis=1)
    labels = np.array([sample.label for sample in samples])
    folds = grouped_folds(labels, np.array([sample.group for sample in samples]), settings.seed)
    discriminants = Discriminants.fit(others, labels, settings.shrinkage)
    if folds:
        inputs = np.hstack([units, cross_fitted_scores(others, labels, settings.shrinkage, folds)])
        columns, finding = _choose_columns(settings.classifier, inputs, labels, folds)
        logger.info(finding)
    else:
        inputs = np.hstack([units, discriminants(others)])
        columns = np.arange(UNIT_COUNT, inputs.shape[1])
        finding = "The subjects or files were too few to hold any out, so the accuracy is unknown."
        logger.warning(finding)
    network = clone(settings.classifier).fit(inputs[:, columns], labels)
    card = f"{type(network).__name__}, trained on {_tally(labels.tolist())}. {finding}"
    weights, biases = discriminants.weights, discriminants.biases
    return Part(network.classes_.tolist(), weights, biases, columns, network.to_tables(), card)


def _choose_columns(classifier: Classifier, inputs: Array, labels: Array, folds: Folds) -> tuple[Array, str]:
    """The columns that cross-validate best, and a sentence that says how each choice fared."""
    every = np.arange(inputs.shape[1])
    choices = {"both": every, "the discriminants": every[UNIT_COUNT:], "the motion units": every[:UNIT_COUNT]}
    accuracy = {
        name: np.mean(cross_val_predict(classifier, inputs[:, columns], labels, cv=folds) == labels)
        for name, columns in choices.items()
    }
    best = max(accuracy, key=accuracy.__getitem__)
    figures = ", ".join(f"{accuracy[name]:.1%} with {name}" for name in reversed(choices))
    return choices[best], f"Accuracy on held-out subjects or files: {figures}. The model uses {best}."


def _tally(labels: Iterable[str]) -> str:
    counts = ", ".join(f"{count:,} `{label}`" for label, count in sorted(Counter(labels).items()))
    return f"{counts} faces, mirror images included"
