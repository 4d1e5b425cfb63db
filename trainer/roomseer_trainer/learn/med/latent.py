"""`med-latent`: the columns are a signal, and each row's pattern lies at a hidden shift along it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.graphs.dense import NUMBER, Encoding, Head
from roomseer_export.graphs.kernels import BestOfLinear
from roomseer_trainer.learn.base import LearnerError, check_range
from roomseer_trainer.learn.med.bases import with_ones
from roomseer_trainer.learn.med.hidden import hidden_posterior
from roomseer_trainer.learn.med.linear import ClassMachine
from roomseer_trainer.learn.med.machine import Setting
from roomseer_trainer.learn.med.margins import ClassMargins, Margins
from roomseer_trainer.learn.med.newton import TOLERANCE
from roomseer_trainer.learn.med.priors import WeightPrior
from roomseer_trainer.learn.samples import Samples

DEFAULT_SHIFT = 2
MAX_CELLS = 50_000_000
MAX_ROUNDS = 100
SETTLED = 0.003
"""The mean share of a row's posterior that moves in a round."""


class ShiftedBasis:
    """The basis of the inputs at every shift, (rows, shifts, terms).

    What is shifted in from beyond an end is the mean.
    """

    name = "linear at its best shift"

    def __init__(self, width: int, most: int) -> None:
        self._shifts = np.stack([np.eye(width, k=places) for places in range(-most, most + 1)])

    def expand(self, inputs: Array) -> Array:
        return with_ones((inputs @ self._shifts).transpose(1, 0, 2))

    def head(self, weights: Array) -> tuple[Head, Array]:
        return BestOfLinear(self._shifts @ weights[:-1], weights[-1]), np.arange(len(weights) - 1)


@dataclass(eq=False, repr=False, kw_only=True)
class MedLatent(ClassMachine):
    """A MED classifier with a template for each class, which may lie at a hidden shift along the columns.

    A class's rows must match its template under their posterior shift, and other rows at no shift.
    """

    name = "med-latent"

    shift: int | None = None
    """The most columns by which a pattern may lie to either side. By default 2, if there is room."""

    def _encoding(self, samples: Samples) -> Encoding:
        """All columns share one scale, so that a value means the same wherever it is shifted."""
        if len(self.categorical):
            cause = (
                f"shifts numbers along the columns, and feature {self.categorical[0] + 1} holds categories"
            )
            raise LearnerError(f"--model {self.name}", cause, "Remove that column, or use --model med")
        seen, width = samples.features[~np.isnan(samples.features)].astype(float), self.n_features_in_
        mean, scale = (seen.mean(), seen.std() or 1.0) if len(seen) else (0.0, 1.0)
        means, scales = (np.full(width, value, np.float32) for value in (mean, scale))
        return Encoding(np.arange(width), np.full(width, NUMBER), means, scales)

    def _settings(self, inputs: Array) -> list[Setting]:
        rows, width = inputs.shape
        check_range("shift", self.shift, 0, width - 1)
        shift = min(DEFAULT_SHIFT, width - 1) if self.shift is None else self.shift
        if max(rows, width) * width * (2 * shift + 1) > MAX_CELLS:
            cause = f"would take over {MAX_CELLS:,} values for the shifted copies"
            raise LearnerError(f"--shift {shift}", cause, "Give a smaller shift, or a smaller table")
        return [Setting(ShiftedBasis(width, shift))]

    def _scored_classes(self) -> Array:
        return self.classes_

    def _score(self, design: Array, weights: Array) -> Array:
        return np.asarray((design @ weights).max(axis=1))

    def _solve_one(
        self, design: Array, margins: Margins, prior: WeightPrior, start: Array, tolerance: float = TOLERANCE
    ) -> Array:
        """The shifts' posterior and the weights take turns, and neither turn can raise the cost."""
        assert isinstance(margins, ClassMargins)
        own, others = design[margins.signs > 0], design[margins.signs < 0].reshape(-1, design.shape[2])
        counts, shifts = [len(own), len(others)], design.shape[1]
        spread = ClassMargins(np.repeat([1.0, -1.0], counts), np.repeat([1, 1 / shifts], counts))
        weights, posterior = start, hidden_posterior(own @ start)
        for _ in range(MAX_ROUNDS):
            aligned = np.einsum("rs,rst->rt", posterior, own)
            weights = super()._solve_one(np.vstack([aligned, others]), spread, prior, weights, tolerance)
            before, posterior = posterior, hidden_posterior(own @ weights)
            if np.abs(posterior - before).sum() / 2 <= SETTLED * len(own):
                return weights
        self.converged_ = False
        return weights

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on columns that are not one signal
        return tags
