"""What the parts of a running device have to say of themselves, for `health` and for systemd."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from roomseer_edge.core.messages import Payload
from roomseer_edge.device.running import report_of
from roomseer_edge.device.throttle import Throttle
from roomseer_edge.pipeline.hindrance import hindered
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.pipeline.rule_needs import dead_rules, sensors_by_rule

if TYPE_CHECKING:
    from roomseer_edge.mqtt.publisher import Publisher
    from roomseer_edge.updates.updater import Updater

_MISSING = "No microphone has been found. Connect one, or set `microphone = false`."
_DEAD = "The microphone has long been silent. Unmute it, or replace it."
_DEAFNESS = {("microphone_missing", "absent"): _MISSING, ("microphone_dead", "muted"): _DEAD}
"""By rule and status. Until the rule has alerted, neither status is a fault."""


class HasProblems(Protocol):
    """A part of the device that can need mending."""

    @property
    def problems(self) -> list[str]: ...


@dataclass
class Status:
    """Gathers a device's problems, and the figures that go with them."""

    pipeline: Pipeline
    throttle: Throttle
    publisher: "Publisher | None"
    updater: "Updater | None"
    parts: Sequence[HasProblems]
    pause_reason: str | None = None
    """Whoever pauses the pipeline keeps it current."""

    def __post_init__(self) -> None:
        self.follow_bundle()

    def follow_bundle(self) -> None:
        """Call it after each change of bundle."""
        self._running = report_of(self.pipeline)
        running = self.pipeline.config, self.pipeline.bundle, self.pipeline.tasks
        self._dead_rules, self._sensors_by_rule = dead_rules(*running), sensors_by_rule(*running)

    def condition(self) -> Payload:
        """The part of `health` whose every change is news."""
        sensors, missed = self.pipeline.sensors, (dead.problem for dead in self._dead_rules if dead.is_missed)
        return {
            "sensors": sensors.statuses,
            "fps_limit": self.throttle.fps_limit,
            "problems": [*self._faults(), *self._deafness(), *missed],
            "screens": sensors.screens,
            "bundle": self.pipeline.bundle.version,
            "running": self._running,
            "paused": self.pause_reason,
            "last_alert": self.publisher.outbox.journal.last_id if self.publisher else None,
            "updates": self.updater.report() if self.updater else None,
        }

    def details(self) -> Payload:
        """The part that can wait for the next report."""
        outbox = self.publisher.outbox if self.publisher else None
        return {
            "provider": self.pipeline.bundle.provider,
            "rules": self._explanations(),
            "muted": self.pipeline.alerts.mutes_s(self.pipeline.time_s),
            "outbox_depth": 0 if outbox is None else len(outbox),
            "outbox_dropped": 0 if outbox is None else outbox.dropped,
        }

    def line(self) -> str:
        """For `systemctl status`.

        An upgrade fails if this gains a sentence. So what 0.1.0 could leave unsaid gets no full stop:
        a covered lens, a deaf room and dead rules.
        """
        faults, remarks = self._faults(), self._deafness()
        if self.pipeline.sensors.statuses["camera"] == "covered":
            remarks.insert(0, faults.pop(0))  # the camera's problem comes first
        if names := ", ".join(dead.rule.name for dead in self._dead_rules if dead.is_missed):
            remarks.append(f"Rules that cannot fire: {names}")
        unstopped = re.sub(r"\.( |$)", r";\1", " ".join(remarks)).rstrip(";")
        return " ".join([*faults, unstopped]).strip() or "All is well."

    def _explanations(self) -> dict[str, str]:
        statuses = self.pipeline.sensors.statuses
        return {
            rule: hindered(why, self._sensors_by_rule.get(rule, ()), statuses)
            for rule, why in self.pipeline.alerts.explanations().items()
        } | {dead.rule.name: f"it {dead.explanation}" for dead in self._dead_rules}

    def _faults(self) -> list[str]:
        faults = [self.publisher.fault, self.publisher.outbox.fault] if self.publisher else []
        others = (problem for part in self.parts for problem in part.problems)
        return [*self.pipeline.sensors.problems, *filter(None, faults), *others]

    def _deafness(self) -> list[str]:
        pipeline = self.pipeline
        alerted = (rule for rule, fault in pipeline.alerts.lasting_faults().items() if fault.has_alerted)
        keys = ((rule, pipeline.sensors.statuses["microphone"]) for rule in alerted)
        return [_DEAFNESS[key] for key in keys if key in _DEAFNESS and pipeline.needs_microphone]
