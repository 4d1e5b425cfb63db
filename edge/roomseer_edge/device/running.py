"""`health.running`: what a device senses and works out, as opposed to what its site has asked of it.

Every account that reads `health` gets it, so it holds no address, path or key, and no rule's message.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.config.regions import Polygon
from roomseer_edge.config.rules import Rule
from roomseer_edge.core.chunks import Sensor
from roomseer_edge.core.messages import Payload
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.pipeline.rule_needs import dead_rules
from roomseer_edge.tasks.declaration import Task
from roomseer_edge.tasks.events.detector import event_models
from roomseer_edge.tasks.registry import declared, read_sensors, sensors_behind

MAX_BYTES = 32_000
"""Half of what a workstation reads of a `health`. A longer one must not cost the rest of that message."""

_Share = Annotated[float, Field(ge=0, le=1)]
Regions = dict[str, Annotated[tuple[tuple[_Share, _Share], ...], Field(min_length=3)]]


class Running(BaseModel):
    """The sensors that a device opens, the tasks that read them, and the settings that limit both."""

    sensors: list[Sensor]
    tasks: dict[str, list[str]]
    """Each with the classes that it can publish."""
    privacy_masks: Regions
    ignore_masks: Regions
    zones: Regions
    rotation: Literal[0, 90, 180, 270]
    pause_hours: str | None
    time_zone: str | None
    keeps_samples: bool
    rules: dict[str, str]
    """What each watches, by its name."""
    dead_rules: list[str] = Field(default_factory=list)
    """Those that can never fire, with these sensors and tasks."""

    @classmethod
    def of(
        cls, config: Config, sensors: Collection[Sensor], labels: Mapping[str, Sequence[str]]
    ) -> "Running":
        """`labels` has those of each task that is on."""
        return cls.model_validate(
            {
                "sensors": sorted(sensors),
                "tasks": {
                    task.name: labels[task.name] if task.publishes_labels else []
                    for task in declared(labels)
                    if _has_input(task, config, sensors)
                },
                "privacy_masks": _rounded(config.privacy_masks),
                "ignore_masks": _rounded(config.ignore_masks),
                "zones": _rounded(config.zones),
                "rotation": config.rotation,
                "pause_hours": config.pause_hours.text if config.pause_hours else None,
                "time_zone": config.time_zone,
                "keeps_samples": bool(config.sample_key and config.site_key),
                "rules": {rule.name: _watched(rule) for rule in config.active_rules},
            }
        )


def report_of(pipeline: Pipeline) -> Payload | None:
    """None if it is too long to send."""
    config, bundle, tasks = pipeline.config, pipeline.bundle, pipeline.tasks
    # A recording has its sound track whether or not a task reads it.
    sensors = [sensor for sensor in read_sensors(tasks, config) if pipeline.sensors.fitted[sensor]]
    running = Running.of(config, sensors, {task: bundle.task(task).labels for task in tasks})
    if "events" in running.tasks:
        running.tasks["events"] = _detectable_events(bundle, running.tasks)
    # A rule that names several values may still fire on one.
    dead = (each.rule for each in dead_rules(config, bundle, tasks))
    running.dead_rules = [rule.name for rule in dead if len(rule.equals) <= 1]
    report = running.model_dump(mode="json")
    return report if len(json.dumps(report)) <= MAX_BYTES else None


def _detectable_events(bundle: Bundle, tasks: Collection[str]) -> list[str]:
    """Each event has senses of its own, so a room without a microphone tells of no knock."""
    return [
        name for name, model in event_models(bundle).items() if any(cue.task in tasks for cue in model.cues)
    ]


def _has_input(task: Task, config: Config, sensors: Collection[Sensor]) -> bool:
    """A task that lacks one of its sensors is loaded, and works out nothing. `activity` needs both."""
    return not task.uses_sensors(config) or sensors_behind(task).issubset(sensors)


def _rounded(regions: Mapping[str, Polygon]) -> dict[str, Polygon]:
    return {name: tuple((round(x, 4), round(y, 4)) for x, y in each) for name, each in regions.items()}


def _watched(rule: Rule) -> str:
    """Such as "people above 4, in zone desk, for 60 s, mon-fri"."""
    subject = [
        rule.event or rule.state,
        rule.equals and "is " + " or ".join(str(value).lower() for value in rule.equals),
        rule.above is not None and f"above {rule.above}",
        rule.below is not None and f"below {rule.below}",
    ]
    parts = [
        " ".join(word for word in subject if isinstance(word, str)),
        rule.zone and f"in zone {rule.zone}",
        rule.min_duration_s and f"for {rule.min_duration_s:g} s",
        rule.hours and rule.hours.text,
    ]
    return ", ".join(part for part in parts if isinstance(part, str))
