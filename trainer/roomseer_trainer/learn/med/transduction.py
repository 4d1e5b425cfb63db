"""`med-transductive`: a missing label is a hidden variable, and its row's constraint holds on average."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.med.bases import bases_for
from roomseer_trainer.learn.med.hidden import hidden_posterior
from roomseer_trainer.learn.med.linear import ClassMachine
from roomseer_trainer.learn.med.machine import Setting
from roomseer_trainer.learn.med.margins import ClassMargins
from roomseer_trainer.learn.samples import Samples

ANNEALING = (0.03, 0.2, 1.0)
"""The weight of all the unlabelled rows, as a share of the labelled ones', rises through these."""
MAX_ROUNDS = 100
SETTLED = 1e-3
"""The mean change of the expected labels in a round."""


@dataclass(eq=False, repr=False, kw_only=True)
class MedTransductive(ClassMachine):
    """A MED classifier that learns from unlabelled rows too.

    It moves the boundary to where rows are sparse. The penalty is chosen on the labelled rows alone.
    """

    name = "med-transductive"
    uses_unlabelled = True

    kernel: str = "linear"

    def _settings(self, inputs: Array) -> list[Setting]:
        return [Setting(basis) for basis in bases_for(self.kernel, inputs, self.seed)]

    def _final_weights(self, design: Array, inputs: Samples) -> Array:
        weights = super()._final_weights(design, inputs)
        if not len(inputs.unlabelled) or len(self.classes_) == 1:
            return weights
        every = np.vstack([design, self.setting_.basis.expand(inputs.unlabelled)])
        problems = zip(self._margins(inputs.labels, self.setting_), weights.T, strict=True)
        return np.column_stack([self._transduce(every, known, start) for known, start in problems])

    def _transduce(self, design: Array, known: ClassMargins, weights: Array) -> Array:
        """The labels' posterior and the weights take turns, and neither turn can raise the cost."""
        count, prior = len(known.signs), self._prior(known, self.penalty_)
        guesses = np.zeros(len(design) - count)
        for share in ANNEALING:
            row_weights = np.r_[np.ones(count), np.full(len(guesses), share * min(count / len(guesses), 1))]
            for _ in range(MAX_ROUNDS):
                before, guesses = guesses, expected_labels(design[count:] @ weights, known.signs.mean())
                margins = ClassMargins(np.r_[known.signs, guesses], row_weights)
                weights = self._solve_one(design, margins, prior, weights)
                if is_settled := bool(np.abs(guesses - before).mean() < SETTLED):
                    break
        self.converged_ &= is_settled
        return weights


def expected_labels(scores: Array, mean_label: float) -> Array:
    """Their prior is tilted to give them that mean, or all the rows would drift into one class."""
    signs = np.array([-1, 1])

    def under(tilt: float) -> Array:
        return np.asarray(hidden_posterior(scores[:, None] * signs, tilt * signs) @ signs)

    reach = 20 * (1 + np.abs(scores).max())
    return under(brentq(lambda tilt: under(tilt).mean() - mean_label, -reach, reach, xtol=1e-3))
