"""Turn samples into training examples: a verdict or a label says which pools are of which class."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.audio.classes import AMBIENT, OTHER, SILENCE
from roomseer_edge.core.arrays import Array
from roomseer_edge.samples.sample import PRESENCE, SOUNDS, Pool, Sample, is_label
from roomseer_edge.tasks.presence.classifier import NOBODY
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.retrain.guard import Guard
from roomseer_trainer.retrain.memory import Exemplar

FOCUS = 0.7
"""A pool is part of an alert if it scores this share of what the best one does."""
MIN_CLASS_SAMPLES = 5
"""To make a class of a name that was typed beside an alert."""
_LOWEST_BAR = 0.3
_BAR_SLACK = 0.1


@dataclass(frozen=True, eq=False)
class Example:
    """A labelled sample, reduced to the pools that its label is about."""

    sample: Sample
    label: str
    denied: str | None
    """The class of an alert that was wrong."""
    exemplars: list[Exemplar]
    bars: Array
    """For each exemplar, the score at which it counts as the denied class, or else as its label."""

    @property
    def topic(self) -> str:
        return f"{self.label}, not {self.denied}" if self.denied else self.label

    @property
    def means(self) -> Array:
        return np.array([each.mean for each in self.exemplars])

    def is_right(self, bank: Bank) -> bool:
        """One second is enough to raise an alert. A lesson is right if half of it is."""
        scores = _judged(self.sample, bank, self.means)
        score = scores.get(self.denied or self.label, np.zeros(len(self.bars)))
        reached = score >= self.bars
        if self.sample.reason == "taught":  # `state` shows the best class, even if it has less than half
            reached |= (self.bars <= 0.5) & (score == np.max(list(scores.values()), axis=0))
        if self.denied:
            return not reached.any()
        return bool(reached.mean() >= 0.5 if self.sample.reason == "taught" else reached.any())


def label_of(sample: Sample, classes: Sequence[str]) -> str | None:
    """None if nobody has said, or has said only what it is not, and that leaves several classes."""
    label = sample.thought if sample.verdict == "right" else sample.label
    is_usable = label and (label in classes or (is_label(label) and sample.task != PRESENCE))
    if sample.verdict == "wrong" and (not is_usable or label == sample.thought):
        said_occupied = sample.thought != NOBODY and bool(sample.event or sample.state == "occupied")
        return {SOUNDS: OTHER, PRESENCE: NOBODY if said_occupied else None}.get(sample.task)
    if not is_usable or (sample.verdict == "right" and label not in [*classes, SILENCE]):
        return None
    return AMBIENT if (sample.task, label) == (SOUNDS, SILENCE) else label


def rare_labels(samples: Sequence[Sample], classes: Sequence[str]) -> set[str]:
    """New names of sounds that are too rare to learn, such as one spelling of several."""
    named = [(each, label_of(each, classes)) for each in samples if each.task == SOUNDS]
    counts = Counter(label for _, label in named if label and label not in classes)
    taught = {label for each, label in named if each.reason == "taught"}
    return {label for label, count in counts.items() if count < MIN_CLASS_SAMPLES and label not in taught}


def examples_of(samples: Sequence[Sample], guard: Guard, classes: Sequence[str]) -> list[Example]:
    """Samples that overlap share pools. Each pool counts once, and for an alert before a lesson."""
    examples, used, rare = [], set[str](), rare_labels(samples, classes)
    for sample in sorted(samples, key=lambda each: each.reason == "taught"):
        if label := label_of(sample, classes):
            pools = _lesson_pools(sample, label) if sample.reason == "taught" else focus_of(sample)
            if pools := [pool for pool in pools if pool_key(sample, pool) not in used]:
                used |= {pool_key(sample, pool) for pool in pools}
                examples.append(_example(sample, OTHER if label in rare else label, pools, guard))
    return examples


def unlabelled_of(samples: Sequence[Sample]) -> list[Exemplar]:
    return [
        Exemplar(
            pool_key(sample, pool), "", sample.thought or "", np.array(pool.means), np.array(pool.variances)
        )
        for sample in samples
        if sample.verdict is None and sample.label is None
        for pool in focus_of(sample)
    ]


def focus_of(sample: Sample) -> list[Pool]:
    """The pools that an alert or a doubt was about, without the quiet round them."""
    pools = sample.statistics[sample.task].pools
    strengths = [pool.scores.get(sample.thought or "", 0.0) for pool in pools]
    if not any(strengths):  # an event with an HMM of its own, or an activity
        return [pool for pool in pools if not _is_quiet(pool) and pool.start_s <= sample.t]
    return [
        pool for pool, strength in zip(pools, strengths, strict=True) if strength >= FOCUS * max(strengths)
    ]


def pool_key(sample: Sample, pool: Pool) -> str:
    return hashlib.sha256(
        repr((sample.device, sample.stream, pool.start_s, pool.means)).encode()
    ).hexdigest()[:16]


def _lesson_pools(sample: Sample, label: str) -> list[Pool]:
    """The pauses in a taught sound are not that sound: a quiet room must never learn to raise alerts."""
    return [pool for pool in sample.statistics[sample.task].pools if label == AMBIENT or not _is_quiet(pool)]


def _is_quiet(pool: Pool) -> bool:
    return pool.scores.get(AMBIENT, 0) + pool.scores.get(SILENCE, 0) > 0.5


def _judged(sample: Sample, bank: Bank, means: Array) -> dict[str, Array]:
    """A lesson is about the name that a sound gets, and an alert about its class's score."""
    return bank.shares(means) if sample.reason == "taught" else bank.scores(means)


def _example(sample: Sample, label: str, pools: Sequence[Pool], guard: Guard) -> Example:
    scores = _judged(sample, guard.original, np.array([pool.means for pool in pools]))
    thought = sample.thought or ""
    denied = thought if thought != label and thought in scores else None
    bars = np.full(len(pools), guard.bar(denied or label))
    if sample.reason == "alert" and thought in scores:
        # The alert did go out, though a pool's mean may score less than its best readings did.
        bar = guard.bar(thought) if sample.event else 0.5
        bars = np.clip(scores[thought] - _BAR_SLACK, _LOWEST_BAR, bar)
    also_other = denied not in (None, OTHER) and not guard.original.can_lower(label, thought)
    exemplars = []
    for index, pool in enumerate(pools):
        rivals = {name: score[index] for name, score in scores.items() if name != label}
        is_known = not denied and label in scores and scores[label][index] >= bars[index]
        rival = "" if is_known else denied or max(rivals, key=rivals.__getitem__)
        moments = np.array(pool.means), np.array(pool.variances)
        exemplars.append(Exemplar(pool_key(sample, pool), label, rival, *moments, also_other))
    return Example(sample, label, denied, exemplars, bars)
