"""The table of tasks. Every list of tasks, or of the fields of `state`, derives from it."""

from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING, get_args

from roomseer_edge.bundle.networks import NETWORKS
from roomseer_edge.core.chunks import Sensor
from roomseer_edge.tasks.declaration import Kind, StateField, Task

if TYPE_CHECKING:
    from roomseer_edge.config.device import Config

_NAMES = (
    "faces",
    "expressions",
    "sounds",
    "presence",
    "speaker",
    "activity",
    "events",
    "objects",
    "reactions",
    "topics",
)
"""Each comes after the tasks that it reads."""

TASKS: dict[str, Task] = {name: import_module(f"{__package__}.{name}").DECLARATION for name in _NAMES}
STATE_FIELDS: dict[str, StateField] = {
    field.name: field
    for kind in get_args(Kind)
    for task in TASKS.values()
    for field in task.state
    if field.kind == kind
}
"""In the order in which they are shown: the simplest first."""
TASK_OF_STATE: dict[str, str] = {field.name: task.name for task in TASKS.values() for field in task.state}


def declared(names: Collection[str]) -> list[Task]:
    """The tasks of these names, in the table's order."""
    return [task for task in TASKS.values() if task.name in names]


def wanted_tasks(config: "Config") -> set[str]:
    """The tasks that these settings ask for, whatever the bundle."""
    if config.tasks is not None:
        return set(config.tasks)
    return {task.name for task in TASKS.values() if task.is_on_by_default} - set(config.off_unless_listed)


def sensors_behind(task: Task) -> set[Sensor]:
    """Its own, and those of the tasks that it reads."""
    return set(task.sensors).union(*map(sensors_behind, declared(task.reads)))


def read_sensors(tasks: Collection[str], config: "Config") -> set[Sensor]:
    """The sensors that these tasks read. No other is ever opened."""
    return {sensor for task in declared(tasks) if task.uses_sensors(config) for sensor in task.sensors}


def _check_table() -> None:
    """Each of these slips would otherwise leave a task, or all sound, silently unread."""
    earlier: list[Task] = []
    at_hand = {network.graph_name for network in NETWORKS}
    for task in TASKS.values():
        if lacking := {*task.reads, *task.networks} - at_hand:
            raise ValueError(
                f"{task.name} needs {', '.join(lacking)}: no earlier task or network has that name"
            )
        if task.sound_reader and any(other.sound_reader for other in earlier):
            raise ValueError(f"{task.name} is the second task with a sound_reader, and only one can have it")
        earlier.append(task)
        at_hand.add(task.name)


_check_table()
