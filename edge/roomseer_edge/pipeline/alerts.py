"""A device's rules at work, all together."""

import math
from collections.abc import Mapping, Sequence

from roomseer_edge.config.rules import Rule
from roomseer_edge.core.errors import CommandError
from roomseer_edge.pipeline.rule_watch import Alert, LastingFault, RuleWatch
from roomseer_edge.pipeline.situation import Situation


class Alerts:
    """Applies a device's rules at each tick, and remembers their episodes, cooldowns and mutes."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.newly_due: list[str] = []
        """A rule's name for each episode since this was cleared, whether or not it raised an alert."""
        self._watches = [RuleWatch(rule, self.newly_due.append) for rule in rules]
        self._in_zone_s: dict[str, float] = {}

    def check(self, now: Situation) -> list[Alert]:
        for zone, people in (now.state.get("zones") or {}).items():
            if people:
                self._in_zone_s[zone] = now.time_s
        return [alert for watch in self._watches if (alert := watch.check(now, self._in_zone_s))]

    def mute(self, rule_name: str, until_s: float) -> None:
        """Like a cooldown, so the next alert counts what was suppressed."""
        watch = next((watch for watch in self._watches if watch.rule.name == rule_name), None)
        if watch is None:
            raise CommandError("There is no such rule.")
        watch.muted_until_s = until_s

    def mutes_s(self, time_s: float) -> dict[str, int]:
        """The time that each muted rule has left."""
        left_s = {watch.rule.name: watch.muted_until_s - time_s for watch in self._watches}
        return {name: math.ceil(seconds) for name, seconds in left_s.items() if seconds > 0}

    def explanations(self) -> dict[str, str]:
        """For each rule, why it is not firing."""
        return {watch.rule.name: watch.explanation for watch in self._watches}

    def __contains__(self, rule_name: str) -> bool:
        return any(watch.rule.name == rule_name for watch in self._watches)

    def lasting_faults(self) -> dict[str, LastingFault]:
        """By rule, those that are going on."""
        return {watch.rule.name: fault for watch in self._watches if (fault := watch.lasting_fault)}

    def resume(self, faults: Mapping[str, LastingFault]) -> None:
        """Take up the `lasting_faults` of an earlier run."""
        for watch in self._watches:
            if fault := faults.get(watch.rule.name):
                watch.resume(fault)
