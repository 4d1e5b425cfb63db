"""One rule at work: one alert an episode, a cooldown, and a reason whenever it keeps quiet."""

import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from roomseer_edge.config.rules import Rule
from roomseer_edge.core.messages import Payload
from roomseer_edge.core.readings import TICKS_PER_S
from roomseer_edge.pipeline.alert_wording import event_sentence, state_sentence
from roomseer_edge.pipeline.situation import OngoingEvent, Situation

EPISODE_GAP_S = 30.0
"""A state that returns within this time of raising an alert is still the same episode."""
FLICKER_S = 3.0
"""A shorter break does not restart the count of a state's duration."""
ZONE_MEMORY_S = 3.0
"""An event is in a zone if somebody was there this long before its onset, or since: who departs is gone."""
SETTLING_S = {"camera": 5.0, "microphone": 90.0}
"""How long a faulty sensor may seem well after it has opened: a dead microphone does for a minute."""
_UNTELLING = ("paused", "opening", "failed", "dark")
"""Statuses that say nothing of whether a lasting fault is still there."""


@dataclass(frozen=True)
class Alert:
    """A rule that has fired, with the fields of its message."""

    time_s: float
    fields: Payload


@dataclass(frozen=True)
class LastingFault:
    """What a rule carries through a restart, of a sensor's fault that is still going on."""

    duration_s: float
    has_alerted: bool


@dataclass
class _Episode:
    event_id: str | None
    last_s: float
    duration_s: float = 0.0
    is_due: bool = False
    has_alerted: bool = False

    def is_over(self, time_s: float) -> bool:
        """Whether its state has been gone for too long to count as the same one if it returns."""
        return time_s - self.last_s > (EPISODE_GAP_S if self.is_due else FLICKER_S)


class RuleWatch:
    """Follows one rule from tick to tick."""

    def __init__(self, rule: Rule, on_due: Callable[[str], None]) -> None:
        self.rule = rule
        self.explanation = f"no {rule.event} so far" if rule.event else "nothing is known yet"
        self._episode: _Episode | None = None
        self._quiet_until_s = self.muted_until_s = -math.inf
        self._suppressed = 0
        self._on_due = on_due
        self._is_lasting = rule.is_on_lasting_fault
        self._settled_s = self._settling_s = SETTLING_S.get(rule.state or "", 0.0)

    @property
    def lasting_fault(self) -> LastingFault | None:
        episode = self._episode if self._is_lasting else None
        return LastingFault(episode.duration_s, episode.has_alerted) if episode else None

    def resume(self, fault: LastingFault) -> None:
        """Before the first tick."""
        if self._is_lasting:
            self._episode = _Episode(None, 0.0, fault.duration_s, fault.has_alerted, fault.has_alerted)

    def check(self, now: Situation, in_zone_s: Mapping[str, float]) -> Alert | None:
        event = now.events.get(self.rule.event or "")
        if self.rule.event and event is None:
            return None
        now = now.as_seen_by(self.rule)
        obstacle = self._event_obstacle(event, in_zone_s) if event else self._state_obstacle(now)
        if obstacle is None and self.rule.hours and now.local_time not in self.rule.hours:
            obstacle = f"{now.local_time:%a %H:%M} {self.rule.hours.exclusion}"
        if obstacle is None:
            episode = self._continue_episode(now.time_s, event)
            obstacle = self._episode_obstacle(episode, now.time_s)
            if obstacle is None:
                return self._fire(episode, now, event)
        elif self._is_lasting:
            self._await_fault(now)
        self.explanation = f"at the last {self.rule.event}, {obstacle}" if event else obstacle
        return None

    def _event_obstacle(self, event: OngoingEvent, in_zone_s: Mapping[str, float]) -> str | None:
        if self.rule.zone and in_zone_s.get(self.rule.zone, -math.inf) < event.start["t"] - ZONE_MEMORY_S:
            return f"nobody was in {self.rule.zone}"
        return self._confidence_obstacle(event.start["confidence"])

    def _state_obstacle(self, now: Situation) -> str | None:
        if self._is_lasting and self.rule.state == "microphone" and not now.needs_microphone:
            return "no microphone is needed"
        value = self._value(now.state)
        if not self.rule.accepts(value):
            return f"{self._subject} is {'unknown' if value is None else _plain(value)}"
        return self._confidence_obstacle(now.confidences.get(self.rule.state or "", 1.0))

    def _confidence_obstacle(self, confidence: float) -> str | None:
        if confidence < self.rule.min_confidence:
            return f"a confidence of {confidence:.2f} is under {self.rule.min_confidence:g}"
        return None

    def _episode_obstacle(self, episode: _Episode, time_s: float) -> str | None:
        if episode.has_alerted:
            return "it raised its alert"
        if episode.duration_s < self.rule.min_duration_s - 1e-6:
            return f"it has lasted {episode.duration_s:.1f} of {self.rule.min_duration_s:g} s"
        if not episode.is_due:
            self._on_due(self.rule.name)
        episode.is_due = True
        if time_s < self.muted_until_s:
            return "it is muted"
        if time_s < self._quiet_until_s:
            return f"the cooldown has {self._quiet_until_s - time_s:.0f} s to run"
        return None

    def _await_fault(self, now: Situation) -> None:
        """Until the sensor has shown that it is well, the episode stands still rather than ends."""
        if self._value(now.state) in _UNTELLING:
            self._settled_s = now.time_s + self._settling_s
        if self._episode and now.time_s < self._settled_s:
            self._episode.last_s = now.time_s
        elif self._episode and self._episode.is_over(now.time_s):
            self._end_episode()

    def _end_episode(self) -> None:
        episode, self._episode = self._episode, None
        self._suppressed += bool(episode and episode.is_due and not episode.has_alerted)

    def _continue_episode(self, time_s: float, event: OngoingEvent | None) -> _Episode:
        episode, event_id = self._episode, event.start["id"] if event else None
        can_lapse = not (event or self._is_lasting)
        if episode is None or episode.event_id != event_id or (can_lapse and episode.is_over(time_s)):
            self._end_episode()
            episode = self._episode = _Episode(event_id, time_s)
        step_s = min(time_s - episode.last_s, 1 / TICKS_PER_S)
        episode.duration_s = event.duration_s if event else episode.duration_s + step_s
        episode.last_s = time_s
        return episode

    def _fire(self, episode: _Episode, now: Situation, event: OngoingEvent | None) -> Alert:
        episode.has_alerted, self.explanation = True, "it raised its alert"
        self._quiet_until_s = now.time_s + self.rule.cooldown_s
        suppressed, self._suppressed = self._suppressed, 0
        fields = {"rule": self.rule.name, "message": self._message(now.state), "suppressed": suppressed}
        if self.rule.zone:
            fields["zone"] = self.rule.zone
        if event:
            return Alert(event.start["t"], fields | {"event": event.start})
        return Alert(now.time_s, fields | {"state": now.state})

    def _message(self, state: Payload) -> str:
        rule = self.rule
        if rule.event:
            return rule.message or event_sentence(rule.event, rule.zone)
        return rule.message or state_sentence(rule.state or "", self._value(state), rule.zone)

    @property
    def _subject(self) -> str:
        return f"{self.rule.state} in {self.rule.zone}" if self.rule.zone else f"{self.rule.state}"

    def _value(self, state: Payload) -> object:
        if not self.rule.zone:
            return state[self.rule.state or ""]
        people = state["zones"][self.rule.zone]
        return people if people is None or self.rule.state == "people" else people > 0


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
