"""Maximum entropy discrimination on the tutorial's tables.

python -m benchmarks.med DATA [--only NAME...]

Each figure is a mean and a standard deviation over seeded splits. Every learner, SVMs included, chooses its
settings inside the training rows.
"""

import resource
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import multivariate_normal
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

from benchmarks.common import command_line, report
from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.dense import standard_encoding
from roomseer_trainer.learn.med.anomaly import MedAnomalyDetector
from roomseer_trainer.learn.med.generative import MedGaussian, MedMultinomial
from roomseer_trainer.learn.med.linear import MedClassifier, MedRegressor
from roomseer_trainer.learn.med.transduction import MedTransductive
from roomseer_trainer.tabular.fitting import Table

SPLITS = 20
HOUSING_TUBE = 1.0
"""In thousands of dollars, for the loss. The tutorial does not give its own."""
SPLICE_BASES = slice(18, 43)
"""The 25 round the junction, which make the tutorial's 100 binary features."""

Split = tuple[Array, Array, Array, Array]
"""Training features, test features, training answers, test answers."""


class LikeliestGaussians:
    """The baseline classifier: one maximum-likelihood Gaussian for each class."""

    def fit(self, features: Array, labels: Array) -> "LikeliestGaussians":
        self.classes = np.unique(labels)
        self.rows = [features[labels == label] for label in self.classes]
        return self

    def predict(self, features: Array) -> Array:
        # The least of ridges, as a feature may be constant within a class.
        ridge = 1e-6 * np.eye(features.shape[1])
        laws = [multivariate_normal(own.mean(axis=0), np.cov(own.T, bias=True) + ridge) for own in self.rows]
        scores = [law.logpdf(features) + np.log(len(own)) for law, own in zip(laws, self.rows, strict=True)]
        return self.classes[np.argmax(scores, axis=0)]


def crabs(data: Path) -> None:
    _count_errors("Crabs, errors in 120", read(data, "crabs"), 80)


def cancer(data: Path) -> None:
    _count_errors("Breast cancer, errors in 499", read(data, "breast-cancer"), 200)


def _count_errors(title: str, table: tuple[Array, Array], training_rows: int) -> None:
    learners = {
        "maximum-likelihood Gaussians": LikeliestGaussians(),
        "med-gaussian's prior alone": MedGaussian(penalty=1e-3),
        "med-gaussian": MedGaussian(),
        "med": MedClassifier(),
        "linear SVM": GridSearchCV(SVC(kernel="linear"), {"C": np.logspace(-2, 2, 5)}),
        "rbf SVM": GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": [0.01, 0.1]}),
    }
    compare(title, learners, list(splits(*table, training_rows)), lambda m, x, y: np.sum(m.predict(x) != y))


def housing(data: Path) -> None:
    learners = {
        "least squares": make_pipeline(PolynomialFeatures(), StandardScaler(), LinearRegression()),
        "quadratic SVM": make_pipeline(
            PolynomialFeatures(),
            StandardScaler(),
            GridSearchCV(
                SVR(kernel="linear", epsilon=HOUSING_TUBE),
                {"C": [0.03, 0.1, 0.3, 1]},
                scoring="neg_mean_absolute_error",
            ),
        ),
        **{
            f"med, penalty {penalty or 'validated'}, select {prior:g}": MedRegressor(
                kernel="quadratic", tube=HOUSING_TUBE, select=prior, penalty=penalty
            )
            for penalty in (1, None)
            for prior in (1, 0.1, 1e-3, 1e-5)
        },
    }

    def loss(model: Any, features: Array, answers: Array) -> float:
        return np.maximum(np.abs(model.predict(features) - answers) - HOUSING_TUBE, 0).mean()

    compare("Housing, loss beyond the tube", learners, list(splits(*read(data, "housing"), 481)), loss)


def splice(data: Path) -> None:
    samples = Table.read(data / "splice.csv").samples
    bases = samples.features[:, SPLICE_BASES]
    binary = np.hstack([own[:, None] == np.argsort(-np.bincount(own.astype(int)))[:4] for own in bases.T])
    learners = {
        "maximum-likelihood multinomial": MultinomialNB(),
        "linear SVM": GridSearchCV(SVC(kernel="linear"), {"C": [0.01, 0.1, 1]}, scoring="roc_auc"),
        "med-multinomial": MedMultinomial(),
        **{f"med, select {prior}": MedClassifier(select=prior) for prior in (None, 1, 1e-2, 1e-5)},
    }
    halves = list(splits(binary.astype(float), samples.labels == "EI", 500))
    compare("Splice, donor sites, ROC area %", learners, halves, roc_percent)


