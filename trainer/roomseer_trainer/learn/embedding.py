"""A discriminative projection in front of generative models (a "tandem" front end)."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.covariance import empirical_covariance, shrunk_covariance
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from roomseer_edge.core.arrays import Array, softmax
from roomseer_export.graphs.embedding import HIDDEN_LAYERS, MIN_BELIEF
from roomseer_trainer.progress import with_progress

HIDDEN_UNITS = (384, 128)
DISCRIMINANTS = 32
EPOCHS = 16
LEARNING_RATE = 2e-3
INPUT_DROPOUT = 0.15
INPUT_NOISE = 0.2
SHRINKAGE = 0.01
MIN_SPREAD = 1e-4
"""A feature that varies less is a constant, and gets no weight."""


@dataclass(frozen=True)
class Embedding:
    """A small trained network that maps vectors, (samples, n), to a few dimensions that separate classes."""

    tables: Mapping[str, Array]

    @classmethod
    def fit(
        cls, vectors: Array, kinds: Array, class_of_kind: Mapping[str, str], seed: int = 0
    ) -> "Embedding":
        """Teach a network to tell fine kinds apart. The more kinds, the better it serves classes yet to come.

        The embedding joins the linear discriminants of the last hidden layer, which have unit variance within
        a kind, to the logarithm of the network's belief in each class.
        """
        mean = vectors.mean(axis=0)
        scale = np.where(np.ptp(vectors, axis=0) < MIN_SPREAD, np.float32("inf"), vectors.std(axis=0))
        network = _fit_network((vectors - mean) / scale, kinds, seed)
        (weights, biases), second, output = zip(network.coefs_, network.intercepts_, strict=True)
        if len(network.classes_) == 2:  # scikit-learn gives two kinds a single logit
            output = np.pad(output[0], [(0, 0), (1, 0)]), np.pad(output[1], (1, 0))
        tables = _layer("first", weights / scale[:, None], biases - (mean / scale) @ weights)
        hidden = cls(tables | _layer("second", *second))._hidden(vectors)
        # The weights of a unit that never fires decay to subnormal numbers, which are slow to multiply.
        fires = hidden.any(axis=0)
        hidden = hidden[:, fires]
        tables |= _layer("second", second[0][:, fires], second[1][fires])
        tables |= _layer("kinds", output[0][fires], output[1])
        axes = discriminant_axes(hidden, kinds)[:, :DISCRIMINANTS]
        tables |= _layer("discriminants", axes, -hidden.mean(axis=0) @ axes)
        classes = np.array([class_of_kind[kind] for kind in network.classes_])
        return cls(tables | {"class_of_kind": (classes[:, None] == np.unique(classes)).astype(np.float32)})

    def transform(self, vectors: Array) -> Array:
        hidden = self._hidden(vectors)
        beliefs = softmax(self._dense("kinds", hidden)) @ self.tables["class_of_kind"]
        return np.hstack([self._dense("discriminants", hidden), np.log(beliefs + MIN_BELIEF)])

    def _hidden(self, vectors: Array) -> Array:
        for layer in HIDDEN_LAYERS:
            vectors = np.maximum(self._dense(layer, vectors), 0)
        return vectors

    def _dense(self, layer: str, vectors: Array) -> Array:
        return np.asarray(vectors @ self.tables[f"{layer}/weights"] + self.tables[f"{layer}/biases"])


def discriminant_axes(vectors: Array, kinds: Array) -> Array:
    """Fisher's axes as columns, best first. There is at most one fewer than there are kinds.

    scikit-learn shrinks the scatter between kinds too, so that there an axis on which nothing varies seems to
    tell kinds apart.
    """
    names, indices = np.unique(kinds, return_inverse=True)
    centres = np.array([vectors[indices == index].mean(axis=0, dtype=float) for index in range(len(names))])
    within = shrunk_covariance(empirical_covariance(vectors - centres[indices]), SHRINKAGE)
    _, axes = linalg.eigh(empirical_covariance(centres[indices]), within)
    return np.asarray(axes[:, ::-1][:, : len(names) - 1])


def _layer(name: str, weights: Array, biases: Array) -> dict[str, Array]:
    return {f"{name}/weights": weights.astype(np.float32), f"{name}/biases": biases.astype(np.float32)}


def _fit_network(vectors: Array, kinds: Array, seed: int) -> MLPClassifier:
    """Each epoch sees the vectors damaged afresh, so that no single feature can be relied on."""
    rng = np.random.default_rng(seed)
    network = MLPClassifier(
        HIDDEN_UNITS, alpha=0.1, batch_size=256, max_iter=1, warm_start=True, random_state=seed
    )
    for epoch in with_progress(range(EPOCHS), "Fitting the embedding"):
        kept = rng.random(vectors.shape, np.float32) > INPUT_DROPOUT
        noise = INPUT_NOISE * rng.standard_normal(vectors.shape, np.float32)
        network.set_params(learning_rate_init=LEARNING_RATE * (1 - epoch / EPOCHS))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # one epoch at a time is deliberate
            network.fit(vectors * kept / np.float32(1 - INPUT_DROPOUT) + noise, kinds)
    return network
