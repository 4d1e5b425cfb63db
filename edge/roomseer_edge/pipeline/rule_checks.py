"""Whether a config's rules fit the fields of `state`. The tasks declare those, so `Config` cannot tell."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from roomseer_edge.config.device import Config
from roomseer_edge.config.rules import Rule
from roomseer_edge.config.strict import suggestion
from roomseer_edge.core.chunks import Sensor
from roomseer_edge.core.errors import InputError
from roomseer_edge.tasks.declaration import StateField
from roomseer_edge.tasks.registry import STATE_FIELDS

WATCHABLE_STATES = {name: field for name, field in STATE_FIELDS.items() if field.kind != "detail"} | {
    sensor: StateField(sensor, "class") for sensor in get_args(Sensor)
}


def read_config(path: Path) -> Config:
    """A device's settings, with their rules checked."""
    config = Config.read(path)
    check_rules(config.rules, path)
    return config


def checked_config(fields: dict[str, Any], origin: object) -> Config:
    """The same, from the keys of a config file."""
    config = Config.checked(fields, origin)
    check_rules(config.rules, origin)
    return config


def check_rules(rules: Iterable[Rule], origin: object) -> None:
    """Refuses a rule on a state that no task has, or one that does not suit its state."""
    for number, rule in enumerate(rules, 1):
        if rule.state is not None and (mistake := _mistake(rule, rule.state)):
            cause, remedy = mistake
            raise InputError(origin, f"rules #{number}: {cause}", remedy)


def _mistake(rule: Rule, state: str) -> tuple[str, str] | None:
    """Its cause and its remedy."""
    if (field := WATCHABLE_STATES.get(state)) is None:
        return f"there is no state {state}", suggestion(state, WATCHABLE_STATES)
    types = {type(value) for value in rule.equals}
    if field.kind == "count" and (types - {int} or not (rule.equals or rule.has_limit)):
        return f"{state} is a count", "Give `above`, `below` or `equals` a whole number"
    if field.kind == "class" and (types != {str} or rule.has_limit):
        return f"{state} is a class", "Give `equals` a name, or a list of names"
    if field.kind == "flag" and (types - {bool} or rule.has_limit):
        return f"{state} is true or false", "Write `equals = false`, or nothing for true"
    if rule.above is not None and rule.below is not None and rule.below - rule.above < 2:
        return f"no count is above {rule.above} and below {rule.below}", "Write two rules"
    if rule.zone and not field.has_zones:
        return f"{state} has no zones", "Remove `zone`"
    if rule.min_confidence and not field.has_confidence:
        return f"{state} has no confidence", "Remove `min_confidence`"
    return None
