"""Retrain one task, and judge the result against the deployed one."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from roomseer_edge.samples.sample import Sample
from roomseer_export.fitted import FittedTask
from roomseer_trainer.progress import with_progress
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.retrain.consistency import is_stray, scrambling
from roomseer_trainer.retrain.corrections import adapt
from roomseer_trainer.retrain.examples import Example, examples_of, label_of, rare_labels, unlabelled_of
from roomseer_trainer.retrain.folds import deal
from roomseer_trainer.retrain.guard import CONFIRMED_LOSS, EMERGENCIES, Guard
from roomseer_trainer.retrain.memory import Exemplar, Memory, within_capacity

MIN_MENDED = 3
MIN_MENDED_SHARE, EMERGENCY_MENDED_SHARE = 0.5, 0.7
CHANCE_DEVIATIONS = 4
"""By this many standard errors, fresh draws may lose more than those that set the limits."""


@dataclass(frozen=True)
class Finding:
    """A comparison of the deployed and the retrained model on the held-out samples of one topic.

    A topic is a label with the alert that it denies, if any, such as `other, not glass_break`.
    """

    topic: str
    denied: str | None
    held_out: str
    """`days`, `rooms` or `episodes`."""
    samples: int
    mistakes: int
    """Of the deployed model."""
    mended: int
    broken: int
    is_real_thing: bool
    """Its alerts were marked wrong, but are typical of their class."""
    retracted: int
    """Samples that the deployed model learned under another label."""

    @property
    def is_learned(self) -> bool:
        """One mended sample may be luck, unless the deployed model was taught that very mistake."""
        least = min(self.retracted or MIN_MENDED, MIN_MENDED)
        share = EMERGENCY_MENDED_SHARE if self.denied in EMERGENCIES else MIN_MENDED_SHARE
        return not self.is_real_thing and self.mended >= max(least, share * self.mistakes)

    @property
    def is_harmed(self) -> bool:
        return self.broken - self.mended > CONFIRMED_LOSS * self.samples


@dataclass
class Adaptation:
    """The outcome of retraining one task: how it did, and the new task if that is better."""

    task: str
    bank: Bank
    """The adapted bank if it is better, or else the deployed one."""
    is_memory_lost: bool
    rare_labels: list[str]
    findings: list[Finding] = field(default_factory=list)
    """With a `fitted` task, of models that learned from the same samples as it, less those held out."""
    left_out: dict[str, Finding] = field(default_factory=dict)
    """The topics that could not be learned, each with the finding that showed it."""
    to_check: list[Sample] = field(default_factory=list)
    """Marked wrong, but unlike the others that were, and left out: they may be real events."""
    right_as_fitted: dict[str, int] = field(default_factory=dict)
    """By topic, the samples that the `fitted` task itself gets right."""
    relapsed: int = 0
    """Samples of earlier retrainings that the deployed task gets right, and the new one does not."""
    losses: dict[str, float] = field(default_factory=dict)
    """Of each class's draws, since the task was first trained."""
    objection: str | None = None
    """Why the samples or the result are not to be trusted."""
    fitted: FittedTask | None = None
    """The retrained task, if it is better than the deployed one."""
    exemplars: list[Exemplar] = field(default_factory=list)
    """What it was fitted to."""


