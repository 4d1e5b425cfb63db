"""Retrain one task, and judge the result against the deployed one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from roomseer_edge.samples.sample import Sample
from roomseer_export.fitted import FittedTask
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.retrain.consistency import scrambling
from roomseer_trainer.retrain.corrections import adapt
from roomseer_trainer.retrain.examples import Example, examples_of, unlabelled_of
from roomseer_trainer.retrain.folds import FOLDS, deal
from roomseer_trainer.retrain.guard import CONFIRMED_LOSS, Guard
from roomseer_trainer.retrain.memory import Exemplar, Memory, within_capacity

MIN_MENDED = 3
MIN_MENDED_SHARE = 0.5
CHANCE_DEVIATIONS = 4
"""By this many standard errors, fresh draws may lose more than those that set the limits."""


@dataclass(frozen=True)
class Finding:
    """How the two models did on the held-out samples of one topic, such as `other, not glass_break`."""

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

    @property
    def is_learned(self) -> bool:
        return not self.is_real_thing and self.mended >= max(MIN_MENDED, MIN_MENDED_SHARE * self.mistakes)

    @property
    def is_harmed(self) -> bool:
        return self.broken - self.mended > CONFIRMED_LOSS * self.samples


@dataclass
class Trial:
    task: str
    bank: Bank
    """The better of the two."""
    findings: list[Finding] = field(default_factory=list)
    retracted: int = 0
    """Pools that the base learned under a label that has since been changed."""
    losses: dict[str, float] = field(default_factory=dict)
    """Of each class's draws, since the task was first trained."""
    objection: str | None = None
    """Why the samples or the result are not to be trusted."""
    fitted: FittedTask | None = None
    """Only if it is better."""


def run_trial(
    task: FittedTask, samples: Sequence[Sample], event_scores: Mapping[str, float], seed: int
) -> Trial:
    memory, rng = Memory.of(task), np.random.default_rng(seed)
    trial = Trial(task.name, memory.deployed)
    guard = Guard.of(memory.original, event_scores, rng)
    examples = examples_of(samples, guard, memory.deployed.labels)
    if objection := scrambling(examples, rng):
        trial.objection = objection
        return trial

    labels = {each.key: each.label for example in examples for each in example.exemplars}
    remembered = [each for each in memory.exemplars if labels.get(each.key, each.label) == each.label]
    trial.retracted = len(memory.exemplars) - len(remembered)
    known = {each.key for each in remembered}
    fresh = [example for example in examples if known.isdisjoint(each.key for each in example.exemplars)]
    unlabelled = [each for each in unlabelled_of(samples) if each.key not in labels and each.key not in known]
    learner = _Learner(guard, memory.deployed, remembered, unlabelled, seed)

    # What cannot be learned is left out, and the rest is judged again without it.
    trial.findings = learner.findings(fresh, fresh)
    learned = {finding.topic for finding in trial.findings if finding.is_learned}
    taken = [example for example in fresh if example.topic in learned or example.is_right(memory.deployed)]
    if learned and len(taken) < len(fresh):
        again = zip(trial.findings, learner.findings(taken, fresh), strict=True)
        trial.findings = [new if new.topic in learned or new.broken else old for old, new in again]
    if not (trial.retracted or any(finding.is_learned for finding in trial.findings)):
        return trial

    exemplars, adapted = learner.fit(taken)
    fresh_guard = Guard.of(memory.original, event_scores, rng)
    trial.losses = fresh_guard.losses(adapted)
    trial.objection = _harm(trial, fresh_guard) or _forgetting(remembered, memory.deployed, adapted, guard)
    if not trial.objection:
        trial.bank, trial.fitted = adapted, memory.task_with(adapted, exemplars)
    return trial


@dataclass(frozen=True)
class _Learner:
    guard: Guard
    deployed: Bank
    remembered: list[Exemplar]
    unlabelled: list[Exemplar]
    seed: int

    def fit(self, examples: Sequence[Example]) -> tuple[list[Exemplar], Bank]:
        new = [each for example in examples for each in example.exemplars]
        exemplars = within_capacity([*self.remembered, *new])
        return exemplars, adapt(self.guard, exemplars, self.unlabelled, self.seed)

    def findings(self, teaching: Sequence[Example], judged: Sequence[Example]) -> list[Finding]:
        """Cross-validation, with each topic dealt round the folds by itself."""
        topics = {
            topic: [each for each in judged if each.topic == topic]
            for topic in sorted({each.topic for each in judged})
        }
        units: dict[str, str] = {}
        fold_of: dict[int, int] = {}
        for topic, own in topics.items():
            units[topic], folds = deal([each.sample for each in own])
            fold_of |= dict(zip(map(id, own), folds, strict=True))
        banks = {
            fold: self.fit([each for each in teaching if fold_of[id(each)] != fold])[1]
            for fold in range(FOLDS)
            if fold in fold_of.values()
        }
        findings = []
        for topic, own in topics.items():
            before = np.array([each.is_right(self.deployed) for each in own])
            after = np.array([each.is_right(banks[fold_of[id(each)]]) for each in own])
            mistakes, mended, broken = map(int, np.sum([~before, after & ~before, before & ~after], axis=1))
            is_real_thing = self.guard.is_typical(np.concatenate([e.means for e in own]), own[0].denied or "")
            findings.append(
                Finding(topic, own[0].denied, units[topic], len(own), mistakes, mended, broken, is_real_thing)
            )
        return findings


def _harm(trial: Trial, guard: Guard) -> str | None:
    for finding in trial.findings:
        if finding.is_harmed:
            return (
                f"it gets {finding.broken} of the {finding.samples} held-out samples of `{finding.topic}` "
                "wrong, which the deployed model gets right. The labels contradict each other: check them"
            )
    for each in guard.drawn:
        by_chance = CHANCE_DEVIATIONS * np.sqrt(each.allowed_loss / len(each.readings))
        if (loss := trial.losses[each.label]) > each.allowed_loss + by_chance:
            return f"it would miss {loss:.1%} of `{each.label}`. Check the labels"
    return None


def _forgetting(remembered: Sequence[Exemplar], deployed: Bank, adapted: Bank, guard: Guard) -> str | None:
    """Earlier retrainings' mistakes must stay mended."""
    for label, rival in sorted(
        {(each.label, each.rival) for each in remembered if each.rival in adapted.labels}
    ):
        means = np.array([each.mean for each in remembered if (each.label, each.rival) == (label, rival)])
        before, after = (
            np.mean(bank.scores(means)[rival] < guard.bar(rival)) for bank in (deployed, adapted)
        )
        if before - after > 2 * CONFIRMED_LOSS:
            return f"it would take an earlier `{label}` for `{rival}` again. Check the labels"
    return None
