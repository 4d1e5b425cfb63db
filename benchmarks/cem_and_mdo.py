"""CEM and MDO on the papers' tables.

python -m benchmarks.cem_and_mdo DATA [--only NAME...] [--splits N]

Each figure is a mean and standard deviation over seeded splits. Settings are chosen within the training rows.
"""

import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVR, LinearSVC

from benchmarks.common import command_line, report
from benchmarks.tables import CBCL_RUN, pixels
from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.cem.experts import fit_experts
from roomseer_trainer.learn.cem.learners import CemClassifier, CemRegressor
from roomseer_trainer.learn.dense import standard_encoding
from roomseer_trainer.learn.mdo import MarginDistributionOptimisation
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.tabular.fitting import Table

ABALONE_TRAINING_ROWS = 3133
RINGS = np.arange(1, 30)
SVM_PENALTIES = [0.001, 0.01, 0.1, 1, 10]
MAX_CELLS_FOR_CEM = 50_000
"""On larger tables, its search for settings would take most of the benchmark's time."""
CBCL_TRAINING_SHARE = 0.3
"""About the 2,000 patches of the book's experiment."""

Scores = Iterator[tuple[str, float]]


def split(samples: Samples, training_share: float, seed: int) -> tuple[Samples, Array, Array]:
    groups = samples.groups_of(np.arange(len(samples.labels)))
    shuffled = np.random.default_rng(seed).permutation(np.unique(groups))
    rows = np.flatnonzero(np.isin(groups, shuffled[round(training_share * len(shuffled)) :]))
    return samples.without_rows(rows), samples.features[rows], samples.labels[rows]


def abalone(table: Table, seed: int) -> Scores:
    """The share of exactly right ring counts: by the likeliest count, and by the rounded mean."""
    training, features, rings = split(table.samples, ABALONE_TRAINING_ROWS / len(table.samples.labels), seed)
    for name, plain_em in (("em", True), ("cem", False)):
        learner = CemRegressor(
            categorical=table.schema.categorical, components=2, penalty=1, plain_em=plain_em
        )
        model = learner.fitted_to(training)
        inputs, counts = model.encoding_(features), (RINGS - model.answer_mean_) / model.answer_scale_
        densities = [model.head_.log_density(inputs, np.full((len(inputs), 1), count)) for count in counts]
        yield f"{name}, likeliest", np.mean(RINGS[np.argmax(densities, axis=0)] == rings)
        yield f"{name}, mean", np.mean(np.rint(model.predict(features)) == rings)
    encode = standard_encoding(training.features, table.schema.categorical)
    inputs, tuning_rows = encode(training.features), slice(None, None, 4)
    search = GridSearchCV(SVR(), {"C": [1, 10, 100]}, cv=3, scoring="neg_mean_absolute_error", refit=False)
    svm = SVR(**search.fit(inputs[tuning_rows], training.labels[tuning_rows]).best_params_)
    yield "rbf svm", np.mean(np.rint(svm.fit(inputs, training.labels).predict(encode(features))) == rings)


def classes(samples: Samples, categorical: list[int], training_share: float, seed: int) -> Scores:
    """The SVM is tuned on the same folds as MDO."""
    training, features, labels = split(samples, training_share, seed)
    learners = {
        "mdo": MarginDistributionOptimisation(categorical=categorical, seed=seed),
        "cem": CemClassifier(categorical=categorical, seed=seed),
        "em": CemClassifier(categorical=categorical, seed=seed, plain_em=True),
    }
    if training.features.size > MAX_CELLS_FOR_CEM:
        del learners["cem"]
    accuracies = {name: each.fitted_to(training).score(features, labels) for name, each in learners.items()}
    everything, encode = np.arange(len(training.labels)), standard_encoding(training.features, categorical)
    folds = [(np.delete(everything, rows), rows) for rows in training.folds(seed, enough_rows=2000)]
    svm = GridSearchCV(LinearSVC(dual=False), {"C": SVM_PENALTIES}, cv=folds)
    accuracies["linear svm"] = svm.fit(encode(training.features), training.labels).score(
        encode(features), labels
    )
    yield from accuracies.items()
    yield "mdo less svm", accuracies["mdo"] - accuracies["linear svm"]


def cbcl(data: Path) -> Samples:
    """The official training patches. Runs of neighbours stay on one side of a split."""
    archive = np.load(data / "cbcl-19x19" / "train.npz")
    labels = archive["labels"]
    return Samples.labelled_only(pixels(archive["images"]), labels, np.arange(len(labels)) // CBCL_RUN)


def experts_seconds() -> str:
    """Simulated: four linear regimes, from 40 inputs to 30 outputs."""
    rng = np.random.default_rng(0)
    inputs, slopes = rng.normal(size=(5000, 40)), rng.normal(size=(4, 40, 30))
    targets = np.einsum("nd,ndo->no", inputs, slopes[inputs[:, :4].argmax(axis=1)]) + rng.normal(
        size=(5000, 30)
    )
    started_s = time.process_time()
    fit = fit_experts(inputs, targets, 4)
    error = np.sqrt(np.mean((fit.model.likeliest(inputs) - targets) ** 2))
    return f"{time.process_time() - started_s:.1f} s of CPU; training error {error:.2f} against noise of 1"


def summary(experiment: Callable[[int], Scores], splits: int) -> str:
    by_name = defaultdict(list)
    for seed in range(splits):
        for name, score in experiment(seed):
            by_name[name].append(100 * score)
    return "; ".join(f"{name} {np.mean(own):.2f} ± {np.std(own):.2f}" for name, own in by_name.items())


def experiment_on(data: Path, name: str) -> Callable[[int], Scores]:
    if name == "cbcl":
        return partial(classes, cbcl(data), [], CBCL_TRAINING_SHARE)
    table = Table.read(data / "uci-tables" / f"{name}.csv", "number" if name == "abalone" else "class")
    if name == "abalone":
        return partial(abalone, table)
    return partial(classes, table.samples, list(table.schema.categorical), 0.9)


def main() -> None:
    names = ["abalone", "ionosphere", "heart", "mushroom", "cbcl", "speed"]
    parser = command_line(__doc__, data=True, parts=names)
    parser.add_argument("--splits", type=int, default=20)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name in arguments.only:
        if name == "speed":
            report("Four experts on 5,000 simulated rows", experts_seconds())
        else:
            report(name, summary(experiment_on(arguments.data, name), arguments.splits))


if __name__ == "__main__":
    main()