def adapt_task(
    memory: Memory, samples: Sequence[Sample], event_scores: Mapping[str, float], seed: int
) -> Adaptation:
    rng, classes = np.random.default_rng(seed), memory.deployed.labels
    adaptation = Adaptation(
        memory.task.name, memory.deployed, memory.is_lost, sorted(rare_labels(samples, classes))
    )
    original = memory.original_for(filter(None, (label_of(each, classes) for each in samples)))
    guard = Guard.of(original, event_scores, rng)
    examples = examples_of(samples, guard, classes)

    labels = {each.key: each.meaning for example in examples for each in example.exemplars}
    unlabelled = [each for each in unlabelled_of(samples) if each.key not in labels]
    labels |= {each.key: each.meaning for each in unlabelled}  # a verdict that was withdrawn is forgotten too
    remembered = [each for each in memory.exemplars if labels.get(each.key, each.meaning) == each.meaning]
    known = {each.key for each in remembered}
    fresh = [example for example in examples if known.isdisjoint(each.key for each in example.exemplars)]
    taught = {each.key for each in memory.exemplars if each.rival}
    retracted = {example for example in fresh if any(each.key in taught for each in example.exemplars)}
    learner = _Learner(guard, memory.deployed, remembered, unlabelled, retracted, seed)

    adaptation.objection = scrambling(examples, lambda some: learner.fit(some)[1], rng)
    if adaptation.objection or not (taken := _learnable(fresh, learner, adaptation)):
        return adaptation

    exemplars, adapted = learner.fit(taken)
    fresh_guard = Guard.of(original, event_scores, rng)
    adaptation.losses = fresh_guard.losses(adapted)
    earlier = set(examples) - set(fresh)
    adaptation.relapsed = sum(
        each.is_right(memory.deployed) and not each.is_right(adapted) for each in earlier
    )
    adaptation.objection = (
        _harm(adaptation, fresh_guard)
        or _still_missed(retracted, adapted)
        or _no_gain(examples, memory.deployed, adapted)
        or _forgetting(remembered, memory.deployed, adapted, guard)
        or _forgetting_without_pools(memory, adapted)
    )
    if not adaptation.objection:
        adaptation.bank, adaptation.fitted, adaptation.exemplars = (
            adapted,
            memory.task_with(adapted, exemplars),
            exemplars,
        )
        adaptation.right_as_fitted = Counter(each.topic for each in fresh if each.is_right(adapted))
    return adaptation


def _learnable(fresh: list[Example], learner: "_Learner", adaptation: Adaptation) -> list[Example]:
    """What cannot be learned is left out, and the rest is judged again without it. Empty if all is."""
    adaptation.findings, missed = learner.judge(fresh, fresh)
    learned = {finding.topic for finding in adaptation.findings if finding.is_learned}
    false_alerts = [
        each for each in missed if each.topic in learned and each.denied in learner.guard.event_scores
    ]
    outliers, taken = [each for each in false_alerts if is_stray(each, fresh)], fresh
    adaptation.to_check = [each.sample for each in outliers]
    while learned:
        for finding in adaptation.findings:
            if finding.mistakes and finding.topic not in learned:
                adaptation.left_out.setdefault(finding.topic, finding)
        kept = [e for e in taken if e not in outliers and (e.topic in learned or learner.teaches_nothing(e))]
        if kept == taken:
            return taken
        taken, adaptation.findings = kept, learner.judge(kept, fresh)[0]
        learned &= {finding.topic for finding in adaptation.findings if finding.is_learned}
    return []


@dataclass(frozen=True)
class _Learner:
    """A fitter and cross-validator of adapted banks, on top of what earlier retrainings learned."""

    guard: Guard
    deployed: Bank
    remembered: list[Exemplar]
    unlabelled: list[Exemplar]
    retracted: set[Example]
    seed: int

    def fit(self, examples: Sequence[Example]) -> tuple[list[Exemplar], Bank]:
        new = [each for example in examples for each in example.exemplars]
        exemplars = within_capacity(list({each.key: each for each in [*self.remembered, *new]}.values()))
        return exemplars, adapt(self.guard, exemplars, self.unlabelled, self.seed)

    def teaches_nothing(self, example: Example) -> bool:
        """Whether it only confirms what the deployed or the first-trained model already does."""
        return example.is_right(self.deployed) or not any(each.rival for each in example.exemplars)

    def judge(
        self, teaching: Sequence[Example], judged: Sequence[Example]
    ) -> tuple[list[Finding], list[Example]]:
        """Cross-validation, with each topic dealt round the folds by itself. Also, what fails it."""
        topics = {
            topic: [each for each in judged if each.topic == topic]
            for topic in sorted({each.topic for each in judged})
        }
        units: dict[str, str] = {}
        fold_of: dict[Example, int] = {}
        for topic, own in topics.items():
            units[topic], folds = deal([each.sample for each in own])
            fold_of |= dict(zip(own, folds, strict=True))
        missed, findings = self._missed(teaching, fold_of), []
        for topic, own in topics.items():
            before = np.array([each.is_right(self.deployed) for each in own])
            after = np.array([each not in missed for each in own])
            mistakes, mended, broken = map(int, np.sum([~before, after & ~before, before & ~after], axis=1))
            denied, means = own[0].denied, np.concatenate([each.means for each in own])
            counts = len(own), mistakes, mended, broken
            is_real_thing = self.guard.is_typical(means, denied or "")
            retracted = len(self.retracted.intersection(own))
            findings.append(Finding(topic, denied, units[topic], *counts, is_real_thing, retracted))
        return findings, missed

    def _missed(self, teaching: Sequence[Example], fold_of: Mapping[Example, int]) -> list[Example]:
        """Those that a model gets wrong if it has learned from all but their fold."""
        banks = {
            fold: self.fit([each for each in teaching if fold_of.get(each) != fold])[1]
            for fold in with_progress(set(fold_of.values()), "Cross-validating")
        }
        return [each for each, fold in fold_of.items() if not each.is_right(banks[fold])]


