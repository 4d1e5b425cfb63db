"""A retraining in words and in JSON."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from roomseer_edge.samples.sample import Sample
from roomseer_trainer.retrain import Retraining, foreign_remedy, why_not_learned
from roomseer_trainer.retrain.adaptation import Adaptation, Finding
from roomseer_trainer.retrain.labels import HEADER

TO_CHECK = "These were marked wrong, but are unlike the others, and may be real events. They were left out"
_EPISODES = (
    "Where episodes are held out, most samples come from one room and one day. "
    "The result then says little of other rooms."
)


def lines(retraining: Retraining, labels_path: Path) -> Iterator[str]:
    """For the terminal."""
    yield from inputs(retraining)
    for adaptation in retraining.adaptations:
        for each in adaptation.findings:
            before, held_out, written = scores(retraining, adaptation, each)
            yield (
                f"{adaptation.task}, `{each.topic}`: of {each.samples} samples, the deployed model "
                f"gets {before} right, and retraining {held_out} in held-out {each.held_out}."
                + ("" if written is None else f" The new bundle gets {written} right.")
            )
        if losses := ", ".join(
            f"{label} {loss:.1%}" for label, loss in losses_of(retraining, adaptation).items()
        ):
            yield f"{adaptation.task}, estimated loss on draws from the first-trained classes: {losses}."
    yield from cautions(retraining)
    if samples := to_check(retraining):
        yield f"Verdicts to check. {TO_CHECK}:"
        yield from (f"  {each.time}  {each.device},{each.id}  {each.thought}" for each in samples)
    if retraining.questions:
        yield "Most worth labelling:"
        for question in retraining.questions:
            origin = f"{question.sample.time}  {question.sample.device},{question.sample.id}"
            yield f"  {origin}  {question.likeliest} ({question.probability:.0%}), or {question.runner_up}"
        yield how_to_label(labels_path)


def inputs(retraining: Retraining) -> Iterator[str]:
    reasons = Counter(sample.reason for sample in retraining.used)
    yield f"Samples: {reasons['alert']} of alerts, {reasons['taught']} taught, {reasons['doubt']} doubtful."
    yield from (f"Skipped {count}: {reason}." for reason, count in retraining.skipped.items())
    if retraining.foreign_samples:
        count = len(retraining.foreign_samples)
        yield f"The {count} with other features cannot serve. {foreign_remedy(retraining.foreign_samples)}."
    for task, count in retraining.foreign_pools.items():
        yield (
            f"{count} pools of `{task}` in retrained/memory/ cannot serve: another bundle learned them, "
            "on other features. They are kept, and serve with it as --base. Teach this base those anew."
        )
    if rare := [f"`{label}`" for adaptation in retraining.adaptations for label in adaptation.rare_labels]:
        yield f"Too rare for a class of their own, and taken as `other`: {', '.join(rare)}."


def scores(retraining: Retraining, adaptation: Adaptation, finding: Finding) -> tuple[int, int, int | None]:
    """The samples that are right as deployed, when held out, and by the new bundle, if there is one."""
    before = finding.samples - finding.mistakes
    written = adaptation.right_as_fitted.get(finding.topic, 0) if adaptation.fitted else before
    return before, before + finding.mended - finding.broken, written if retraining.tasks else None


def losses_of(retraining: Retraining, adaptation: Adaptation) -> dict[str, float]:
    """Of the new bundle."""
    is_written = retraining.tasks and adaptation.fitted
    return {label: loss for label, loss in adaptation.losses.items() if is_written and loss >= 0.0005}


def cautions(retraining: Retraining) -> Iterator[str]:
    for adaptation in retraining.adaptations:
        if adaptation.is_memory_lost:
            yield (
                f"The pools from which the base's `{adaptation.task}` was retrained are not on this "
                "workstation. What it learned from samples that are gone may be forgotten."
            )
        if retraining.tasks and adaptation.fitted:
            for denied in sorted(
                {each.denied for each in adaptation.findings if each.denied and each.is_learned}
            ):
                yield f"Real `{denied}` like these samples will be missed. Be sure that none was real."
            if adaptation.relapsed:
                yield f"The new bundle gets {adaptation.relapsed} samples of earlier retrainings wrong again."
            yield from (f"Left out: {why_not_learned(each)}." for each in adaptation.left_out.values())
        elif retraining.tasks and adaptation.findings:
            yield f"`{adaptation.task}` is unchanged."
    if any(
        each.held_out == "episodes" for adaptation in retraining.adaptations for each in adaptation.findings
    ):
        yield _EPISODES


def to_check(retraining: Retraining) -> list[Sample]:
    return [sample for adaptation in retraining.adaptations for sample in adaptation.to_check]


def how_to_label(labels_path: Path) -> str:
    return f"To label one, add a line to {labels_path}, under the header {','.join(HEADER)}"


def as_json(retraining: Retraining) -> dict[str, Any]:
    tasks = {
        adaptation.task: {
            "findings": [asdict(each) | {"learned": each.is_learned} for each in adaptation.findings],
            "right_as_written": adaptation.right_as_fitted if retraining.tasks else {},
            "losses": adaptation.losses,
            "relapsed": adaptation.relapsed,
            "memory_lost": adaptation.is_memory_lost,
        }
        for adaptation in retraining.adaptations
    }
    questions = [
        each.sample.model_dump(include={"device", "id", "time", "task"})
        | {
            "likeliest": each.likeliest,
            "probability": round(each.probability, 3),
            "runner_up": each.runner_up,
        }
        for each in retraining.questions
    ]
    return {
        "better": retraining.refusal is None,
        "reason": retraining.refusal,
        "samples": len(retraining.used),
        "skipped": retraining.skipped,
        "skipped_memory": retraining.foreign_pools,
        "tasks": tasks,
        "verdicts_to_check": [
            each.model_dump(include={"device", "id", "time"}) for each in to_check(retraining)
        ],
        "worth_labelling": questions,
    }
