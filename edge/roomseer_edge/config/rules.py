"""Alert rules, as they are written."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from roomseer_edge.config.hours import Hours
from roomseer_edge.config.strict import Table, as_list


class Rule(Table):
    """A condition on an event or a state that raises an alert. `pipeline.rule_checks` checks its names."""

    name: str = Field(min_length=1, max_length=64)
    message: str = Field(default="", max_length=500)
    enabled: bool = True

    event: str | None = Field(default=None, min_length=1)
    state: str | None = None
    equals: Annotated[tuple[Any, ...], BeforeValidator(as_list)] = ()
    above: int | None = Field(default=None, ge=0)
    below: int | None = Field(default=None, ge=1)

    min_confidence: float = Field(default=0.0, ge=0, le=1)
    min_duration_s: float = Field(default=0.0, ge=0)
    zone: str | None = None
    hours: Hours | None = None
    cooldown_s: float = Field(default=60.0, ge=0)

    @classmethod
    def _remedy_for_unknown(cls, key: str) -> str:
        if key in ("site", "device", "source", "broker", "bundle", "tasks", "time_zone", "pause_hours"):
            return "Move it above the first [[rules]]"
        return super()._remedy_for_unknown(key)

    @model_validator(mode="after")
    def _can_fire(self) -> "Rule":
        if (self.event is None) == (self.state is None):
            raise ValueError("a rule watches one event or one state. Give either `event` or `state`")
        if self.state is None and (self.equals or self.has_limit):
            raise ValueError("`equals`, `above` and `below` go with `state`. Remove them")
        return self

    @property
    def has_limit(self) -> bool:
        return self.above is not None or self.below is not None

    @property
    def is_on_lasting_fault(self) -> bool:
        """Whether it is a default rule on a fault that no pause or restart mends, and so neither ends."""
        subject = (self.name, self.state, self.equals)
        return any(subject == (each["name"], each["state"], (each["equals"],)) for each in _ON_LASTING_FAULTS)

    def accepts(self, value: Any) -> bool:
        """Whether a state's value meets the rule. One that is not known never does."""
        if value is None or (self.equals and value not in self.equals):
            return False
        if self.has_limit:
            return (self.above is None or value > self.above) and (self.below is None or value < self.below)
        return bool(self.equals or value)


_ON_LASTING_FAULTS: list[dict[str, Any]] = [
    {
        "name": "camera_covered",
        "state": "camera",
        "equals": "covered",
        "message": "The room cannot be seen: the camera's lens is covered",
        "min_duration_s": 120,
        "cooldown_s": 600,
    },
    {
        "name": "microphone_missing",
        "state": "microphone",
        "equals": "absent",
        "message": "The room cannot be heard: no microphone has been found",
        "min_duration_s": 60,  # time to look for it twice more
        "cooldown_s": 600,
    },
    {
        "name": "microphone_dead",
        "state": "microphone",
        "equals": "muted",
        "message": "The room cannot be heard: the microphone is dead or muted",
        "min_duration_s": 86_400,  # a noise gate is as silent, until somebody makes a sound
        "cooldown_s": 600,
    },
]
_DEFAULTS: list[dict[str, Any]] = [
    {"name": "glass_break", "event": "glass_break", "message": "Breaking glass was heard", "cooldown_s": 5},
    {"name": "alarm", "event": "alarm", "message": "An alarm is sounding"},
    {"name": "door_slam", "event": "door_slam", "message": "A door was slammed", "cooldown_s": 5},
    *(
        {
            "name": f"{sensor}_failed",
            "state": sensor,
            "equals": "failed",
            "message": f"A sensor has failed: the {sensor}",
            "cooldown_s": 600,
        }
        for sensor in ("camera", "microphone")
    ),
    {
        "name": "camera_frozen",
        "state": "camera",
        "equals": "frozen",
        "message": "A sensor has failed: the camera repeats one picture",
        "min_duration_s": 60,  # time for reopening it to help
        "cooldown_s": 3600,
    },
    *_ON_LASTING_FAULTS,
]
_OFF_UNLESS_NAMED = {"door_slam"}
"""A cupboard or a fridge sounds the same."""
DEFAULT_RULES = {
    fields["name"]: Rule(**fields, enabled=fields["name"] not in _OFF_UNLESS_NAMED) for fields in _DEFAULTS
}


def _onto_default(written: Any) -> Any:
    """A rule with a default rule's name, and no other subject, changes only the keys that it gives.

    It is on unless it says otherwise, even if that default rule is off. The rules on lasting faults came
    after users could choose those names, so one of that name which gives any subject is whole as it stands.
    """
    for fields in _DEFAULTS if isinstance(written, dict) else ():
        subject_keys = {"name"} | (written.keys() & {"event", "state"})
        if all(written.get(key) == fields.get(key) for key in subject_keys):
            return written if fields in _ON_LASTING_FAULTS and "state" in written else fields | written
    return written


WrittenRule = Annotated[Rule, BeforeValidator(_onto_default)]
