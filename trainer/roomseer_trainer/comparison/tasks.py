"""Test the tasks that both bundles have, but not alike."""

from collections.abc import Iterator, Mapping, Sequence

from roomseer_edge.audio.classes import OTHER
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.rules import Rule
from roomseer_edge.core.names import quoted
from roomseer_edge.pipeline.selection import runnable_tasks
from roomseer_edge.samples.sample import SOUNDS
from roomseer_edge.tasks.events.detector import event_models
from roomseer_edge.tasks.registry import TASK_OF_STATE
from roomseer_trainer.comparison import banks, events
from roomseer_trainer.comparison.change import Change
from roomseer_trainer.tasks.expressions import probes

MAX_DROP = 0.1
"""Of a class's examples that are named rightly. More is a loss, if a rule watches the class."""
MIN_SHOWN = 0.02
MIN_RECOGNISED = 0.5
"""Examples that their own model mostly gets wrong say little of another."""
_SAME_IN_EVERY_ROOM = (SOUNDS, "expressions")
"""The classes of the other tasks are meant to change when a room's own are trained."""


def task_changes(old: Bundle, new: Bundle, changed: Sequence[str], rules: Sequence[Rule]) -> Iterator[Change]:
    """`changed` names the tasks that differ."""
    untested = []
    for task in changed:
        yield from banks.lesson_changes(old, new, task)
        if labels := _replaced_classes(old, new, task):
            yield Change(f"`{task}` has other models of {quoted(labels)}")
        if (shares := _recognition(old, new, task)) is not None:
            yield from _naming(task, shares, _alerting(old, task, rules))
        elif task != "events":
            untested.append(task)
    if untested:
        yield Change(f"only `roomseer evaluate` can measure the change in {quoted(untested)}")
    if {SOUNDS, "events"} & {*changed} and {SOUNDS, "events"} <= runnable_tasks(old) & runnable_tasks(new):
        yield from events.event_changes(old, new, {rule.event for rule in rules if rule.event})


def _replaced_classes(old: Bundle, new: Bundle, task: str) -> list[str]:
    """Those that both have, but from different trainings, in a task whose classes are trained one by one."""
    if task == "events":
        return events.replaced(old, new)
    return banks.replaced(old, new, task) if banks.is_comparable(old, new, task) else []


def _recognition(old: Bundle, new: Bundle, task: str) -> Mapping[str, tuple[float, float]] | None:
    """By class, the share of the old bundle's test examples that each bundle names rightly."""
    if task == "expressions":
        return probes.recognition(old, new)
    return banks.recognition(old, new, task) if banks.is_comparable(old, new, task) else None


def _naming(
    task: str, shares: Mapping[str, tuple[float, float]], alerting: Sequence[str]
) -> Iterator[Change]:
    for label, (before, after) in shares.items():
        if before >= MIN_RECOGNISED and abs(after - before) >= MIN_SHOWN:
            is_halved = task in _SAME_IN_EVERY_ROOM and label != OTHER and after < before / 2
            text = f"`{task}` recognises {after:.0%} of its tests of `{label}`, against {before:.0%} before"
            yield Change(text, is_halved or (label in alerting and before - after > MAX_DROP))


def _alerting(bundle: Bundle, task: str, rules: Sequence[Rule]) -> list[str]:
    """The task's classes that a rule watches, through a state, or through an event that is seen."""
    models = event_models(bundle) if "events" in bundle.manifest.tasks and task != SOUNDS else {}
    classes: list[str] = []
    for rule in rules:
        if TASK_OF_STATE.get(rule.state or "") == task:
            classes += [value for value in rule.equals if isinstance(value, str)] or bundle.task(task).labels
        elif rule.event in models:
            classes += [cue.label for cue in models[rule.event].cues if cue.task == task]
    return classes
