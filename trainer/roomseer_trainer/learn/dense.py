"""Learners that need every input to be a number, present and of a like size."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_export.fitted import Tables
from roomseer_export.graphs.dense import NUMBER, Encoding, Head
from roomseer_export.graphs.heads import dense_tables
from roomseer_trainer.learn.base import Classifier, Learner, Regressor
from roomseer_trainer.learn.samples import Samples

INDICATOR_SCALE = 0.5
"""An even split's deviation. By its own, a rare category would dwarf every other input."""


def standard_encoding(features: Array, categorical: Sequence[int] = ()) -> Encoding:
    """Numbers get mean 0 and deviation 1. Constant columns are left out, as is one of two categories."""
    inputs: list[tuple[int, int, float, float]] = []
    for column, values in enumerate(features.T):
        seen = values[~np.isnan(values)].astype(float)
        if not len(seen) or seen.min() == seen.max():
            continue
        if column not in categorical:
            inputs.append((column, NUMBER, seen.mean(), seen.std()))
            continue
        codes = np.unique(seen).astype(int)
        kept = codes[1:] if len(codes) == 2 else codes
        inputs += [(column, code, np.mean(seen == code), INDICATOR_SCALE) for code in kept]
    always_zero = (0, NUMBER, 0.0, np.inf)
    columns, codes, means, scales = map(np.array, zip(*inputs or [always_zero], strict=True))
    return Encoding(columns, codes, means.astype(np.float32), scales.astype(np.float32))


class DenseLearner(Learner):
    """A learner that encodes the features as numbers with none missing, and fits a scoring head to those.

    After fitting, `head_(encoding_(features))` are the scores.
    """

    @abstractmethod
    def _fit_head(self, inputs: Samples) -> Head:
        """From encoded rows. It may narrow `encoding_` to the inputs that the head reads."""

    def _encoding(self, samples: Samples) -> Encoding:
        return standard_encoding(samples.features, self.categorical)

    def _fit(self, samples: Samples) -> None:
        encode = self.encoding_ = self._encoding(samples)
        inputs = replace(samples, features=encode(samples.features), unlabelled=encode(samples.unlabelled))
        self.head_ = self._fit_head(inputs)

    def _scores(self, features: Array) -> Array:
        return self.head_(self.encoding_(features))

    def to_tables(self) -> Tables:
        return dense_tables(self.encoding_, self.head_)


class DenseClassifier(DenseLearner, Classifier):
    """A dense learner whose head gives log p(c | x), give or take a constant for each sample."""

    def _log_joint(self, features: Array) -> Array:
        return self._scores(features)


class DenseRegressor(DenseLearner, Regressor):
    """A dense learner whose head gives the answer, standardised to mean 0 and deviation 1."""

    def _fit(self, samples: Samples) -> None:
        self.answer_mean_, self.answer_scale_ = samples.labels.mean(), samples.labels.std() or 1.0
        super()._fit(replace(samples, labels=(samples.labels - self.answer_mean_) / self.answer_scale_))

    def _predict(self, features: Array) -> Array:
        return np.asarray(self._scores(features)[:, 0] * self.answer_scale_ + self.answer_mean_)

    def to_tables(self) -> Tables:
        answer = {"answer_mean": np.array(self.answer_mean_), "answer_scale": np.array(self.answer_scale_)}
        return super().to_tables() | answer
