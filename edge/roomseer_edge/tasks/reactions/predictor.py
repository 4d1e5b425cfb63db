"""Foresee two people's poses, and carry on for whoever is not measured."""

from collections.abc import Mapping

import numpy as np

from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.reactions.memory import MEMORY_STEPS, histories_of, memories_of
from roomseer_edge.tasks.reactions.pair import PEOPLE

TASK = "reactions"
FEATURES = "pose-memory-1"
GRAPH = "predictor"
HORIZONS = (1, 10)
"""In steps. Each has its own experts, since ten short predictions in a row add up their errors."""
OUTPUTS = ("next_change", "later_change", "answer")
"""The change of pose at each horizon, and the partner's next pose from the other's history alone."""
_ANSWER_PULL = 0.5


class Predictor:
    """The fitted model of reactions: from a history of poses to the next ones."""

    def __init__(self, graph: Graph, tables: Mapping[str, Array]) -> None:
        self._graph = graph
        self.columns: list[str] = tables["columns"].tolist()
        self.is_partner = np.char.startswith(tables["columns"], PEOPLE[1])
        self.scale, self.rest = tables["scale"], tables["rest"]
        self.lowest, self.highest = tables["lowest"], tables["highest"]

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Predictor":
        bundle.task(TASK, FEATURES)
        return cls(bundle.graph(f"{TASK}/{GRAPH}"), bundle.tables(TASK))

    def predict(self, histories: Array) -> Array:
        """For each of `OUTPUTS`, poses (histories, columns). None leads further out of training's range."""
        now = histories[:, 0]
        next_change, later_change, answer = self._graph(memories=memories_of(histories, self.scale))
        poses = now + np.array([next_change, later_change, next_change])
        poses[-1][:, self.is_partner] = answer
        return np.asarray(np.clip(poses, np.minimum(self.lowest, now), np.maximum(self.highest, now)))

    def partner_miss(self, predicted: Array, real: Array) -> Array:
        """How far the partner is from a prediction, along the last axis."""
        return np.asarray(np.linalg.norm(((real - predicted) / self.scale)[..., self.is_partner], axis=-1))


class Exchange:
    """Two people's poses, step by step. What is not measured is taken from the last prediction.

    Without the partner that is interaction, with gaps it is feedback, and with nothing it is simulation.
    """

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._history: Array | None = None
        self._partner_unseen_steps = MEMORY_STEPS
        self.expected = self.ahead = predictor.rest
        """The poses at the two horizons."""

    def advance(self, measured: Array) -> Array:
        """The pose, with each NaN filled in."""
        pose = np.where(np.isnan(measured), self.expected, measured)
        older = histories_of(pose[None])[0] if self._history is None else self._history
        self._history = np.vstack([pose, older[:-1]])
        self.expected, self.ahead, answer = self._predictor.predict(self._history[None])[:, 0]
        is_partner_seen = np.isfinite(measured[self._predictor.is_partner]).any()
        self._partner_unseen_steps = 0 if is_partner_seen else self._partner_unseen_steps + 1
        if self._partner_unseen_steps > MEMORY_STEPS:  # or the partner would mostly continue its own motion
            self.expected = self.expected + _ANSWER_PULL * (answer - self.expected)
        return pose
