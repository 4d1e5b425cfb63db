"""Tells whether a new bundle has brought a storm of alerts.

A storm is the new bundle's fault only if the previous one keeps quiet at the same input.
Once a few alerts have come, the previous bundle runs as a shadow: with the same rules, on the same chunks,
and publishing nothing. It gets only the tasks that those alerts need, and stops when they cease.
"""

import logging
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.chunks import Chunk
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.pipeline.rule_needs import tasks_by_rule
from roomseer_edge.pipeline.selection import usable_tasks

logger = logging.getLogger(__name__)

STORM_WINDOW_S, STORM_ALERTS, STORM_RATIO = 300.0, 10, 3
SHADOW_AFTER_ALERTS = STORM_ALERTS // STORM_RATIO
"""As many as the previous bundle can be credited with, unheard, without excusing a storm."""


class Host(Protocol):
    """What the comparison needs of the running device."""

    @property
    def pipeline(self) -> Pipeline: ...

    def start_shadow(self, bundle: Bundle, tasks: Collection[str]) -> Pipeline: ...


@dataclass(frozen=True)
class _Alert:
    time_s: float
    rule: str


class StormWatch:
    """Counts each rule's recent alerts under a new bundle, and under the previous one.

    Those that a cooldown holds back count, and those of a muted rule do not. Whatever the previous bundle
    had no chance to judge, it is taken to have raised too. So a rule on a class that it lacks makes no storm.
    """

    def __init__(self, host: Host, load_previous: Callable[[], Bundle]) -> None:
        self._host, self._load_previous = host, load_previous
        self._previous: Bundle | None = None
        self._tasks_by_rule: dict[str, set[str]] = {}
        """Of the rules that can fire with the previous bundle."""
        self._shadow: Pipeline | None = None
        self._has_given_up = False
        self._alerts: deque[_Alert] = deque()
        self._previous_alerts: deque[_Alert] = deque()

    @property
    def storm(self) -> str | None:
        """Its description, if there is one. Rules that fire together count once."""
        now, before = (Counter(each.rule for each in own) for own in (self._alerts, self._previous_alerts))
        count = len(
            {each.time_s for each in self._alerts if now[each.rule] >= STORM_RATIO * before[each.rule]}
        )
        if count < STORM_ALERTS:
            return None
        return f"an alert storm, of {count} within {STORM_WINDOW_S / 60:g} minutes"

    def follow(self, chunk: Chunk) -> None:
        """Call it with each chunk that the device's pipeline has just taken."""
        pipeline = self._host.pipeline
        if pipeline.is_paused:
            self._shadow = None
        due, shadow_due = pipeline.alerts.newly_due, self._push_shadow(chunk)
        self._count(self._alerts, due)
        self._count(self._previous_alerts, filter(self._is_compared, shadow_due))
        self._count(self._previous_alerts, (rule for rule in due if not self._is_compared(rule)))

    def tend(self) -> None:
        """Start, widen or stop the shadow, as the recent alerts demand. It may have to load models."""
        if len(self._alerts) < SHADOW_AFTER_ALERTS or self._has_given_up or self._host.pipeline.is_paused:
            self._shadow = None
            return
        with self._failure_excused():
            if self._previous is None:
                config, self._previous = self._host.pipeline.config, self._load_previous()
                self._tasks_by_rule = tasks_by_rule(
                    config, self._previous, usable_tasks(config, self._previous)
                )
            tasks = {task for each in self._alerts for task in self._tasks_by_rule.get(each.rule, ())}
            if not tasks:
                self._shadow = None
            elif self._shadow is None or not tasks.issubset(self._shadow.tasks):
                self._shadow = self._host.start_shadow(self._previous, tasks)

    def _push_shadow(self, chunk: Chunk) -> list[str]:
        if shadow := self._shadow:
            with self._failure_excused():
                shadow.local_time = self._host.pipeline.local_time
                shadow.push(chunk)
                return shadow.alerts.newly_due
        return []

    def _is_compared(self, rule: str) -> bool:
        tasks = self._tasks_by_rule.get(rule)
        return bool(tasks and self._shadow and tasks.issubset(self._shadow.tasks))

    def _count(self, alerts: deque[_Alert], rules: Iterable[str]) -> None:
        pipeline = self._host.pipeline
        time_s = pipeline.time_s
        alerts.extend(_Alert(time_s, rule) for rule in rules if rule not in pipeline.alerts.mutes_s(time_s))
        while alerts and alerts[0].time_s < time_s - STORM_WINDOW_S:
            alerts.popleft()

    @contextmanager
    def _failure_excused(self) -> Iterator[None]:
        """A crash would count against the new bundle, which may have been pushed to mend this very fault."""
        try:
            yield
        except Exception as error:
            logger.warning("The previous bundle has failed, so alerts are not compared with it: %s", error)
            self._previous, self._shadow, self._has_given_up = None, None, True
