"""How what a device reports differs from its room's settings."""

from collections.abc import Iterator, Mapping
from typing import Any

from roomseer_edge.config.device import Config
from roomseer_edge.core.names import listed
from roomseer_edge.device.running import Running
from roomseer_edge.sources.opening import is_live
from roomseer_edge.tasks.registry import read_sensors, wanted_tasks


def differences(running: Running, config: Config) -> Iterator[str]:
    asked = _asked_for(config, running)
    for noun, actual, wanted in (
        ("sensor", dict.fromkeys(running.sensors), dict.fromkeys(asked.sensors)),
        ("task", dict.fromkeys(running.tasks), dict.fromkeys(asked.tasks)),
        ("privacy mask", running.privacy_masks, asked.privacy_masks),
        ("ignore mask", running.ignore_masks, asked.ignore_masks),
        ("zone", running.zones, asked.zones),
        ("rule", running.rules, asked.rules),
    ):
        yield from _of_named(noun, actual, wanted)
    for subject, value, setting in (
        ("pause hours are", running.pause_hours, asked.pause_hours),
        ("time zone is", running.time_zone, asked.time_zone),
        ("rotation is", f"{running.rotation} degrees", f"{asked.rotation} degrees"),
        ("keeping of samples is", _on_or_off(running.keeps_samples), _on_or_off(asked.keeps_samples)),
    ):
        if value != setting:
            yield f"The device's {subject} {value or 'not set'}, but the settings say {setting or 'none'}."


def _asked_for(config: Config, running: Running) -> Running:
    """What a device with these settings would report. Only the device knows what a recording holds."""
    tasks = wanted_tasks(config)
    read = [sensor for sensor in read_sensors(tasks, config) if not config.is_off(sensor)]
    return Running.of(config, read if is_live(config.source) else running.sensors, dict.fromkeys(tasks, ()))


def _of_named(noun: str, actual: Mapping[Any, object], wanted: Mapping[Any, object]) -> Iterator[str]:
    changed = [name for name in actual if name in wanted and actual[name] != wanted[name]]
    for names, sentence in (
        (
            [name for name in actual if name not in wanted],
            "The device uses {}, which the settings leave out.",
        ),
        (
            [name for name in wanted if name not in actual],
            "The device does not use {}, which the settings ask for.",
        ),
        (changed, "The device has {} otherwise than the settings say."),
    ):
        if names:
            yield sentence.format(f"the {noun}{'s' * (len(names) > 1)} {listed(names)}")


def _on_or_off(is_on: bool) -> str:
    return "on" if is_on else "off"
