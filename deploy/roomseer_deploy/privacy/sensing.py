"""What a device reports that it runs, in sentences. Nothing here comes from the site's settings."""

from collections.abc import Iterator

from roomseer_deploy.fleet.device import Report
from roomseer_deploy.privacy.wording import listed, spaced
from roomseer_edge.config.regions import covered_pixels
from roomseer_edge.core.chunks import Sensor
from roomseer_edge.device.running import Running
from roomseer_edge.tasks.registry import TASKS

_SENSORS: tuple[Sensor, ...] = ("camera", "microphone")
_MASK_GRID_HW = (1000, 1000)


def sensors(running: Running, report: Report) -> Iterator[str]:
    for sensor in _SENSORS:
        if sensor not in running.sensors:
            yield f"It uses no {sensor}."
        elif report.sensors.get(sensor) == "absent":
            yield f"It has found no {sensor}, and would use one that is connected."
        else:
            yield f"It uses a {sensor}."
    yield "It stores and sends no picture, no sound and no words, and it recognises nobody."


def task_description(name: str) -> str:
    """A device may have newer software than this workstation."""
    task = TASKS.get(name)
    return (task and task.description) or f'what its task "{name}" gives, which is not described here'


def tasks(running: Running) -> Iterator[str]:
    for name, labels in running.tasks.items():
        description = task_description(name)
        classes = f" ({', '.join(map(spaced, labels))})" if labels else ""
        yield f"{description[0].upper()}{description[1:]}{classes}."
    if running.zones and "presence" in running.tasks:
        yield f"How many people are in each of these zones: {listed(running.zones)}."
    yield "How the device and its sensors are doing, such as that the picture is dark."


def unused_tasks(running: Running) -> Iterator[str]:
    for task in TASKS.values():
        if task.description and task.name not in running.tasks:
            yield f"{task.description[0].upper()}{task.description[1:]}."


def alerts(running: Running) -> Iterator[str]:
    if not running.rules:
        yield "It has no rule that raises an alert."
        return
    rules = (
        spaced(name) if watched == name else f"{spaced(name)} ({spaced(watched)})"
        for name, watched in running.rules.items()
    )
    yield f"Its rules for alerts are {listed(rules)}."
    yield "An alert gives the time, and the event or the state of the room that lay behind it."


def masks(running: Running) -> Iterator[str]:
    if "camera" not in running.sensors:
        return
    if running.privacy_masks:
        share = covered_pixels(running.privacy_masks.values(), _MASK_GRID_HW).mean()
        names = listed(running.privacy_masks)
        yield f"About {share:.0%} of the picture is blanked before any analysis: {names}."
    else:
        yield "No part of the picture is blanked."
    if running.ignore_masks:
        yield f"These parts are seen, but nobody in them is counted: {listed(running.ignore_masks)}."
    if running.rotation:
        yield f"The picture is turned by {running.rotation} degrees."


def pause_hours(running: Running) -> str:
    if not running.pause_hours:
        return "It has no pause hours, so it senses day and night."
    zone = running.time_zone or "the device's own time zone"
    return f"Its sensors are closed at these times: {running.pause_hours} ({zone})."


def pause_state(report: Report) -> str:
    if not report.is_paused:
        return "It was not paused when it reported."
    return f"When it reported, it was {' '.join(filter(None, ['paused', report.paused]))}."
