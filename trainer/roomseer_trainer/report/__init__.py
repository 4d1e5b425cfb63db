"""What a training run found. Every section is optional; `page` turns a report into one HTML file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn.findings import Findings
from roomseer_trainer.report.chance import why_no_better_than_chance


@dataclass(frozen=True)
class HeldOut:
    """Predictions for samples whose subjects and recordings the model never saw."""

    classes: Sequence[str]
    truths: Sequence[str]
    scores: Array
    """(samples, classes) Log-probabilities, give or take a constant for each sample. The highest wins."""
    method: str
    """A sentence on how the samples were held out."""
    groups: Sequence[str] | Array | None = None
    """Each sample's subject or recording. Without them, every sample stands alone."""
    abstention: str | None = None
    """The class that means "cannot tell". It is no guess, so the check against chance omits it."""

    @property
    def answers(self) -> Array:
        return np.asarray(np.array(self.classes)[self.scores.argmax(axis=1)])

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.answers == np.array(self.truths)))


@dataclass(frozen=True)
class HeldOutNumbers:
    """A regressor's predictions for samples whose subjects and recordings it never saw."""

    truths: Array
    answers: Array
    method: str

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean((self.answers - self.truths) ** 2)))

    @property
    def mae(self) -> float:
        return float(np.mean(np.abs(self.answers - self.truths)))

    @property
    def r2(self) -> float | None:
        """The share of the truths' variance that the answers explain, if they have any."""
        return float(1 - self.rmse**2 / self.truths.var()) if np.ptp(self.truths) else None


@dataclass(frozen=True)
class NetworkDiagram:
    """A Bayesian network's features and edges, for drawing."""

    names: Sequence[str]
    edges: Sequence[tuple[int, int]]
    """(parent, child), by position in `names`."""
    class_children: Sequence[int]


@dataclass(frozen=True)
class LearningCurve:
    """Held-out accuracy against the number of labelled rows."""

    labelled_counts: Sequence[int]
    accuracies: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    """By model: from that many labelled rows alone, and with the other rows as unlabelled."""


@dataclass(frozen=True)
class ModelChoice:
    """Why `auto` chose its model."""

    reason: str
    accuracies: Mapping[str, float]
    """Each candidate's, in validation."""


@dataclass(frozen=True)
class Doubt:
    """A sample worth labelling."""

    origin: str
    """Where the user finds it: a file, a row or a time."""
    likeliest: str
    probability: float
    runner_up: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """The content of a training report."""

    notes: Sequence[str] = ()
    """Paragraphs of plain text."""
    held_out: HeldOut | None = None
    held_out_numbers: HeldOutNumbers | None = None
    findings: Findings | None = None
    choice: ModelChoice | None = None
    network: NetworkDiagram | None = None
    curve: LearningCurve | None = None
    worth_labelling: Sequence[Doubt] = ()

    @property
    def failure(self) -> str | None:
        """Why the held-out result is no better than chance, and what to do; None if better, or unknown."""
        if not (held_out := self.held_out):
            return None
        groups = np.arange(len(held_out.truths)) if held_out.groups is None else np.array(held_out.groups)
        truths, answers = np.array(held_out.truths), held_out.answers
        are_given = answers != held_out.abstention
        return why_no_better_than_chance(truths[are_given], answers[are_given], groups[are_given])
