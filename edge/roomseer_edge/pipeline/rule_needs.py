"""What a rule needs of a bundle and of a device, and which rules cannot fire for lack of it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import get_args

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.rules import Rule
from roomseer_edge.config.strict import suggestion
from roomseer_edge.core.chunks import Sensor
from roomseer_edge.core.messages import SensorStatus
from roomseer_edge.tasks.events.detector import event_models
from roomseer_edge.tasks.registry import TASK_OF_STATE, TASKS, declared, read_sensors, wanted_tasks


@dataclass(frozen=True)
class DeadRule:
    """A rule that cannot fire, and why."""

    rule: Rule
    cause: str
    remedy: str
    """For whoever is writing the rule."""
    is_missed: bool
    """False of a default rule in a room that was set not to listen."""

    @property
    def explanation(self) -> str:
        return f"cannot fire{' on all that it names' * (len(self.rule.equals) > 1)}: {self.cause}"

    @property
    def problem(self) -> str:
        return (
            f"The rule {self.rule.name} {self.explanation}. Push a bundle that fits, or change the settings."
        )


def dead_rules(config: Config, bundle: Bundle, tasks: Collection[str]) -> list[DeadRule]:
    """A default rule on a sensor that is off is not among them: it has nothing to say."""
    sensors = {sensor for sensor in read_sensors(tasks, config) if not config.is_off(sensor)}
    is_to_listen = not config.is_off("microphone") and "sounds" in wanted_tasks(config)
    return [
        DeadRule(rule, *lack, is_missed=rule in config.rules or is_to_listen)
        for rule in config.active_rules
        if (rule.event or rule in config.rules) and (lack := _lack(rule, bundle, tasks, sensors))
    ]


def tasks_by_rule(config: Config, bundle: Bundle, tasks: Collection[str]) -> dict[str, set[str]]:
    """For each rule that can fire, those of the tasks that have a part in it."""

    def with_inputs(names: Collection[str]) -> set[str]:
        running = [name for name in names if name in tasks]
        lower = (with_inputs([*bundle.task(name).inputs, *TASKS[name].reads]) for name in running)
        return set(running).union(*lower)

    dead = {each.rule.name for each in dead_rules(config, bundle, tasks)}
    return {
        rule.name: _own_tasks(rule, bundle) | with_inputs(_sensing_tasks(rule, bundle))
        for rule in config.active_rules
        if rule.name not in dead
    }


def sensors_by_rule(config: Config, bundle: Bundle, tasks: Collection[str]) -> dict[str, set[Sensor]]:
    """For each rule that can fire, the sensors that it goes by. One on a sensor's status goes by none."""
    return {rule: read_sensors(names, config) for rule, names in tasks_by_rule(config, bundle, tasks).items()}


def _lack(rule: Rule, bundle: Bundle, tasks: Collection[str], sensors: set[Sensor]) -> tuple[str, str] | None:
    """Its cause and its remedy."""
    if lacking := _own_tasks(rule, bundle).difference(tasks):
        return f"it needs the task `{min(lacking)}`", "Turn that task on"
    task = _watched_task(rule, bundle)
    known = (
        _task_of_event(bundle) if rule.event else bundle.task(task).labels if task else get_args(SensorStatus)
    )
    for name in rule.equals or [rule.event]:
        if isinstance(name, str) and name not in known:
            cause = f"{rule.state} is never {name}" if rule.state else f"there is no event {name}"
            return cause, suggestion(name, known)
    sensing = _sensing_tasks(rule, bundle)
    senses = {sensor for lower in declared(sensing) for sensor in lower.sensors}
    senses |= {sensor for sensor in get_args(Sensor) if sensor == rule.state}
    if senses and not (senses & sensors and (not rule.event or sensing & set(tasks))):
        return f"it needs the {' or the '.join(sorted(senses))}", "Turn that on, with a task that reads it"
    return None


def _watched_task(rule: Rule, bundle: Bundle) -> str | None:
    """None for a rule on a sensor's status."""
    if rule.event:
        return _task_of_event(bundle).get(rule.event, "events")
    return TASK_OF_STATE.get(rule.state or "")


def _own_tasks(rule: Rule, bundle: Bundle) -> set[str]:
    return {task for task in (_watched_task(rule, bundle), "presence" if rule.zone else None) if task}


def _sensing_tasks(rule: Rule, bundle: Bundle) -> set[str]:
    """The watched task, except that each event of `events` has senses of its own."""
    task = _watched_task(rule, bundle)
    if rule.event and task == "events":
        return {cue.task for cue in event_models(bundle)[rule.event].cues}
    return {task} if task else set()


def _task_of_event(bundle: Bundle) -> dict[str, str]:
    """For each type of event that a rule can name."""
    tasks = [task for task in declared(bundle.manifest.tasks) if task.has_open_events]
    return {name: task.name for task in tasks for name in task.event_types(bundle.task(task.name).labels)}
