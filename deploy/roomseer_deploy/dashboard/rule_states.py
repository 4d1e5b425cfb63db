"""Why each of a room's rules is quiet: as its device says, and what a device leaves unsaid."""

import re
from contextlib import suppress

from roomseer_deploy.dashboard.payloads import Health
from roomseer_deploy.site.folder import DEVICE_FILE, Site
from roomseer_edge.config.device import Config
from roomseer_edge.config.rules import DEFAULT_RULES, Rule
from roomseer_edge.core.chunks import Sensor
from roomseer_edge.core.errors import InputError
from roomseer_edge.pipeline.hindrance import CANNOT, hindered
from roomseer_edge.tasks.registry import TASK_OF_STATE, TASKS, sensors_behind

_STARTERS_EVENTS: dict[Sensor, tuple[str, ...]] = {
    "camera": ("arrival", "departure", "fall"),
    "microphone": ("alarm", "applause", "door_slam", "glass_break", "knock", "phone_ring"),
}
_SUBJECT = re.compile(r"no (?P<event>\S+) so far|at the last (?P<last>\S+), .*|(?P<state>\w+) .*is unknown")


def written_rules(site: Site, name: str) -> list[Rule]:
    """Those in a room's settings and the default ones, whether on or off."""
    rules = dict(DEFAULT_RULES)
    with suppress(InputError):
        rules |= {rule.name: rule for rule in Config.read(site.devices_folder / name / DEVICE_FILE).rules}
    return list(rules.values())


def rule_states(health: Health, written: list[Rule]) -> dict[str, str]:
    """A device lists only the rules that it runs. Under 0.1.0 it lists them as if its sensors were well."""
    if "rules" not in health.model_fields_set:
        return {}
    off = {rule.name: "off: the device does not have it" if rule.enabled else "off" for rule in written}
    return off | {
        rule: why if CANNOT in why else hindered(why, _sensors_behind(why, health.software), health.sensors)
        for rule, why in health.rules.items()
    }


def _sensors_behind(explanation: str, software: str | None) -> set[Sensor]:
    """An event that the site has trained may go by either, which later versions say themselves."""
    if not (subject := _SUBJECT.fullmatch(explanation)):
        return set()
    if event := subject["event"] or subject["last"]:
        known = {sensor for sensor, events in _STARTERS_EVENTS.items() if event in events}
        return known or (set(_STARTERS_EVENTS) if software == "0.1.0" else set())
    task = TASK_OF_STATE.get(subject["state"])
    return sensors_behind(TASKS[task]) if task else set()
