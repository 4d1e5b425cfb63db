"""A report's sections, for any of the classifiers that `--model` can name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roomseer_edge.arrays import Array, softmax
from roomseer_trainer.learn.active import most_worth_labelling
from roomseer_trainer.learn.auto import Auto
from roomseer_trainer.learn.base import Classifier
from roomseer_trainer.learn.em import EMNaiveBayes, EMTreeAugmentedNaiveBayes
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.validation import held_out_scores
from roomseer_trainer.report import Choice, Curve, Doubt, HeldOut, Network, Report

DOUBTS = 20
CURVE_SHARES = (1 / 27, 1 / 9, 1 / 3, 1)
CURVE_MAX_CELLS = 300_000
"""The curve fits many models, so it draws no more rows of each kind than hold this many values."""


def describe(model: Classifier, samples: Samples, feature_names: Sequence[str]) -> Report:
    """The graph, the curve and any choice, for a model that was fitted to `samples`."""
    edges = [(parent, child) for child, own in enumerate(model.structure_) for parent in own.features]
    class_children = [child for child, own in enumerate(model.structure_) if own.has_class]
    report = Report(network=Network(feature_names, edges, class_children), curve=_curve(model, samples))
    if not isinstance(model, Auto):
        return report
    return replace(
        report, choice=Choice(model.reason_, {str(trial): trial.accuracy for trial in model.trials_})
    )


def cross_validated(learner: Classifier, samples: Samples) -> HeldOut | None:
    """None if the rows or groups are too few to hold any out."""
    folds = samples.folds(learner.seed)
    if not folds:
        return None
    method = f"Cross-validated in {len(folds)} folds"
    method += "." if samples.groups is None else ", each with its own subjects or recordings."
    truths = samples.labels[np.concatenate(folds)].tolist()
    return HeldOut(
        np.unique(samples.labels).tolist(), truths, held_out_scores(learner, samples, folds), method
    )


def doubts(
    model: Classifier, unlabelled: Array, origins: Sequence[str], groups: Array | None = None
) -> list[Doubt]:
    """The rows most worth labelling: one of a group at most, or else one of any that are equal."""
    if not len(unlabelled):
        return []
    log_joint = model.predict_joint_log_proba(unlabelled)
    found = []
    for row in most_worth_labelling(log_joint, DOUBTS, log_joint if groups is None else groups):
        likeliest, runner_up = model.classes_[np.argsort(-log_joint[row])[:2]].tolist()
        found.append(Doubt(origins[row], likeliest, float(softmax(log_joint[row]).max()), runner_up))
    return found


def _curve(model: Classifier, samples: Samples) -> Curve | None:
    """Section 4.6.4's test, at several numbers of labels."""
    folds = samples.folds(model.seed, enough_rows=500)
    if not folds:
        return None
    rng, max_rows = np.random.default_rng(model.seed), CURVE_MAX_CELLS // model.n_features_in_ + 1
    trainings = [samples.without_rows(rows) for rows in folds]
    orders = [rng.permutation(len(training.labels))[:max_rows] for training in trainings]
    most = min(map(len, orders))
    counts = sorted({min(most, max(round(share * most), 2 * len(model.classes_))) for share in CURVE_SHARES})
    learners = {"nb": EMNaiveBayes, "tan": EMTreeAugmentedNaiveBayes}
    hits = np.zeros((len(learners), 2, len(counts)))
    for rows, training, order in zip(folds, trainings, orders, strict=True):
        spare = rng.permutation(training.unlabelled)[:max_rows]
        for step, count in enumerate(counts):
            kept, hidden = np.split(order, [count])
            both = Samples(
                training.features[kept], training.labels[kept], np.vstack([training.features[hidden], spare])
            )
            for own_hits, kind in zip(hits, learners.values(), strict=True):
                own_hits[:, step] += _hits(kind(categorical=model.categorical), both, samples, rows)
    shares = (hits / sum(map(len, folds))).tolist()
    return Curve(
        counts, {name: (alone, helped) for name, (alone, helped) in zip(learners, shares, strict=True)}
    )


def _hits(learner: Classifier, training: Samples, samples: Samples, rows: Array) -> list[int]:
    """How many of the rows are classified right, without the unlabelled ones in training and with them."""
    models = (learner.fitted_to(each) for each in (training.without_unlabelled(), training))
    return [int(np.sum(model.predict(samples.features[rows]) == samples.labels[rows])) for model in models]
