"""Make samples of alerts, doubtful moments and taught stretches. It reads no clock or disk."""

import math
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.rules import Rule
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.messages import ALERTS, Message, Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.samples.readings import Readings
from roomseer_edge.samples.sample import (
    PRESENCE,
    SOUNDS,
    Sample,
    Statistics,
    feature_space,
)
from roomseer_edge.tasks.events.detector import event_models
from roomseer_edge.tasks.parts import Sampler
from roomseer_edge.tasks.registry import TASK_OF_STATE, declared

BEFORE_S, AFTER_S = 3.0, 4.0
LESSON_PART_S = 15.0
"""A taught stretch is kept in parts, so that a sample stays small and retraining can hold some out."""
STALE_S = 3.0
"""Without a reading for so long, a task has nothing to be taught from."""
DOUBT_INTERVAL_S = 600.0
DOUBT_TICKS = 4
DOUBTFUL_SCORES = (0.3, 0.9)
"""Of a class that events read: nearly an event, or barely none."""


@dataclass(frozen=True)
class _Draft:
    sample: Sample
    start_s: float
    end_s: float


@dataclass
class _Lesson:
    id: str
    task: str
    label: str
    end_s: float
    parts: int = 0


class Pooler:
    """Makes the samples of one pipeline with one bundle. `rules` tell which state an alert is about."""

    def __init__(self, bundle: Bundle, tasks: Collection[str], stream: str, rules: Sequence[Rule]) -> None:
        self._version = bundle.version
        self._stream = stream
        samplers = _samplers(bundle, tasks)
        self._samplers = {task: sampler for task, (sampler, _) in samplers.items()}
        self._readings = {task: Readings(min_readings) for task, (_, min_readings) in samplers.items()}
        self._spaces = {task: feature_space(bundle, task) for task in samplers}
        self._state_of_rule = {rule.name: rule.state for rule in rules}
        self._events = event_models(bundle) if "events" in tasks else {}
        self._watched = bundle.task("events").inputs if "events" in tasks else {}
        self._moment: Moment | None = None
        self._drafts: list[_Draft] = []
        self._finished: list[Sample] = []
        self._alert_ids: deque[str] = deque(maxlen=64)
        self._lesson: _Lesson | None = None
        self._doubtful_ticks = dict.fromkeys(self._watched.keys() & self._spaces.keys(), 0)
        self._next_doubt_s = -math.inf

    @property
    def tasks(self) -> list[str]:
        """Those that can be taught."""
        return list(self._spaces)

    def is_reading(self, task: str) -> bool:
        return self._now_s - self._readings[task].latest_s <= STALE_S

    def add_frame(self, frame: Frame) -> None:
        """No picture is pooled."""

    def add_moment(self, moment: Moment, messages: list[Message]) -> None:
        if self._moment is None and self._lesson:
            self._lesson.end_s += moment.time_s  # it was given before the stream's time was known
        self._moment = moment
        self._read(moment)
        for message in messages:
            if message.topic == ALERTS and isinstance(message.payload, dict):
                self.keeps(message.payload)
        if self._drafts:
            self._complete([draft for draft in self._drafts if draft.end_s <= moment.time_s])
        if self._lesson:
            self._continue_lesson(self._lesson)
        elif not self._drafts and moment.time_s >= self._next_doubt_s:
            self._look_for_doubt(moment)

    def keeps(self, alert: Payload) -> bool:
        """Whether this alert gets a sample. One that came with no moment is begun now."""
        if alert["id"] in self._alert_ids:
            return True
        task, thought = self._cause(alert)
        if task not in self._spaces or thought is None:
            return False
        self._alert_ids.append(alert["id"])
        if any(draft.sample.reason == "doubt" for draft in self._drafts):  # it is settled
            self._drafts, self._next_doubt_s = self._without("doubt"), -math.inf
        event = alert["event"]["type"] if "event" in alert else None
        rule = {"rule": alert["rule"], "event": event, "state": self._state_of_rule.get(alert["rule"])}
        fields = {"id": alert["id"], "reason": "alert", "task": task, "thought": thought, **rule}
        self._begin(fields, self._now_s - BEFORE_S, self._now_s + AFTER_S)
        return True

    def teach(self, lesson_id: str, task: str, label: str, for_s: float) -> None:
        """From now, in place of any earlier lesson. Its samples are `ID-1`, `ID-2` and so on."""
        if task not in self._spaces:
            raise ValueError(f"{task} cannot be taught here, only {', '.join(self._spaces) or 'nothing'}")
        self._complete([draft for draft in self._drafts if draft.sample.reason == "taught"])
        self._lesson = _Lesson(lesson_id, task, label, self._now_s + for_s)

    def take(self) -> list[Sample]:
        finished, self._finished = self._finished, []
        return finished

    def finish(self) -> None:
        """The stream ends or pauses. So does a lesson."""
        self._complete(self._drafts)
        self._lesson = None

    @property
    def _now_s(self) -> float:
        return self._moment.time_s if self._moment else 0.0

    def _read(self, moment: Moment) -> None:
        for task, sampler in self._samplers.items():
            if reading := sampler(moment):
                self._readings[task].add(moment.time_s, *reading)

    def _cause(self, alert: Payload) -> tuple[str | None, str | None]:
        """The task and the class behind an alert, if they can be retrained from pools."""
        if "event" in alert:
            model = self._events.get(alert["event"]["type"])
            if model is None:
                return None, None
            cue = model.cues[0]
            if cue.task == SOUNDS:
                return SOUNDS, None if cue.kind == "novelty" else cue.label
            return PRESENCE, None if cue.has_own_hmm else self._likeliest_presence()
        state = self._state_of_rule.get(alert["rule"]) or ""
        task = TASK_OF_STATE.get(state)
        return task, self._likeliest_presence() if task == PRESENCE else alert["state"].get(state)

    def _likeliest_presence(self) -> str | None:
        presence = self._moment.presence if self._moment else None
        return max(presence.scores, key=presence.scores.__getitem__) if presence else None

    def _continue_lesson(self, lesson: _Lesson) -> None:
        if self._now_s >= lesson.end_s:
            self._lesson = None
        elif self._drafts == self._without("taught"):
            lesson.parts += 1
            fields = {"reason": "taught", "task": lesson.task, "label": lesson.label}
            end_s = min(self._now_s + LESSON_PART_S, lesson.end_s)
            self._begin({"id": f"{lesson.id}-{lesson.parts}", **fields}, self._now_s, end_s)

    def _look_for_doubt(self, moment: Moment) -> None:
        low, high = DOUBTFUL_SCORES
        for task, ticks in self._doubtful_ticks.items():
            reading = moment.reading(task)
            thought = max(self._watched[task], key=reading.scores.__getitem__) if reading else ""
            is_doubtful = reading is not None and low <= reading.scores[thought] < high
            self._doubtful_ticks[task] = ticks + 1 if is_doubtful else 0
            if self._doubtful_ticks[task] >= DOUBT_TICKS:
                self._doubtful_ticks[task], self._next_doubt_s = 0, moment.time_s + DOUBT_INTERVAL_S
                sample_id = f"{self._stream}-doubt-{round(moment.time_s)}"
                fields = {"id": sample_id, "reason": "doubt", "task": task, "thought": thought}
                self._begin(fields, moment.time_s - BEFORE_S, moment.time_s + BEFORE_S)
                return

    def _without(self, reason: str) -> list[_Draft]:
        return [draft for draft in self._drafts if draft.sample.reason != reason]

    def _begin(self, fields: Mapping[str, object], start_s: float, end_s: float) -> None:
        origin = {"stream": self._stream, "t": round(self._now_s, 1), "bundle": self._version}
        self._drafts.append(_Draft(Sample.model_validate({**fields, **origin}), start_s, end_s))

    def _complete(self, drafts: list[_Draft]) -> None:
        if not drafts:
            return
        for readings in self._readings.values():
            readings.pool_since(min(draft.start_s for draft in self._drafts))
        for draft in drafts:
            sample = draft.sample
            statistics = {
                task: Statistics(features=self._spaces[task], pools=pools)
                for task in ([sample.task] if sample.reason == "taught" else self._spaces)
                if (pools := self._readings[task].pools_since(draft.start_s))
            }
            if statistics or sample.reason == "alert":
                self._finished.append(sample.model_copy(update={"statistics": statistics}))
        self._drafts = [draft for draft in self._drafts if draft not in drafts]


def poolable_tasks(bundle: Bundle, tasks: Collection[str]) -> list[str]:
    return list(_samplers(bundle, tasks))


def _samplers(bundle: Bundle, tasks: Collection[str]) -> dict[str, tuple[Sampler, int]]:
    """For each task that can be pooled: its sampler, and the fewest readings in one of its pools."""
    return {
        task.name: (sampler, task.pooling.min_readings)
        for task in declared(tasks)
        if task.pooling and (sampler := task.create(task.pooling.sampler, bundle))
    }
