"""Which events raise an alert."""

from collections import Counter
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from roomseer_edge.messages import Payload


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    event: str
    message: str = ""
    min_confidence: float = Field(default=0.0, ge=0, le=1)
    cooldown_s: float = Field(default=5.0, ge=0)
    """After an alert, the rule only counts events for this long."""


DEFAULT_RULES = (
    Rule(name="glass_break", event="glass_break", message="Breaking glass was heard"),
    Rule(name="alarm", event="alarm", message="An alarm is sounding", cooldown_s=60),
    Rule(name="door_slam", event="door_slam", message="A door was slammed"),
)


class Rules:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._quiet_until_s: dict[Rule, float] = {}
        self._suppressed: Counter[Rule] = Counter()

    def alerts_for(self, event: Payload) -> list[Payload]:
        """The alerts that the payload of an event raises."""
        if event["phase"] != "start":
            return []
        alerts = []
        for rule in self._rules:
            if event["type"] != rule.event or event["confidence"] < rule.min_confidence:
                continue
            if event["t"] < self._quiet_until_s.get(rule, 0.0):
                self._suppressed[rule] += 1
                continue
            self._quiet_until_s[rule] = event["t"] + rule.cooldown_s
            message = rule.message or f"Event: {rule.event}"
            suppressed = self._suppressed.pop(rule, 0)
            alerts.append({"rule": rule.name, "message": message, "suppressed": suppressed, "event": event})
        return alerts
