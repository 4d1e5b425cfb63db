"""A discriminative projection in front of generative models (a "tandem" front end)."""

import warnings
from collections.abc import Mapping, Sequence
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
DISCRIMINANT_SPREAD = 0.5
"""Within a kind. Any wider, and chance in the discriminants would outvote the beliefs."""
BORROWED_SAY = 2 / 3
"""A borrowed network's share in the beliefs."""
EPOCHS = 16
LEARNING_RATE = 2e-3
INPUT_DROPOUT = 0.15
INPUT_NOISE = 0.2
SHRINKAGE = 0.1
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

        The embedding joins the linear discriminants of the last hidden layer to the logarithm of the
        network's belief in each class.
        """
        first, (weights, biases), output = _fit_layers(vectors, kinds, HIDDEN_UNITS, seed)
        tables = _layer("first", *first)
        # The weights of a unit that never fires decay to subnormal numbers, which are slow to multiply.
        fires = cls(tables | _layer("second", weights, biases))._hidden(vectors).any(axis=0)
        tables |= _layer("second", weights[:, fires], biases[fires])
        tables |= _layer("kinds", output[0][fires], output[1])
        classes = np.array([class_of_kind[kind] for kind in np.unique(kinds)])
        tables["class_of_kind"] = (classes[:, None] == np.unique(classes)).astype(np.float32)
        return cls(tables)._with_discriminants(vectors, kinds)

    def widened(self, vectors: Array, kinds: Array, seed: int = 0) -> "Embedding":
        """For vectors of the same kinds that go on with a borrowed network's features.

        Those get a logistic regression of their own, and the two opinions are averaged. One network over
        both would lean on whichever suits the training clips, and do worse on others.
        """
        ((weights, biases),) = _fit_layers(vectors[:, self._own_width :], kinds, (), seed)
        own_say = 1 - BORROWED_SAY
        both = _layer(
            "kinds",
            np.vstack([own_say * self.tables["kinds/weights"], BORROWED_SAY * weights]),
            own_say * self.tables["kinds/biases"] + BORROWED_SAY * biases,
        )
        return Embedding({**self.tables, **both})._with_discriminants(vectors, kinds)

    def transform(self, vectors: Array) -> Array:
        hidden = self._hidden(vectors)
        return np.hstack([self._dense("discriminants", hidden), np.log(self._beliefs(hidden) + MIN_BELIEF)])

    def beliefs(self, vectors: Array) -> Array:
        """The probability of each class, in alphabetical order."""
        return self._beliefs(self._hidden(vectors))

    @property
    def _own_width(self) -> int:
        return len(self.tables["first/weights"])

    def _with_discriminants(self, vectors: Array, kinds: Array) -> "Embedding":
        hidden = self._hidden(vectors)
        mean, scale = _mean_and_scale(hidden)
        axes = discriminant_axes((hidden - mean) / scale, kinds)[:, :DISCRIMINANTS]
        axes = DISCRIMINANT_SPREAD * axes / scale[:, None]
        spread = {"spread": np.array(DISCRIMINANT_SPREAD, np.float32)}  # retraining goes by it
        return Embedding({**self.tables, **_layer("discriminants", axes, -mean @ axes), **spread})

    def _hidden(self, vectors: Array) -> Array:
        hidden, borrowed = np.hsplit(vectors, [self._own_width])
        for layer in HIDDEN_LAYERS:
            hidden = np.maximum(self._dense(layer, hidden), 0)
        return np.hstack([hidden, borrowed])

    def _beliefs(self, hidden: Array) -> Array:
        return np.asarray(softmax(self._dense("kinds", hidden)) @ self.tables["class_of_kind"])

    def _dense(self, layer: str, vectors: Array) -> Array:
        return np.asarray(vectors @ self.tables[f"{layer}/weights"] + self.tables[f"{layer}/biases"])


def discriminant_axes(vectors: Array, kinds: Array) -> Array:
    """Fisher's axes as columns, best first, with unit variance within a kind. There are fewer than kinds.

    scikit-learn shrinks the scatter between kinds too, so that there an axis on which nothing varies seems to
    tell kinds apart.
    """
    names, indices = np.unique(kinds, return_inverse=True)
    centres = np.array([vectors[indices == index].mean(axis=0) for index in range(len(names))])
    within = empirical_covariance(vectors - centres[indices]).astype(float)
    between = np.cov(centres.T, fweights=np.bincount(indices))
    _, worst_first = linalg.eigh(np.atleast_2d(between), shrunk_covariance(within, SHRINKAGE))
    axes = worst_first[:, ::-1][:, : len(names) - 1]
    return np.asarray(axes / np.sqrt(np.maximum((axes * (within @ axes)).sum(axis=0), SHRINKAGE)))


def _mean_and_scale(vectors: Array) -> tuple[Array, Array]:
    """A feature that is seldom anything but zero is not blown up to the size of the others."""
    spreads = vectors.std(axis=0)
    scale = spreads + np.median(spreads) / 10
    return vectors.mean(axis=0), np.where(np.ptp(vectors, axis=0) < MIN_SPREAD, np.float32("inf"), scale)


def _layer(name: str, weights: Array, biases: Array) -> dict[str, Array]:
    return {f"{name}/weights": weights.astype(np.float32), f"{name}/biases": biases.astype(np.float32)}


def _fit_layers(vectors: Array, kinds: Array, units: Sequence[int], seed: int) -> list[tuple[Array, Array]]:
    """Each layer's weights and biases, from the vectors as they are to a logit for each kind."""
    mean, scale = _mean_and_scale(vectors)
    network = _fit_network((vectors - mean) / scale, kinds, units, seed)
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    weights, biases = layers[0]
    layers[0] = weights / scale[:, None], biases - (mean / scale) @ weights
    if len(network.classes_) == 2:  # scikit-learn gives two kinds a single logit
        weights, biases = layers[-1]
        layers[-1] = np.pad(weights, [(0, 0), (1, 0)]), np.pad(biases, (1, 0))
    return layers


def _fit_network(vectors: Array, kinds: Array, units: Sequence[int], seed: int) -> MLPClassifier:
    """Each epoch sees the vectors damaged afresh, so that no single feature can be relied on."""
    rng = np.random.default_rng(seed)
    network = MLPClassifier(units, alpha=0.1, batch_size=256, max_iter=1, warm_start=True, random_state=seed)
    for epoch in with_progress(range(EPOCHS), "Fitting the embedding"):
        kept = rng.random(vectors.shape, np.float32) > INPUT_DROPOUT
        noise = INPUT_NOISE * rng.standard_normal(vectors.shape, np.float32)
        network.set_params(learning_rate_init=LEARNING_RATE * (1 - epoch / EPOCHS))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # one epoch at a time is deliberate
            network.fit(vectors * kept / np.float32(1 - INPUT_DROPOUT) + noise, kinds)
    return network
