"""A cue is the one number, from 0 to 1, that an event reads from the sound or from the picture."""

import math
from bisect import bisect_left
from collections import deque
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from roomseer_edge.audio.classes import SILENCE_DBFS
from roomseer_edge.bundle.graph import Graph
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.readings import TICKS_PER_S, Heard, Moment, Presence
from roomseer_edge.tasks.banks import TrailingBank, posteriors

MISSING = 0
"""The symbol of a cue whose sensor is absent; its levels count from 1."""
BRIDGED_GAP_S = 2.0
"""An alarm's pauses, or a second crash of the same pane, belong to one event."""
NOVELTY_TICKS = TICKS_PER_S
MAX_LOG_ODDS = 7.0
"""No one tick is surer than this, or it would decide an average alone."""


class Cue(BaseModel):
    """The manifest's description of one cue, with the cuts that turn its value into a symbol."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    task: Literal["sounds", "presence"]
    kind: Literal["score", "rise", "fall", "own_hmm", "look_hmm", "novelty"]
    """A class's score, its change over a second, or the event's own HMM against one of everything else.

    Own HMMs read the sound's embedding or the foreground's shape; `look_hmm` reads colour, edges and texture.
    `novelty` is how unlike a room's ordinary sound the last second is.
    """
    label: str
    cuts: list[float] = []
    ticks: int = Field(default=1, ge=1, le=10 * TICKS_PER_S)
    """Its odds are averaged over so many, since a sound that lasts is told better by all of it."""

    @property
    def name(self) -> str:
        return f"{self.task}.{self.label}" + ("" if self.kind == "score" else f".{self.kind}")

    @property
    def has_own_hmm(self) -> bool:
        return self.kind in ("own_hmm", "look_hmm")

    @property
    def has_own_graph(self) -> bool:
        """Such a cue reads features, and not a class."""
        return self.has_own_hmm or self.kind == "novelty"

    def features(self, reading: Heard | Presence) -> Array:
        if isinstance(reading, Heard):
            return reading.features
        return reading.occupants.look if self.kind == "look_hmm" else reading.occupants.shape

    def symbol(self, value: float | None) -> int:
        return MISSING if value is None else 1 + bisect_left(self.cuts, value)


class CueReader:
    """Gives a cue's value at each moment, or None while its sensor is missing."""

    def __init__(self, cue: Cue, own_graph: Graph | None = None) -> None:
        self.cue = cue
        self._own_bank = TrailingBank(own_graph) if own_graph and cue.has_own_hmm else None
        self._novelty = own_graph if cue.kind == "novelty" else None
        self._embeddings: deque[Array] = deque(maxlen=NOVELTY_TICKS)
        self._scores: deque[float] = deque(maxlen=TICKS_PER_S + 1)
        self._log_odds: deque[float] = deque(maxlen=cue.ticks)
        self._sensed_s = -math.inf

    def read(self, moment: Moment) -> float | None:
        value = self._read_tick(moment)
        if value is None or self.cue.ticks == 1:
            return value
        if moment.time_s - self._sensed_s > BRIDGED_GAP_S:  # the past is unknown, and counts as no event
            self._log_odds.extend([-MAX_LOG_ODDS] * self.cue.ticks)
        self._sensed_s = moment.time_s
        self._log_odds.append(_log_odds(value))
        return 1 / (1 + math.exp(-sum(self._log_odds) / self.cue.ticks))

    def _read_tick(self, moment: Moment) -> float | None:
        reading = moment.reading(self.cue.task)
        if reading is None:
            self._embeddings.clear()
            if self.cue.task == "sounds":  # whereas a room that was empty before the dark has had an arrival
                self._scores.clear()
            if self._own_bank:
                self._own_bank.forget()
            return None
        if isinstance(reading, Presence) and reading.occupants.is_correction:
            self._scores.clear()
        if self._novelty:
            self._embeddings.append(self.cue.features(reading))
        if isinstance(reading, Heard) and reading.peak_dbfs < SILENCE_DBFS:
            return 0.0
        if self._novelty:
            if len(self._embeddings) < NOVELTY_TICKS:
                return None
            _, probabilities = self._novelty(features=np.mean(self._embeddings, axis=0)[None])
            return float(probabilities[0, 1])
        if self._own_bank:
            event, rest = self._own_bank.log_likelihoods(self.cue.features(reading)[None])[0]
            if isinstance(reading, Heard):  # the sound bank has heard far more than the event's recordings
                rest = max(rest, reading.log_likelihood)
            return float(posteriors(np.array([event, rest]))[0])
        score = reading.scores[self.cue.label]
        self._scores.append(score)
        if self.cue.kind == "rise":
            return score - min(self._scores)
        return max(self._scores) - score if self.cue.kind == "fall" else score


def _log_odds(probability: float) -> float:
    doubt = math.exp(-MAX_LOG_ODDS)
    return math.log((probability + doubt) / (1 - probability + doubt))