def _still_missed(retracted: Collection[Example], adapted: Bank) -> str | None:
    count = sum(each.sample.verdict == "right" and not each.is_right(adapted) for each in retracted)
    return (
        f"it would still miss {count} of the alerts now marked right. Check the verdicts" if count else None
    )


def _no_gain(examples: Sequence[Example], deployed: Bank, adapted: Bank) -> str | None:
    """An objection if the final model is no better, which can happen though the folds' models were."""
    before, after = (sum(each.is_right(bank) for each in examples) for bank in (deployed, adapted))
    if after > before:
        return None
    return f"it gets {after} of the samples right, and the deployed model {before}. Check the labels"


def _forgetting_without_pools(memory: Memory, adapted: Bank) -> str | None:
    """As `_forgetting`, when the learned pools are lost: the base's added Gaussians stand in for them."""
    for label, centres in memory.learned_centres.items() if memory.is_lost else ():
        before, after = (
            np.mean(bank.scores(centres).get(label, 0) > 0.5) for bank in (memory.deployed, adapted)
        )
        if before - after > 2 * CONFIRMED_LOSS:
            return (
                f"it would forget what the base learned of `{label}`, whose pools are not here. "
                "Restore retrained/memory/, or start afresh with the first-trained bundle as --base"
            )
    return None


def _harm(adaptation: Adaptation, guard: Guard) -> str | None:
    for finding in adaptation.findings:
        if finding.is_harmed:
            return (
                f"it gets {finding.broken} of the {finding.samples} held-out samples of `{finding.topic}` "
                "wrong, which the deployed model gets right. The labels contradict each other: check them"
            )
    if adaptation.relapsed >= (mended := sum(each.mended for each in adaptation.findings)):
        return (
            f"it mends {mended} samples, but gets {adaptation.relapsed} earlier ones wrong again. "
            "Check the labels"
        )
    for each in guard.drawn:
        by_chance = CHANCE_DEVIATIONS * np.sqrt(each.allowed_loss / len(each.readings))
        if (loss := adaptation.losses[each.label]) > each.allowed_loss + by_chance:
            return f"it would miss {loss:.1%} of `{each.label}`. Check the labels"
    return None


def _forgetting(remembered: Sequence[Exemplar], deployed: Bank, adapted: Bank, guard: Guard) -> str | None:
    """An objection if mistakes that earlier retrainings mended would come back."""
    for label, rival, also_other in sorted(
        {each.mistake for each in remembered if each.rival in adapted.labels}
    ):
        means = np.array([each.mean for each in remembered if each.mistake == (label, rival, also_other)])
        judged = Bank.scores if also_other or adapted.can_lower(label, rival) else Bank.shares
        before, after = (
            np.mean(judged(bank, means)[rival] < guard.bar(rival)) for bank in (deployed, adapted)
        )
        if before - after > 2 * CONFIRMED_LOSS:
            return f"it would take an earlier `{label}` for `{rival}` again. Check the labels"
    return None
