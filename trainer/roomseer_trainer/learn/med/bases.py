"""The terms in which a score is linear. `expand` appends a term of 1, for the bias."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.dense import Head, Linear
from roomseer_export.graphs.kernels import Products, Radial, log_kernel
from roomseer_trainer.learn.base import LearnerError

MAX_PRODUCT_CELLS = 50_000_000
MAX_CENTRES = 500
SHARPNESSES = (0.1, 0.5, 2.5)
"""Of the radial kernels to try, in units of one over the inputs' total variance."""
_KERNEL_TOLERANCE = 1e-4
"""A centre is left out if the others give its kernel to within this. Every fit costs their number squared."""


class Basis(Protocol):
    """An expansion of the inputs into the terms that a score weighs: (rows, inputs) -> (rows, terms)."""

    name: str

    def expand(self, inputs: Array) -> Array: ...

    def head(self, weights: Array) -> tuple[Head, Array]:
        """From weights (terms, scores): a head without the terms that have none, and the inputs it reads."""


class LinearBasis:
    """The basis whose terms are the inputs themselves."""

    name = "linear"

    def expand(self, inputs: Array) -> Array:
        return with_ones(inputs)

    def head(self, weights: Array) -> tuple[Head, Array]:
        used = _in_use(weights)
        return Linear(weights[used], weights[-1]), used


class QuadraticBasis:
    """The basis of the inputs and their products, standardised.

    The products are written out, so that feature selection can switch each one off.
    """

    name = "quadratic"

    def __init__(self, inputs: Array) -> None:
        rows, self._width = inputs.shape
        if rows * self._width * (self._width + 3) / 2 > MAX_PRODUCT_CELLS:
            cause = f"{rows:,} rows of {self._width:,} inputs have over {MAX_PRODUCT_CELLS:,} products"
            raise LearnerError("--kernel quadratic", cause, "Use --kernel rbf")
        self._pairs = np.array(np.triu_indices(self._width + 1))[:, :-1]
        products = self._products(inputs)
        self._means, deviations = products.mean(axis=0), products.std(axis=0)
        # The floor keeps a product that hardly varies, such as a category's square, from being blown up.
        self._scales = np.maximum(deviations, 0.5)

    def expand(self, inputs: Array) -> Array:
        return with_ones((self._products(inputs) - self._means) / self._scales)

    def head(self, weights: Array) -> tuple[Head, Array]:
        used, raw = _in_use(weights), weights[:-1] / self._scales[:, None]
        read = np.setdiff1d(self._pairs[:, used], [self._width])
        pairs = np.searchsorted(read, self._pairs[:, used])
        return Products(pairs, raw[used], weights[-1] - self._means @ raw), read

    def _products(self, inputs: Array) -> Array:
        padded = with_ones(inputs)
        return np.asarray(padded[:, self._pairs[0]] * padded[:, self._pairs[1]])


class RadialBasis:
    """The basis whose dot products are the Gaussian kernel: Nystrom's method, with a pivoted Cholesky."""

    name = "rbf"

    def __init__(self, inputs: Array, relative_sharpness: float, seed: int) -> None:
        distinct = np.unique(inputs, axis=0)
        self._centres = np.random.default_rng(seed).permutation(distinct)[:MAX_CENTRES]
        self.sharpness = np.array(relative_sharpness / (inputs.var(axis=0).sum() or 1))
        root, order, rank, _ = dpstrf(self._bumps(self._centres), _KERNEL_TOLERANCE, lower=True)
        self._centres, self._root = self._centres[order[:rank] - 1], np.tril(root[:rank, :rank])

    def expand(self, inputs: Array) -> Array:
        return with_ones(solve_triangular(self._root, self._bumps(inputs).T, lower=True).T)

    def head(self, weights: Array) -> tuple[Head, Array]:
        of_bumps = solve_triangular(self._root.T, weights[:-1])
        return Radial(self._centres, self.sharpness, of_bumps, weights[-1]), np.arange(self._centres.shape[1])

    def _bumps(self, inputs: Array) -> Array:
        return np.asarray(np.exp(log_kernel(inputs, self._centres, self.sharpness)))


def bases_for(kernel: str, inputs: Array, seed: int) -> Sequence[Basis]:
    """Those among which validation chooses."""
    if kernel == "linear":
        return [LinearBasis()]
    if kernel == "quadratic":
        return [QuadraticBasis(inputs)]
    if kernel == "rbf":
        return [RadialBasis(inputs, sharpness, seed) for sharpness in SHARPNESSES]
    if kernel == "auto":
        return [LinearBasis(), *bases_for("rbf", inputs, seed)]
    raise LearnerError(f"--kernel {kernel}", "no such kernel", "Choose linear, quadratic, rbf or auto")


def with_ones(terms: Array) -> Array:
    return np.concatenate([terms, np.ones((*terms.shape[:-1], 1))], axis=-1)


def _in_use(weights: Array) -> Array:
    """The first term stays if no other does, as a graph needs something to read."""
    used = np.flatnonzero(weights[:-1].any(axis=1))
    return used if len(used) else np.array([0])
