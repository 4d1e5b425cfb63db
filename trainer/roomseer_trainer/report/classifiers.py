"""A report's sections, for any of the classifiers that `--model` can name."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roomseer_edge.core.arrays import Array, softmax
from roomseer_trainer.learn.active import most_worth_labelling
from roomseer_trainer.learn.auto import Auto
from roomseer_trainer.learn.base import Classifier, Learner, NetworkClassifier
from roomseer_trainer.learn.em import EMNaiveBayes, EMTreeAugmentedNaiveBayes
from roomseer_trainer.learn.findings import Findings
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.learn.validation import held_out_scores
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.report import Doubt, HeldOut, LearningCurve, ModelChoice, NetworkDiagram, Report

DOUBTS = 20
CURVE_LEARNERS = {"nb": EMNaiveBayes, "tan": EMTreeAugmentedNaiveBayes}
CURVE_HELD_OUT_ROWS = 500
CURVE_SHARES = (1 / 27, 1 / 9, 1 / 3, 1)
CURVE_MAX_CELLS = 300_000
"""The curve fits many models, so it draws no more rows of each kind than hold this many values."""


def describe(model: Classifier, samples: Samples, feature_names: Sequence[str]) -> Report:
    """For a model that was fitted to `samples`: its findings, or a network's graph, curve and choice."""
    if not isinstance(model, NetworkClassifier):
        return Report(findings=findings_of(model, samples, feature_names))
    edges = [(parent, child) for child, own in enumerate(model.structure_) for parent in own.features]
    class_children = [child for child, own in enumerate(model.structure_) if own.has_class]
    report = Report(
        network=NetworkDiagram(feature_names, edges, class_children), curve=_curve(model, samples)
    )
    if not isinstance(model, Auto):
        return report
    accuracies = {str(candidate): candidate.accuracy for candidate in model.candidates_}
    return replace(report, choice=ModelChoice(model.reason_, accuracies))


def findings_of(model: Learner, samples: Samples, feature_names: Sequence[str]) -> Findings:
    findings = model.findings(samples, feature_names)
    return replace(findings, notes=[*model.caveats, *findings.notes])


def folds_method(samples: Samples, folds: Sequence[Array]) -> str:
    ending = "." if samples.groups is None else ", each with its own subjects or recordings."
    return f"Cross-validated in {len(folds)} folds{ending}"


def cross_validated(learner: Classifier, samples: Samples) -> HeldOut | None:
    """None if the rows or groups are too few to hold any out."""
    folds = samples.folds(learner.seed)
    if not folds:
        return None
    rows, classes = np.concatenate(folds), np.unique(samples.labels).tolist()
    scores = held_out_scores(learner, samples, folds, "Cross-validating")
    return HeldOut(
        classes, samples.labels[rows].tolist(), scores, folds_method(samples, folds), samples.groups_of(rows)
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


def _curve(model: Classifier, samples: Samples) -> LearningCurve | None:
    """Accuracy with and without unlabelled rows, at several numbers of labels (section 4.6.4)."""
    folds = samples.folds(model.seed, enough_rows=CURVE_HELD_OUT_ROWS)
    if not folds:
        return None
    max_rows = CURVE_MAX_CELLS // model.n_features_in_ + 1
    most = min(max_rows, len(samples.labels) - max(map(len, folds)))
    counts = sorted({min(most, max(round(share * most), 2 * len(model.classes_))) for share in CURVE_SHARES})
    learners = [kind(categorical=model.categorical) for kind in CURVE_LEARNERS.values()]
    calls = [(learners, samples, rows, count, max_rows, model.seed) for rows in folds for count in counts]
    by_fold = np.reshape(
        in_parallel(_curve_hits, calls, "Drawing the curve"), (len(folds), len(counts), -1, 2)
    )
    hits = by_fold.sum(axis=0).transpose(1, 2, 0)
    return LearningCurve(
        counts, dict(zip(CURVE_LEARNERS, (hits / sum(map(len, folds))).tolist(), strict=True))
    )


def _curve_hits(
    learners: Sequence[Classifier], samples: Samples, rows: Array, count: int, max_rows: int, seed: int
) -> list[list[int]]:
    """How many of `rows` each learner gets right from `count` labels, without and with the unlabelled."""
    both = _with_few_labels(samples.without_rows(rows), count, max_rows, seed)
    return [
        [
            int(np.sum(learner.fitted_to(training).predict(samples.features[rows]) == samples.labels[rows]))
            for training in (both.without_unlabelled(), both)
        ]
        for learner in learners
    ]


def _with_few_labels(samples: Samples, count: int, max_rows: int, seed: int) -> Samples:
    """Under one seed, a larger count keeps the labels of a smaller one."""
    rng = np.random.default_rng(seed)
    kept, hidden = np.split(rng.permutation(len(samples.labels))[:max_rows], [count])
    unlabelled = np.vstack([samples.features[hidden], rng.permutation(samples.unlabelled)[:max_rows]])
    return Samples(samples.features[kept], samples.labels[kept], unlabelled)
