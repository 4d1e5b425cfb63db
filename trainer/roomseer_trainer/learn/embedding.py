"""A discriminative projection in front of generative models (a "tandem" front end)."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from roomseer_edge.arrays import Array
from roomseer_trainer.progress import with_progress

HIDDEN_UNITS = (384, 128)
DIMENSIONS = 32
EPOCHS = 16
LEARNING_RATE = 2e-3
INPUT_DROPOUT = 0.15
INPUT_NOISE = 0.2


@dataclass(frozen=True)
class Embedding:
    """Dense layers with a ReLU between each pair."""

    layers: list[tuple[Array, Array]]

    @classmethod
    def fit(cls, vectors: Array, kinds: Array, seed: int = 0) -> "Embedding":
        """Teach a network to tell the kinds apart, then keep the discriminants of its last hidden layer.

        The result has about unit variance within each kind. The more kinds, the better it serves new ones.
        """
        mean, scale = vectors.mean(axis=0), vectors.std(axis=0) + 1e-6
        network = _fit_network((vectors - mean) / scale, kinds, seed)
        (weights, biases), *deeper = zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True)
        hidden = cls([(weights / scale[:, None], biases - (mean / scale) @ weights), *deeper])
        activations = np.maximum(hidden.transform(vectors), 0)
        analysis = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.01).fit(activations, kinds)
        axes = analysis.scalings_[:, :DIMENSIONS]
        layers = [*hidden.layers, (axes, -activations.mean(axis=0) @ axes)]
        return cls([(weights.astype(np.float32), biases.astype(np.float32)) for weights, biases in layers])

    @classmethod
    def from_tables(cls, tables: Mapping[str, Array]) -> "Embedding":
        return cls(
            [(tables[f"{layer}/weights"], tables[f"{layer}/biases"]) for layer in range(len(tables) // 2)]
        )

    def tables(self) -> dict[str, Array]:
        return {
            f"{index}/{name}": table
            for index, layer in enumerate(self.layers)
            for name, table in zip(("weights", "biases"), layer, strict=True)
        }

    def transform(self, vectors: Array) -> Array:
        for index, (weights, biases) in enumerate(self.layers):
            vectors = (np.maximum(vectors, 0) if index else vectors) @ weights + biases
        return vectors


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