def anomalies(data: Path) -> None:
    features, labels = read(data, "breast-cancer")
    halves = [(x[y == "benign"], test, None, truths) for x, test, y, truths in splits(features, labels, 400)]
    title = "Breast cancer from benign rows alone"
    detector = {"med-anomaly": MedAnomalyDetector(false_alarms=0.05)}
    for kind in ("benign", "malignant"):

        def alarms(model: Any, x: Array, y: Array, kind: str = kind) -> float:
            return 100 * np.mean(np.isin(model.predict(x[y == kind]).astype(str), ["unusual", "-1"]))

        peer = {"one-class SVM": make_pipeline(StandardScaler(), OneClassSVM(nu=0.05))}
        compare(f"{title}, asked for 5% false alarms: % of {kind} flagged", detector | peer, halves, alarms)


def transduction(data: Path) -> None:
    for name in ("breast-cancer", "ionosphere", "heart"):
        (features, labels), accuracies = read(data, name), []
        for seed in range(SPLITS):
            x, others, y, truths = train_test_split(
                features, labels, train_size=20, stratify=labels, random_state=seed
            )
            models = (kind().fit(x, y, unlabelled=others) for kind in (MedClassifier, MedTransductive))
            accuracies.append([100 * model.score(others, truths) for model in models])
        alone, helped = map(spread, np.transpose(accuracies))
        report(f"{name}, 20 labels in true proportion, accuracy %", f"med {alone}; med-transductive {helped}")


def speed(data: Path) -> None:
    """Simulated rows, correlated as pixels are. Run it alone for the memory figure."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(20_000, 361)).cumsum(axis=1).astype(np.float32)
    scores = features @ rng.normal(size=361)
    labels = scores + rng.normal(0, 0.3 * scores.std(), len(scores)) > 0
    started_s = time.process_time()
    model = MedClassifier().fit(features, labels)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    figure = f"{time.process_time() - started_s:.1f} CPU s, {peak_mb:.0f} MB, converged: {model.converged_}"
    report("med on 20,000 simulated rows of 361 features, tuning included", figure)


BENCHMARKS = {run.__name__: run for run in (speed, crabs, cancer, housing, splice, anomalies, transduction)}


def read(data: Path, name: str) -> tuple[Array, Array]:
    samples = Table.read(data / f"{name}.csv").samples
    return samples.features, samples.labels


def splits(features: Array, answers: Array, training_rows: int) -> Iterator[Split]:
    """Standardised by the training rows, unless binary, so that the peers get what MED makes for itself."""
    for seed in range(SPLITS):
        training, test, *both = train_test_split(
            features, answers, train_size=training_rows, random_state=seed
        )
        encode = np.asarray if np.isin(features, (0, 1)).all() else standard_encoding(training)
        yield encode(training), encode(test), *both


def roc_percent(model: Any, features: Array, truths: Array) -> float:
    if hasattr(model, "decision_function"):
        return 100 * roc_auc_score(truths, model.decision_function(features))
    return 100 * roc_auc_score(truths, np.diff(model.predict_joint_log_proba(features))[:, 0])


def compare(
    title: str,
    learners: Mapping[str, Any],
    halves: list[Split],
    measure: Callable[[Any, Array, Array], float],
) -> None:
    for name, learner in learners.items():
        figures, terms, unfinished = [], [], 0
        for training, test, answers, truths in halves:
            figures.append(measure(learner.fit(training, answers), test, truths))
            unfinished += not getattr(learner, "converged_", True)
            if getattr(learner, "select", None):
                terms.append(len(learner.head_.weights))
        remarks = (f", {np.mean(terms):.0f} terms" if terms else "") + (
            f", {unfinished} unconverged" if unfinished else ""
        )
        report(f"{title}, {name}", spread(figures) + remarks)


def spread(figures: Any) -> str:
    return f"{np.mean(figures):.2f} ± {np.std(figures, ddof=1):.2f} (least {np.min(figures):.2f})"


def main() -> None:
    arguments = command_line(__doc__, data=True, parts=BENCHMARKS).parse_args()
    for name in arguments.only:
        BENCHMARKS[name](arguments.data / "uci-tables")


if __name__ == "__main__":
    main()
