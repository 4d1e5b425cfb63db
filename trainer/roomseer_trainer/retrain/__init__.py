"""Adapt a deployed bundle to the samples that its devices kept, if that makes it better.

A sample holds pools: the mean and variance of a task's readings over a second or more. For each task,
`examples` labels the pools from people's verdicts, `consistency` checks that the labels are not random,
`corrections` adds Gaussians where the HMMs were wrong, and `guard` limits what other classes lose by that.
`adaptation` cross-validates the result against the deployed task, and `memory` keeps it for the next time.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.samples.pooler import poolable_tasks
from roomseer_edge.samples.sample import ACTIVITY, SOUNDS, Sample, feature_space
from roomseer_edge.tasks.events.detector import event_models
from roomseer_export.fitted import FittedTask
from roomseer_trainer.retrain.adaptation import MIN_MENDED, Adaptation, Finding, adapt_task
from roomseer_trainer.retrain.examples import focus_of, label_of
from roomseer_trainer.retrain.memory import Memory, file_name, packed

MAX_QUESTIONS = 10
_FOREIGN = "made with other features of `{}` than the base has"


@dataclass(frozen=True)
class Question:
    """A sample worth labelling."""

    sample: Sample
    likeliest: str
    probability: float
    runner_up: str


@dataclass(frozen=True)
class Retraining:
    """The outcome of `retrain`: each task's adaptation, the samples used, and those worth labelling."""

    adaptations: list[Adaptation]
    used: list[Sample]
    skipped: dict[str, int]
    """How many samples, by the reason."""
    questions: list[Question]
    foreign_samples: list[Sample]
    """Those of the skipped that were made with other features than the base has."""
    foreign_pools: dict[str, int]
    """By task, how many pools in the memory folder were learned on other features."""

    @property
    def tasks(self) -> list[FittedTask]:
        """To put in place of the base's. None at all if there is a `refusal`."""
        is_trusted = not any(adaptation.objection for adaptation in self.adaptations)
        return [adaptation.fitted for adaptation in self.adaptations if adaptation.fitted and is_trusted]

    @property
    def memories(self) -> dict[str, bytes]:
        """The files that the next retraining of `tasks` looks for in its `memory_folder`. They hold pools."""
        return {
            file_name(adaptation.fitted): packed(adaptation.fitted, adaptation.exemplars)
            for adaptation in self.adaptations
            if adaptation.fitted
        }

    @property
    def refusal(self) -> str | None:
        if self.tasks:
            return None
        for adaptation in self.adaptations:
            if adaptation.objection:
                return f"for `{adaptation.task}`, {adaptation.objection}"
        failures = [
            finding for adaptation in self.adaptations for finding in adaptation.findings if finding.mistakes
        ]
        if failures:
            return why_not_learned(max(failures, key=lambda finding: finding.mistakes))
        if self.foreign_samples and not self.used:
            return (
                f"no sample can serve, as {len(self.foreign_samples)} were made with other features than the "
                f"base has. {foreign_remedy(self.foreign_samples)}"
            )
        return "no new labelled sample shows a mistake. Mark alerts wrong, or teach, and then collect again"


def retrain(
    base: Bundle,
    samples: Sequence[Sample],
    room: str | None = None,
    seed: int = 0,
    memory_folder: Path | None = None,
) -> Retraining:
    """For one `room`, only its own samples count, and only the lower layer changes."""
    tasks = [task for task in poolable_tasks(base, base.manifest.tasks) if not (room and task == ACTIVITY)]
    widths = {task: _width(base, task) for task in tasks}
    own = sorted((each for each in samples if room in (None, each.device)), key=_order)
    obstacles = [_obstacle(each, base, widths) for each in own]
    used = [each for each, obstacle in zip(own, obstacles, strict=True) if obstacle is None]
    foreign = [each for each, why in zip(own, obstacles, strict=True) if why == _FOREIGN.format(each.task)]
    adaptations, questions, foreign_pools = [], [], {}
    for task in tasks:
        fitted = FittedTask.from_bundle(base, task)
        if of_task := [each for each in used if each.task == task]:
            adaptations.append(
                adapt_task(Memory.of(fitted, memory_folder), of_task, _event_scores(base, task), seed)
            )
            questions += _questions(of_task, adaptations[-1])
        if memory_folder and (count := Memory.of(fitted).foreign_pools(memory_folder)):
            foreign_pools[task] = count
    questions.sort(key=lambda question: question.probability)
    skipped = dict(Counter(filter(None, obstacles)))
    return Retraining(adaptations, used, skipped, questions[:MAX_QUESTIONS], foreign, foreign_pools)


def foreign_remedy(samples: Sequence[Sample]) -> str:
    versions = " or ".join(sorted({each.bundle for each in samples}))
    return (
        f"They are kept, and serve with the bundle that made them ({versions}) as --base. "
        "For this base, mark its own alerts or teach it, and collect again"
    )


def why_not_learned(finding: Finding) -> str:
    if finding.is_real_thing:
        return (
            f"the samples of `{finding.topic}` cannot be told from the real thing, which it would miss. "
            "Check those verdicts; if they stand, mute the rule or give it hours"
        )
    if finding.retracted:
        return (
            f"unlearning the labels that were changed to `{finding.topic}` mends only {finding.mended} of "
            f"{finding.mistakes} held-out mistakes: they are like samples that keep the old label. Check both"
        )
    if finding.mistakes <= MIN_MENDED:
        return (
            f"too few samples of `{finding.topic}`: {finding.mistakes} that the deployed model gets wrong. "
            "Collect about ten, from separate occasions"
        )
    remedy = "retrain each room with --room" if finding.held_out == "rooms" else "collect more"
    return (
        f"only {finding.mended} of {finding.mistakes} held-out mistakes on `{finding.topic}` can be mended "
        f"without missing the real thing. Check that those labels are right, or {remedy}"
    )


def _order(sample: Sample) -> tuple[str, str, float, str]:
    return sample.device, sample.stream, sample.t, sample.id


def _width(base: Bundle, task: str) -> int:
    means = (table for name, table in base.tables(task).items() if name.endswith("/means"))
    return int(next(means).shape[-1])


def _obstacle(sample: Sample, base: Bundle, widths: dict[str, int]) -> str | None:
    if sample.task not in widths:
        return f"`{sample.task}` is not retrained here"
    statistics = sample.statistics.get(sample.task)
    if not (statistics and statistics.pools):
        return "too short to pool"
    is_same_size = all(len(pool.means) == widths[sample.task] for pool in statistics.pools)
    if statistics.features != feature_space(base, sample.task) or not is_same_size:
        return _FOREIGN.format(sample.task)
    return None


def _event_scores(base: Bundle, task: str) -> dict[str, float]:
    if task != SOUNDS or "events" not in base.manifest.tasks:
        return {}
    cues = [cue for model in event_models(base).values() for cue in model.cues]
    return {cue.label: cue.cuts[0] for cue in cues if (cue.task, cue.kind) == (task, "score") and cue.cuts}


def _questions(samples: Sequence[Sample], adaptation: Adaptation) -> list[Question]:
    questions = []
    for sample in samples:
        if (
            sample.verdict != "right"
            and not label_of(sample, adaptation.bank.labels)
            and (pools := focus_of(sample))
        ):
            scores = adaptation.bank.scores(np.array([pool.means for pool in pools]))
            ranking = sorted(scores, key=lambda label: -scores[label].mean())
            runner_up = ranking[min(1, len(ranking) - 1)]
            questions.append(Question(sample, ranking[0], float(scores[ranking[0]].mean()), runner_up))
    return questions
