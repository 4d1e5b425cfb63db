"""What the rules see at one tick."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from roomseer_edge.config.rules import Rule
from roomseer_edge.core.messages import Payload


@dataclass(frozen=True)
class OngoingEvent:
    """An event that is going on, as the rules see it."""

    start: Payload
    """Its start as it was published, with its confidence and evidence so far."""
    duration_s: float


@dataclass(frozen=True)
class Situation:
    """The room's state and its ongoing events, at one time."""

    time_s: float
    local_time: datetime
    state: Payload
    confidences: Mapping[str, float] = field(default_factory=dict)
    """Of the states that have one."""
    events: Mapping[str, OngoingEvent] = field(default_factory=dict)
    """By type."""
    alternatives: Mapping[str, Mapping[object, float]] = field(default_factory=dict)
    """By state, further values that it may be taken to have, each with its confidence."""
    needs_microphone: bool = True
    """Whether `sounds` is on, and the source is meant to have sound."""

    def as_seen_by(self, rule: Rule) -> "Situation":
        """With the rule's state at the surest of its alternatives that meets the rule, if any does."""
        name = rule.state or ""
        met = [item for item in self.alternatives.get(name, {}).items() if rule.accepts(item[0])]
        if not met:
            return self
        value, confidence = max(met, key=lambda item: item[1])
        return replace(self, state=self.state | {name: value}, confidences={name: confidence})
