"""Which of a bundle's tasks a device runs, and whether its rules can fire with those."""

import logging
from collections.abc import Collection
from typing import get_args

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.rules import Rule
from roomseer_edge.config.strict import suggestion
from roomseer_edge.core.chunks import Sensor
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import SensorStatus
from roomseer_edge.pipeline.rule_checks import check_rules
from roomseer_edge.tasks.events.detector import event_models
from roomseer_edge.tasks.registry import TASK_OF_STATE, declared

logger = logging.getLogger(__name__)


def runnable_tasks(bundle: Bundle) -> set[str]:
    """The bundle's tasks, less those whose networks or lower tasks it lacks."""
    runnable: set[str] = set()
    for task in declared(bundle.manifest.tasks):
        if all(map(bundle.has_graph, task.networks)) and runnable.issuperset(task.reads):
            runnable.add(task.name)
    return runnable


def usable_tasks(config: Config, bundle: Bundle) -> set[str]:
    """For a device that has gone back to an earlier bundle or settings, and must sense what it can."""
    return {
        task.name
        for task in declared(runnable_tasks(bundle))
        if (task.is_on_by_default if config.tasks is None else task.name in config.tasks)
    }


def enabled_tasks(config: Config, bundle: Bundle) -> set[str]:
    """The tasks that a device runs. Naming a task, an event or a class that the bundle lacks is an error."""
    check_rules(config.rules, "settings")
    runnable = runnable_tasks(bundle)
    tasks = usable_tasks(config, bundle) | set(config.tasks or ())
    if lacking := tasks - runnable:
        cause = f"bundle {bundle.version} cannot run {', '.join(sorted(lacking))}"
        raise InputError("tasks", cause, f"Choose from {', '.join(sorted(runnable))}")
    for task in declared(tasks):
        inputs = dict.fromkeys([*bundle.task(task.name).inputs, *task.reads])
        is_fed = all if task.needs_every_input else any
        if inputs and not is_fed(lower in tasks for lower in inputs):
            raise InputError("tasks", f"{task.name} reads {' and '.join(inputs)}", "List those too")
        task.check_config(config)
    sensors = _working_sensors(tasks, config)
    for rule in config.active_rules:
        try:
            _check_rule(rule, bundle, tasks, sensors)
        except InputError as error:
            if rule in config.rules:
                raise
            if rule.event and "sounds" in tasks and "microphone" in sensors:
                logger.warning("The default %s", error)
    return tasks


def read_sensors(tasks: Collection[str], config: Config) -> set[Sensor]:
    """The sensors that these tasks read. No other is ever opened."""
    return {sensor for task in declared(tasks) if task.uses_sensors(config) for sensor in task.sensors}


def _working_sensors(tasks: Collection[str], config: Config) -> set[Sensor]:
    is_on = {"camera": config.source != "none", "microphone": config.microphone is not False}
    return {sensor for sensor in read_sensors(tasks, config) if is_on[sensor]}


def _check_rule(rule: Rule, bundle: Bundle, tasks: Collection[str], sensors: Collection[str]) -> None:
    subject = f"rule {rule.name}"
    task_of_event = _task_of_event(bundle)
    task = task_of_event.get(rule.event, "events") if rule.event else TASK_OF_STATE.get(rule.state or "")
    for needed in (task, "presence" if rule.zone else None):
        if needed and needed not in tasks:
            raise InputError(subject, f"it needs the task `{needed}`", "Turn that task on")
    known = task_of_event if rule.event else bundle.task(task).labels if task else get_args(SensorStatus)
    for name in rule.equals or [rule.event]:
        if isinstance(name, str) and name not in known:
            cause = f"{rule.state} is never {name}" if rule.state else f"there is no event {name}"
            raise InputError(subject, cause, suggestion(name, known))
    cues = {task or ""}
    if rule.event and task == "events":  # each of its events has senses of its own
        cues = {cue.task for cue in event_models(bundle)[rule.event].cues}
    senses = {sensor for lower in declared(cues) for sensor in lower.sensors}
    senses |= {sensor for sensor in get_args(Sensor) if sensor == rule.state}
    if senses and not (senses & set(sensors) and (not rule.event or cues & set(tasks))):
        cause = f"it needs the {' or the '.join(sorted(senses))}"
        raise InputError(subject, cause, "Turn that on, with a task that reads it")


def _task_of_event(bundle: Bundle) -> dict[str, str]:
    """For each type of event that a rule can name."""
    tasks = [task for task in declared(bundle.manifest.tasks) if task.has_open_events]
    return {name: task.name for task in tasks for name in task.event_types(bundle.task(task.name).labels)}
