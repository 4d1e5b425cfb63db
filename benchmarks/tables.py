"""The book's tables.

python -m benchmarks.tables DATA [--only NAME...] [--pgmpy PYTHON]

`--pgmpy` names the interpreter of an environment that has pgmpy; without it, that comparison is left out.
"""

import argparse
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.metrics import roc_curve
from sklearn.model_selection import train_test_split

from benchmarks.common import (
    command_line,
    print_header,
    print_row,
)
from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.classifiers import make_classifier
from roomseer_trainer.learn.discretise import to_bins
from roomseer_trainer.learn.samples import Samples
from roomseer_trainer.tabular.fitting import Table

SEEDS = range(5)
LABELLED_COUNTS = {"artificial": 300, "satimage": 600, "shuttle": 100, "adult": 6000, "chess": 150}
CBCL_CLASS_SIZE, CBCL_HELD_OUT, CBCL_FEW_LABELS = 10_000, 1000, 475
CBCL_RUN = 25
"""Neighbouring patches are often of one person or scene, so runs of this many stay on one side."""
PGMPY_TAN = """
import sys, time, pandas
from pgmpy.estimators import BayesianEstimator, TreeSearch
from pgmpy.models import DiscreteBayesianNetwork
table = pandas.read_csv(sys.argv[1])
start = time.process_time()
search = TreeSearch(table, root_node=table.columns[0], n_jobs=1)
tree = search.estimate("tan", class_node=table.columns[-1], show_progress=False)
BayesianEstimator(DiscreteBayesianNetwork(tree.edges()), table).get_parameters("K2", n_jobs=1)
print(time.process_time() - start)
"""


class Problem(NamedTuple):
    """A table, split into training samples and a test set."""

    training: Samples
    test_features: Array
    test_labels: Array
    categorical: list[int]

    def accuracy(self, model: str, seed: int = 0) -> float:
        fitted = make_classifier(model, categorical=self.categorical, seed=seed).fitted_to(self.training)
        return 100 * fitted.score(self.test_features, self.test_labels)

    def detection_rate(self, model: str, seed: int = 0) -> float:
        """At 1% false alarms."""
        fitted = make_classifier(model, seed=seed).fitted_to(self.training)
        log_odds = np.diff(fitted.predict_joint_log_proba(self.test_features)).ravel()
        false_alarms, detections, _ = roc_curve(self.test_labels, log_odds, drop_intermediate=False)
        return 100 * detections[false_alarms <= 0.01].max()

    def with_few_labels(self, count: int, seed: int) -> "Problem":
        """The labels of all but `count` rows, drawn at random, are hidden."""
        features, labels, groups = self.training.features, self.training.labels, self.training.groups
        kept, hidden = train_test_split(np.arange(len(labels)), train_size=count, random_state=seed)
        both_groups = () if groups is None else (groups[kept], groups[hidden])
        return self._replace(training=Samples(features[kept], labels[kept], features[hidden], *both_groups))


def table_7_1(options: argparse.Namespace) -> None:
    print_header("Table 7.1: accuracy", "nb", "tan", "sss")
    for name in ("satimage", "shuttle", "adult", "chess"):
        problem = uci(options.data, name)
        searches = spread(problem.accuracy("sss", seed) for seed in SEEDS)
        print_row(name, f"{problem.accuracy('nb'):.2f}", f"{problem.accuracy('tan'):.2f}", searches)


def table_7_3(options: argparse.Namespace) -> None:
    models = ("nb", "em-nb", "tan", "em-tan", "em-cbl", "sss", "auto")
    print_header("Table 7.3: accuracy", *models)
    for name, count in LABELLED_COUNTS.items():
        whole = artificial() if name == "artificial" else uci(options.data, name)
        problems = [whole.with_few_labels(count, seed) for seed in SEEDS]
        cells = (spread(problems[seed].accuracy(model, seed) for seed in SEEDS) for model in models)
        print_row(f"{name}, {count:,} labels", *cells)


def table_11_2(options: argparse.Namespace) -> None:
    models = ("nb", "tan", "sss", "em-nb", "em-tan")
    print_header("Table 11.2: detection at 1% false alarms", *models)
    splits = [cbcl_as_in_the_book(options.data, seed) for seed in range(3)]
    rows = {
        "all labels": splits,
        "475 labels": [split.with_few_labels(CBCL_FEW_LABELS, seed) for seed, split in enumerate(splits)],
        "official split": [cbcl_official(options.data)],
    }
    for name, problems in rows.items():
        suits = [len(problems[0].training.unlabelled) or not model.startswith("em-") for model in models]
        cells = (
            spread(problem.detection_rate(model, seed) for seed, problem in enumerate(problems))
            if suited
            else ""
            for model, suited in zip(models, suits, strict=True)
        )
        print_row(name, *cells)


def speed(options: argparse.Namespace) -> None:
    training = uci(options.data, "satimage").training
    seconds = cpu_seconds("sss", training)
    tracemalloc.start()
    make_classifier("sss").fitted_to(training)
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(
        f"\nSSS, 1,000 iterations on satimage: {seconds:.1f} s of CPU, {peak_mb:.0f} MB allocated at the peak"
    )
    ours = min(cpu_seconds("tan", training) for _ in range(3))
    print(f"TAN on satimage, discretising included: {ours:.3f} s of CPU")
    if options.pgmpy:
        theirs = pgmpy_seconds(options.pgmpy, training)
        print(f"pgmpy's TAN, given the same bins: {theirs:.1f} s of CPU, {theirs / ours:.0f} times as long")


