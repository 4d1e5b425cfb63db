"""Which of a bundle's tasks a device runs, and whether its rules can fire with those."""

import logging

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.strict import suggestion
from roomseer_edge.core.errors import InputError
from roomseer_edge.pipeline.rule_checks import check_rules
from roomseer_edge.pipeline.rule_needs import dead_rules
from roomseer_edge.tasks.registry import TASKS, declared, wanted_tasks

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
    return runnable_tasks(bundle) & wanted_tasks(config)


def enabled_tasks(config: Config, bundle: Bundle) -> set[str]:
    """The tasks that a device runs. Naming a task, an event or a class that the bundle lacks is an error."""
    check_rules(config.rules, "settings")
    if unknown := set(config.off_unless_listed) - TASKS.keys():
        cause = f"there is no task {min(unknown)}"
        raise InputError("off_unless_listed", cause, suggestion(min(unknown), TASKS))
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
    for dead in dead_rules(config, bundle, tasks):
        error = InputError(f"rule {dead.rule.name}", dead.cause, dead.remedy)
        if dead.rule in config.rules:
            raise error
        if dead.is_missed:
            logger.warning("The default %s", error)
    return tasks
