"""Which of a bundle's tasks a device runs, and whether its rules can fire with those."""

from collections.abc import Collection
from typing import get_args

from roomseer_edge.bundle.manifest import FACE_MESH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config import Config
from roomseer_edge.errors import InputError
from roomseer_edge.messages import SensorStatus
from roomseer_edge.settings.rules import Rule
from roomseer_edge.settings.strict import suggestion

_READS_FACES = {"expressions", "speaker"}
_OFF_UNLESS_LISTED = {"expressions"}
_TASK_OF_STATE = {
    "occupied": "presence",
    "people": "presence",
    "faces": "faces",
    "speaking": "speaker",
    "sound": "sounds",
    "activity": "activity",
}


def runnable_tasks(bundle: Bundle) -> set[str]:
    """Every task of a bundle, less `expressions` if the face mesh is not there."""
    tasks = set(bundle.manifest.tasks)
    return tasks if bundle.has_graph(FACE_MESH) and "faces" in tasks else tasks - {"expressions"}


def enabled_tasks(config: Config, bundle: Bundle) -> set[str]:
    """Naming a task, an event or a class that the bundle lacks is an error, not a quiet no-op."""
    runnable = runnable_tasks(bundle)
    tasks = runnable - _OFF_UNLESS_LISTED if config.tasks is None else set(config.tasks)
    if lacking := tasks - runnable:
        cause = f"bundle {bundle.version} cannot run {', '.join(sorted(lacking))}"
        raise InputError("tasks", cause, f"Choose from {', '.join(sorted(runnable))}")
    for task in sorted(tasks):
        inputs = [*bundle.task(task).inputs, *(["faces"] if task in _READS_FACES else [])]
        is_fed = any if task == "events" else all  # events carry on with one sense
        if inputs and not is_fed(lower in tasks for lower in inputs):
            raise InputError("tasks", f"{task} reads {' and '.join(inputs)}", "List those too")
    for rule in config.rules:
        if rule.enabled:
            _check_rule(rule, bundle, tasks)
    return tasks


def _check_rule(rule: Rule, bundle: Bundle, tasks: Collection[str]) -> None:
    task = _TASK_OF_STATE.get(rule.state) if rule.state else "events"
    for needed in (task, "presence" if rule.zone else None):
        if needed and needed not in tasks:
            raise InputError(f"rule {rule.name}", f"it needs the task `{needed}`", "Turn that task on")
    known = bundle.task(task).labels if task else get_args(SensorStatus)
    for name in rule.equals or [rule.event]:
        if isinstance(name, str) and name not in known:
            cause = f"{rule.state} is never {name}" if rule.state else f"there is no event {name}"
            raise InputError(f"rule {rule.name}", cause, suggestion(name, known))
