"""What a device reports that it runs, in sentences. Nothing here comes from the site's settings."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from roomseer_deploy.fleet.device import Report
from roomseer_deploy.privacy.wording import counted, spaced
from roomseer_edge.config.regions import covered_pixels
from roomseer_edge.core.chunks import Sensor
from roomseer_edge.core.names import listed
from roomseer_edge.device.running import Running
from roomseer_edge.samples.store import KEPT_DAYS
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
    yield "It neither stores nor publishes pictures, sound or words, and it recognises nobody."
    if "camera" in running.sensors:
        yield "An administrator can look at its live picture, as when setting it up. That stores nothing."


def task_sentence(name: str, labels: Sequence[str] = ()) -> str:
    """A device may run a task that this workstation's software does not know."""
    task = TASKS.get(name)
    description = (task and task.description) or f'what its task "{name}" gives, which is not described here'
    classes = f" ({', '.join(map(spaced, labels))})" if labels else ""
    return f"{description[0].upper()}{description[1:]}{classes}."


def tasks(running: Running) -> Iterator[str]:
    yield from starmap(task_sentence, running.tasks.items())
    if running.zones and "presence" in running.tasks:
        yield f"How many people are in each of these zones: {listed(running.zones)}."
    yield "How the device and its sensors are doing, such as that the picture is dark."


def unused_tasks(running: Running) -> list[str]:
    return [
        task_sentence(name) for name, task in TASKS.items() if task.description and name not in running.tasks
    ]


def alerts(running: Running) -> Iterator[str]:
    able = {name: watched for name, watched in running.rules.items() if name not in running.dead_rules}
    on_room = [
        spaced(name if watched == name else f"{name} ({watched})")
        for name, watched in able.items()
        if not watched.startswith(tuple(f"{sensor} is " for sensor in _SENSORS))
    ]
    if on_room:
        yield f"It raises alerts by these rules: {listed(on_room)}."
    else:
        yield "It raises no alert on what happens in the room."
    if on_sensors := len(able) - len(on_room):
        yield f"It has {counted(on_sensors, 'rule')} for alerts on the state of its own sensors."
    if able:
        yield "An alert gives the time, and the event or the state of the room that lay behind it."


def blanking(running: Running) -> str:
    if not running.privacy_masks:
        return "No part of the picture is blanked."
    share = covered_pixels(running.privacy_masks.values(), _MASK_GRID_HW).mean()
    return (
        f"About {share:.0%} of the picture is blanked before any analysis: {listed(running.privacy_masks)}."
    )


def masks(running: Running) -> Iterator[str]:
    if "camera" not in running.sensors:
        return
    yield blanking(running)
    if running.ignore_masks:
        yield f"These parts are seen, but nobody in them is counted: {listed(running.ignore_masks)}."
    if running.rotation:
        yield f"The picture is turned by {running.rotation} degrees."


def pause_hours(running: Running) -> str:
    if not running.pause_hours:
        return "It has no pause hours, so it senses day and night unless somebody pauses it."
    zone = running.time_zone or "the device's own time zone"
    return f"Its sensors are closed at these times: {running.pause_hours} ({zone})."


def pause_state(report: Report) -> str:
    if not report.is_paused:
        return "It was not paused when it reported."
    return f"When it reported, it was {' '.join(filter(None, ['paused', report.paused]))}."


def samples(running: Running) -> str:
    if not running.keeps_samples:
        return "The device keeps no samples for retraining."
    return (
        "The device keeps samples for retraining: averages over a second or more, from which no word or face "
        f"can be rebuilt. They are encrypted, stay on it for {KEPT_DAYS} days, and the site can collect them."
    )
