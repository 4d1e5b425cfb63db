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
EMERGENCIES = ("alarm", "glass_break")
"""To miss one of these is far worse than a false alert, so less doubt suffices to refuse to silence them."""
TYPICAL_DISTANCE = 4.5
"""In standard deviations from a class's centre. Nothing further off is taken for the real thing."""
TYPICAL_RANK, EMERGENCY_RANK = 0.14, 0.07
"""For each standard deviation, the share of a class's draws that the real thing is surer than."""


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

    def is_typical(self, readings: Array, label: str) -> bool:
        """Whether readings are too near the centre of an event's class, and too sure of it, to be a mistake.

        One room's real glass is a small part of all glass, so it could be silenced within the allowed loss.
        """
        if label not in self.event_scores:
            return False
        draws = self.original.draw(label, DRAWS, np.random.default_rng(0))
        away = readings.mean(axis=0) - self.original.centre(label)
        distance = np.sqrt(away @ np.linalg.solve(self.original.covariance(label), away))
        found, drawn = (self.original.scores(each)[label] for each in (readings, draws))
        least_rank = distance * (EMERGENCY_RANK if label in EMERGENCIES else TYPICAL_RANK)
        return bool(distance < TYPICAL_DISTANCE and np.mean(drawn < np.median(found)) > least_rank)

    def losses(self, adapted: Bank) -> dict[str, float]:
        """The share of each class's draws that no longer counts as that class."""
        return {
            each.label: float(np.mean(adapted.scores(each.readings)[each.label] < self.bar(each.label)))
            for each in self.drawn
        }

    def _protected(self, label: str, readings: Array, allowed_loss: float) -> ProtectedReadings:
        original = self.original
        log_likelihoods = original.log_likelihoods(readings)
        surplus = original.scores_from(log_likelihoods)[label] / self.bar(label) - 1
        is_right = surplus > 0
        rivals = log_likelihoods[is_right][
            :, [original.can_lower(owner, label) for owner, _ in original.models]
        ]
        log_total = log_sum_exp(rivals / TEMPERATURE, axis=1) if is_right.any() else 0
        headroom = (log_total + np.log(surplus[is_right])) * TEMPERATURE / SEQUENCE_TICKS
        return ProtectedReadings(label, readings[is_right], headroom, allowed_loss)
