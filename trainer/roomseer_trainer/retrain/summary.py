"""A retraining in words, for the terminal and for the report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from roomseer_trainer.report import Doubt, Report
from roomseer_trainer.retrain import Retraining, why_not_learned
from roomseer_trainer.retrain.labels import HEADER
from roomseer_trainer.retrain.trial import Trial

_EPISODES = (
    "Where episodes are held out, most samples come from one room and one day. "
    "The result then says little of other rooms."
)


def findings(retraining: Retraining) -> Iterator[str]:
    reasons = Counter(sample.reason for sample in retraining.used)
    yield f"Samples: {reasons['alert']} of alerts, {reasons['taught']} taught, {reasons['doubt']} doubtful."
    yield from (f"Skipped {count}: {reason}." for reason, count in retraining.skipped.items())
    for trial in retraining.trials:
        yield from _of_trial(trial)
    if any(each.held_out == "episodes" for trial in retraining.trials for each in trial.findings):
        yield _EPISODES


def doubts(retraining: Retraining) -> list[Doubt]:
    return [
        Doubt(
            f"{each.sample.time}  {each.sample.device},{each.sample.id}",
            each.likeliest,
            each.probability,
            each.runner_up,
        )
        for each in retraining.questions
    ]


def how_to_label(labels_path: Path) -> str:
    return f"To label one, add a line to {labels_path}, under the header {','.join(HEADER)}"


def report(retraining: Retraining, conclusion: str, labels_path: Path) -> Report:
    hint = [how_to_label(labels_path)] if retraining.questions else []
    return Report(notes=[conclusion, *findings(retraining), *hint], worth_labelling=doubts(retraining))


def as_json(retraining: Retraining) -> dict[str, Any]:
    tasks = {
        trial.task: {
            "findings": [asdict(each) | {"learned": each.is_learned} for each in trial.findings],
            "losses": trial.losses,
        }
        for trial in retraining.trials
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
        "tasks": tasks,
        "worth_labelling": questions,
    }


def _of_trial(trial: Trial) -> Iterator[str]:
    for each in trial.findings:
        before = each.samples - each.mistakes
        after = before + each.mended - each.broken
        yield (
            f"{trial.task}, `{each.topic}`: of {each.samples} samples in held-out {each.held_out}, "
            f"the deployed model gets {before} right, and the retrained one {after}."
        )
        if trial.fitted and each.denied and each.is_learned:
            yield f"  Real `{each.denied}` like these samples will be missed. Be sure that none was real."
        if trial.fitted and each.mistakes and not each.is_learned:
            yield f"  Left out: {why_not_learned(each)}."
    if trial.retracted:
        yield f"{trial.task}: {trial.retracted} pools that were learned earlier have another label now."
    if trial.losses:
        losses = ", ".join(f"{label} {loss:.1%}" for label, loss in trial.losses.items() if loss >= 0.0005)
        yield f"{trial.task}, estimated loss on draws from the first-trained classes: {losses or 'none'}."
