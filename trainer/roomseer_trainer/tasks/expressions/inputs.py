"""What the classifier reads: the motion units, discriminants of the other features, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.expressions.features import FEATURE_COUNT, OUTLINE, UNIT_COUNT
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.bayes_net import TreeAugmentedNaiveBayes
from roomseer_trainer.learn.discriminants import Discriminants, Folds, cross_fitted_scores
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.validation import SURE_LEAD, held_out_hits, lead

MAX_CONCEDED_ACCURACY = 0.05
"""What a view that guards identity may give up, to lean less on the motion units."""


@dataclass(frozen=True)
class View:
    """A choice of features for the discriminants, with the shrinkage of their weights."""

    name: str
    features: Array
    shrinkage: float
    guards_identity: bool = False
    """Centre each subject, and add the motion units, which also tell people apart, only for a clear gain."""

    def fit(self, faces: Samples) -> Discriminants:
        """With weights for every feature but the units, as the graph expects."""
        fitted = Discriminants.fit(faces.features[:, self.features], faces.labels, self.shrinkage)
        weights = np.zeros((FEATURE_COUNT, len(fitted.biases)), np.float32)
        weights[self.features] = fitted.weights
        return replace(fitted, weights=weights[UNIT_COUNT:])


WHOLE_FACE = View("shape and appearance", np.arange(UNIT_COUNT, FEATURE_COUNT), 0.3)
# Skin and depth say much about who a face is. Among few people, that drowns what they say of its expression.
VIEWS = (WHOLE_FACE, View("the outline", OUTLINE, 0.7, guards_identity=True))


@dataclass(frozen=True)
class Inputs:
    """The inputs that were chosen for the classifier, and the training faces in terms of them."""

    view: View
    discriminants: Discriminants
    columns: Array
    """Those of [motion units, discriminants] that the classifier reads."""
    samples: Samples
    """The faces, in those columns."""
    finding: str

    @property
    def for_training(self) -> Samples:
        """Centring uses the labels, so the report's accuracy comes from `samples` instead."""
        return _centred(self.samples) if self.view.guards_identity else self.samples


def choose_inputs(learner: Classifier, faces: Samples, views: Sequence[View], folds: Folds) -> Inputs:
    """The view and the columns that do best on held-out groups."""
    scores = [
        cross_fitted_scores(faces.features[:, v.features], faces.labels, v.shrinkage, folds) for v in views
    ]
    best = int(np.argmax([_argmax_accuracy(own, faces.labels) for own in scores]))
    view, discriminants = views[best], views[best].fit(faces)
    samples = _with_scores(faces, scores[best], discriminants)
    columns, finding = _choose_columns(learner, samples, view, [test for _, test in folds])
    finding = f"The discriminants read {view.name}. {finding}"
    return Inputs(view, discriminants, columns, samples.with_columns(columns), finding)


def unvalidated_inputs(faces: Samples, view: View) -> Inputs:
    discriminants = view.fit(faces)
    samples = _with_scores(faces, discriminants(faces.features[:, UNIT_COUNT:]), discriminants)
    columns = np.arange(UNIT_COUNT, samples.features.shape[1])
    finding = "The subjects or files were too few to hold any out, so the accuracy is unknown."
    return Inputs(view, discriminants, columns, samples.with_columns(columns), finding)


def _choose_columns(
    learner: Classifier, samples: Samples, view: View, folds: list[Array]
) -> tuple[Array, str]:
    """The columns, and how each choice fared. TAN stands in for the slower learners."""
    probe = TreeAugmentedNaiveBayes() if learner.uses_unlabelled else learner
    every, plain = np.arange(samples.features.shape[1]), "the discriminants"
    choices = {"both": every, plain: every[UNIT_COUNT:], "the motion units": every[:UNIT_COUNT]}
    if _argmax_accuracy(samples.features[:, UNIT_COUNT:], samples.labels) < 1 / len(set(samples.labels)):
        # Holding faces out tips the scores against their labels, which a classifier would learn to read.
        return choices["the motion units"], "They do worse than guessing, so the model uses the motion units."
    hits = {name: held_out_hits(probe, samples.with_columns(own), folds) for name, own in choices.items()}
    best = max(hits, key=lambda name: hits[name].mean())
    is_sure = lead(hits[best], hits[plain], samples.groups_of(np.concatenate(folds))) > SURE_LEAD
    choice = best
    if view.guards_identity and not is_sure:
        # Among a few subjects no lead is ever sure, so a large one counts all the same.
        enough = hits[best].mean() - MAX_CONCEDED_ACCURACY
        safest = next(name for name in (plain, "both", best) if hits[name].mean() >= enough)
        if safest != best:
            best, choice = safest, f"{safest}, since the gap is small and chance could explain it"
    figures = ", ".join(f"{hits[name].mean():.1%} with {name}" for name in reversed(choices))
    finding = f"On held-out subjects or files, {probe.name} scored {figures}. The model uses {choice}."
    return choices[best], finding


def _centred(samples: Samples) -> Samples:
    """Takes off how each subject differs from the class means, as a track's running baseline will."""
    values = np.ma.masked_invalid(samples.features)
    residuals, groups = values.copy(), samples.groups_of(np.arange(len(values)))
    for label in np.unique(samples.labels):
        residuals[samples.labels == label] -= values[samples.labels == label].mean(axis=0)
    for group in np.unique(groups):
        # With one class only, a face cannot be told from its expression.
        if len(np.unique(samples.labels[groups == group])) > 1:
            values[groups == group] -= residuals[groups == group].mean(axis=0)
    return replace(samples, features=values.filled(np.nan))


def _with_scores(faces: Samples, scores: Array, discriminants: Discriminants) -> Samples:
    units, others = np.split(faces.unlabelled, [UNIT_COUNT], axis=1)
    features = np.hstack([faces.features[:, :UNIT_COUNT], scores])
    return replace(faces, features=features, unlabelled=np.hstack([units, discriminants(others)]))


def _argmax_accuracy(scores: Array, labels: Array) -> float:
    answers = scores.argmax(axis=1) if scores.shape[1] > 1 else scores.ravel() > 0
    return float(np.mean(answers == np.unique(labels, return_inverse=True)[1]))