BENCHMARKS = {run.__name__: run for run in (table_7_1, table_7_3, table_11_2, speed)}


def uci(data: Path, name: str) -> Problem:
    table = Table.read(data / "uci-tables" / f"{name}-train.csv")
    test = table.read_test(data / "uci-tables" / f"{name}-test.csv")
    return Problem(table.samples, *test, table.schema.categorical)


def artificial() -> Problem:
    """30,300 training rows and 50,000 test rows from a random TAN, over ten features of three values."""
    rng = np.random.default_rng(0)
    labels, features = rng.integers(2, size=80_300), np.zeros((80_300, 10), int)
    for feature in range(10):
        parent_values = features[:, rng.integers(feature)] if feature else 0
        table = rng.dirichlet(np.full(3, 2.0), size=(2, 3))
        features[:, feature] = rng.multinomial(1, table[labels, parent_values]).argmax(axis=1)
    training = Samples.labelled_only(features[:30_300], labels[:30_300])
    return Problem(training, features[30_300:], labels[30_300:], list(range(10)))


def cbcl_as_in_the_book(data: Path, seed: int) -> Problem:
    """10,000 jittered faces and 10,000 non-faces, of which 1,000 are held out, with all their kin."""
    rng = np.random.default_rng(seed)
    train, test = (np.load(data / "cbcl-19x19" / f"{split}.npz") for split in ("train", "test"))
    faces, others = train["images"][train["labels"] == 1], train["images"][train["labels"] == 0]
    spare = test["images"][test["labels"] == 0]  # the training set has too few non-faces
    more = spare[np.sort(rng.choice(len(spare), CBCL_CLASS_SIZE - len(others), replace=False))]
    patches, labels, groups = with_jittered_faces(faces, np.concatenate([others, more]), rng)
    held_out, barred = [], []
    for label in (0, 1):
        own = np.flatnonzero(labels == label)
        runs = rng.permutation(np.unique(groups[own]))
        barred.append(own[np.isin(groups[own], runs[: len(runs) // 10])])
        held_out.append(rng.choice(barred[-1], CBCL_HELD_OUT // 2, replace=False))
    everything, rows = Samples.labelled_only(pixels(patches), labels, groups), np.concatenate(held_out)
    return Problem(
        everything.without_rows(np.concatenate(barred)), everything.features[rows], labels[rows], []
    )


def cbcl_official(data: Path) -> Problem:
    train, test = (np.load(data / "cbcl-19x19" / f"{split}.npz") for split in ("train", "test"))
    faces, others = train["images"][train["labels"] == 1], train["images"][train["labels"] == 0]
    patches, labels, groups = with_jittered_faces(faces, others, np.random.default_rng(0))
    return Problem(
        Samples.labelled_only(pixels(patches), labels, groups), pixels(test["images"]), test["labels"], []
    )


def with_jittered_faces(faces: Array, others: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Patches, labels and groups. Copies of the faces are turned by up to 10 degrees and moved by a pixel."""
    sources = np.arange(CBCL_CLASS_SIZE) % len(faces)
    copies = []
    for face in faces[sources[len(faces) :]]:
        matrix = cv2.getRotationMatrix2D((9, 9), rng.uniform(-10, 10), 1)
        matrix[:, 2] += rng.uniform(-1, 1, 2)
        copies.append(cv2.warpAffine(face, matrix, (19, 19), borderMode=cv2.BORDER_REFLECT))
    groups = np.concatenate([sources // CBCL_RUN, -1 - np.arange(len(others)) // CBCL_RUN])
    return np.concatenate([faces, copies, others]), (groups >= 0).astype(int), groups


def pixels(patches: Array) -> Array:
    """The 361 grey levels, each patch's brought to zero mean and unit spread."""
    levels = patches.reshape(len(patches), -1).astype(np.float32)
    return (levels - levels.mean(axis=1, keepdims=True)) / (levels.std(axis=1, keepdims=True) + 1)


def cpu_seconds(model: str, training: Samples) -> float:
    start = time.process_time()
    make_classifier(model).fitted_to(training)
    return time.process_time() - start


def pgmpy_seconds(python: Path, training: Samples) -> float:
    bins = to_bins(training.features, make_classifier("nb").fitted_to(training).cuts_)
    table = np.column_stack([bins, np.unique(training.labels, return_inverse=True)[1]])
    with tempfile.TemporaryDirectory() as folder:
        path, header = Path(folder) / "bins.csv", ",".join(f"x{column}" for column in range(table.shape[1]))
        np.savetxt(path, table, "%d", ",", header=header, comments="")
        return float(subprocess.check_output([python, "-W", "ignore", "-c", PGMPY_TAN, path]))


def spread(figures: Iterable[float]) -> str:
    values = list(figures)
    return f"{np.mean(values):.2f}" + (f" ± {np.std(values, ddof=1):.2f}" if len(values) > 1 else "")


def main() -> None:
    parser = command_line(__doc__, data=True, parts=BENCHMARKS)
    parser.add_argument("--pgmpy", type=Path, metavar="PYTHON")
    options = parser.parse_args()
    for name in options.only:
        BENCHMARKS[name](options)


if __name__ == "__main__":
    main()
