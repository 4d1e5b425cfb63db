"""The guard against forgetting: draws from the original's class models must keep their classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.audio.classes import OTHER
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.banks import SEQUENCE_TICKS, TEMPERATURE
from roomseer_trainer.learn.numerics import log_sum_exp
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.retrain.memory import Exemplar

DRAWS, DRAWS_PER_POOL = 1500, 10
EVENT_LOSS = 0.005
"""The share of its draws that a class may lose, if an event reads it. Real events lose somewhat more."""
PLAIN_LOSS = 0.05
OTHER_LOSS = 0.3
"""A new class of sound has to come out of `other`."""
FALSE_EVENT_LOSS = 0.003
"""What any class may lose to one that an event reads: each such reading is a false alert."""
CONFIRMED_LOSS = 0.1
"""Of the pools that people confirmed. One in ten may be a slip."""
TYPICAL_DISTANCE = 3.0
TYPICAL_RANK = 0.6


@dataclass(frozen=True)
class ProtectedReadings:
    """Readings of one class that the original gets right, and of which retraining may lose only a share."""

    label: str
    readings: Array
    headroom: Array
    """For each reading, the log-likelihood per tick at which a new model in the bank would win it."""
    allowed_loss: float


@dataclass(frozen=True)
class Guard:
    """The limits on how much of each class retraining may lose, and the draws that measure the loss."""

    original: Bank
    event_scores: Mapping[str, float]
    """For each class that an event reads, the score at which the event may start."""
    drawn: Sequence[ProtectedReadings]

    @classmethod
    def of(cls, original: Bank, event_scores: Mapping[str, float], rng: np.random.Generator) -> "Guard":
        blank = cls(original, event_scores, [])
        allowed = {OTHER: OTHER_LOSS} | dict.fromkeys(event_scores, EVENT_LOSS)
        drawn = [
            blank._protected(label, original.draw(label, DRAWS, rng), allowed.get(label, PLAIN_LOSS))
            for label in original.labels
        ]
        return cls(original, event_scores, [each for each in drawn if len(each.readings)])

    def bar(self, label: str) -> float:
        """The score at which a reading counts as of this class."""
        return self.event_scores.get(label, 0.5)

    def confirmed(self, exemplars: Sequence[Exemplar]) -> list[ProtectedReadings]:
        """Each pool stands for the readings round it, or a narrow correction could pass it by."""
        rng, found = np.random.default_rng(0), []
        for label in self.original.labels:
            if own := [each for each in exemplars if each.label == label and not each.rival]:
                shape = (DRAWS_PER_POOL, len(own[0].mean))
                readings = [rng.normal(each.mean, np.sqrt(each.variance), shape) for each in own]
                found.append(
                    self._protected(label, np.vstack([each.mean for each in own] + readings), CONFIRMED_LOSS)
                )
        return [each for each in found if len(each.readings)]

    def allowed_loss(self, protected: ProtectedReadings, taker: str) -> float:
        return FALSE_EVENT_LOSS if taker in self.event_scores else protected.allowed_loss

    def is_typical(self, readings: Array, label: str) -> bool:
        """Whether readings lie round the centre of an event's class, and are likelier than most of its draws.

        One room's real glass is a small part of all glass, so it could be silenced within the allowed loss.
        """
        draws = next((each.readings for each in self.drawn if each.label == label), None)
        if draws is None or label not in self.event_scores:
            return False
        away = readings.mean(axis=0) - self.original.centre(label)
        if away @ np.linalg.solve(self.original.covariance(label), away) > TYPICAL_DISTANCE**2:
            return False
        own = Bank([model for model in self.original.models if model[0] == label])
        found, drawn = (own.log_likelihoods(each).max(axis=1) for each in (readings, draws))
        return bool(np.mean(drawn < np.median(found)) > TYPICAL_RANK)

    def losses(self, adapted: Bank) -> dict[str, float]:
        """The share of each class's draws that no longer counts as that class."""
        return {
            each.label: float(np.mean(adapted.scores(each.readings)[each.label] < self.bar(each.label)))
            for each in self.drawn
        }

    def _protected(self, label: str, readings: Array, allowed_loss: float) -> ProtectedReadings:
        log_likelihoods = self.original.log_likelihoods(readings)
        surplus = self.original.scores_from(log_likelihoods)[label] / self.bar(label) - 1
        is_right = surplus > 0
        log_total = log_sum_exp(log_likelihoods[is_right] / TEMPERATURE, axis=1) if is_right.any() else 0
        headroom = (log_total + np.log(surplus[is_right])) * TEMPERATURE / SEQUENCE_TICKS
        return ProtectedReadings(label, readings[is_right], headroom, allowed_loss)
