"""Which of a bundle's tasks a device runs, and whether its rules can fire with those."""

import logging
from collections.abc import Collection
from typing import get_args

from roomseer_edge.bundle.networks import FACE_MESH
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.rules import Rule
from roomseer_edge.config.strict import suggestion
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import SensorStatus
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.tasks.events.detector import event_models
from roomseer_edge.tasks.parts import ADD_ONS

logger = logging.getLogger(__name__)

_READERS = {"camera": {"faces", "presence", "objects", "reactions"}, "microphone": {"sounds", "topics"}}
_READS_FACES = {"expressions", "speaker", "reactions"}
_OFF_UNLESS_LISTED = {"expressions", *ADD_ONS}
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


def usable_tasks(config: Config, bundle: Bundle) -> set[str]:
    """For a device that has gone back to an earlier bundle or settings, and must sense what it can."""
    runnable = runnable_tasks(bundle)
    return runnable - _OFF_UNLESS_LISTED if config.tasks is None else runnable & set(config.tasks)


def enabled_tasks(config: Config, bundle: Bundle) -> set[str]:
    """Naming a task, an event or a class that the bundle lacks is an error, not a quiet no-op."""
    runnable = runnable_tasks(bundle)
    tasks = usable_tasks(config, bundle) | set(config.tasks or ())
    if lacking := tasks - runnable:
        cause = f"bundle {bundle.version} cannot run {', '.join(sorted(lacking))}"
        raise InputError("tasks", cause, f"Choose from {', '.join(sorted(runnable))}")
    for task in sorted(tasks):
        inputs = [*bundle.task(task).inputs, *(["faces"] if task in _READS_FACES else [])]
        is_fed = any if task == "events" else all  # events carry on with one sense
        if inputs and not is_fed(lower in tasks for lower in inputs):
            raise InputError("tasks", f"{task} reads {' and '.join(inputs)}", "List those too")
    if "topics" in tasks:
        _check_words(config)
    for rule in config.active_rules:
        try:
            _check_rule(rule, bundle, tasks, _sensors(config, tasks))
        except InputError as error:
            if rule in config.rules:
                raise
            if rule.event and "sounds" in tasks and "microphone" in _sensors(config, tasks):
                logger.warning("The default %s", error)
    return tasks


def read_sensors(tasks: Collection[str], config: Config) -> set[str]:
    sensing = set(tasks) if config.speech_model else set(tasks) - {"topics"}
    return {sensor for sensor, readers in _READERS.items() if readers & sensing}


def needed_sensors(source: LiveSource, tasks: Collection[str], config: Config) -> LiveSource:
    """A sensor that no task reads is never opened."""
    return LiveSource(
        {sensor: each for sensor, each in source.captures.items() if sensor in read_sensors(tasks, config)}
    )


def _sensors(config: Config, tasks: Collection[str]) -> set[str]:
    is_on = {"camera": config.source != "none", "microphone": config.microphone is not False}
    return {sensor for sensor in read_sensors(tasks, config) if is_on[sensor]}


def _check_words(config: Config) -> None:
    if not (config.words_file or config.speech_model):
        raise InputError("tasks", "topics has no words to read", "Set words_file or speech_model")
    if config.speech_model and config.microphone is False:
        raise InputError("speech_model", "it needs the microphone", "Turn that on")


def _check_rule(rule: Rule, bundle: Bundle, tasks: Collection[str], sensors: Collection[str]) -> None:
    subject = f"rule {rule.name}"
    task = _TASK_OF_STATE.get(rule.state) if rule.state else "events"
    for needed in (task, "presence" if rule.zone else None):
        if needed and needed not in tasks:
            raise InputError(subject, f"it needs the task `{needed}`", "Turn that task on")
    known = bundle.task(task).labels if task else get_args(SensorStatus)
    for name in rule.equals or [rule.event]:
        if isinstance(name, str) and name not in known:
            cause = f"{rule.state} is never {name}" if rule.state else f"there is no event {name}"
            raise InputError(subject, cause, suggestion(name, known))
    cues = {cue.task for cue in event_models(bundle)[rule.event].cues} if rule.event else {task or ""}
    senses = {sensor for sensor, readers in _READERS.items() if readers & cues or sensor == rule.state}
    if senses and not (senses & set(sensors) and (not rule.event or cues & set(tasks))):
        cause = f"it needs the {' or the '.join(sorted(senses))}"
        raise InputError(subject, cause, "Turn that on, with a task that reads it")
