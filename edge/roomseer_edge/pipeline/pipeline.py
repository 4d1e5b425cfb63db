"""The pure core: timestamped frames and samples in, messages out. It reads no clock, device or network."""

import math
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import count
from typing import Protocol

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Chunk, Frame, Idle, Source
from roomseer_edge.core.messages import ALERTS, EVENTS, SCHEMA_VERSION, STATE, Message, Payload
from roomseer_edge.core.readings import Moment
from roomseer_edge.pipeline.alerts import Alerts, Happening, Situation
from roomseer_edge.pipeline.room_state import RoomState
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.pipeline.sensor_status import Sensors
from roomseer_edge.pipeline.watcher import Scene
from roomseer_edge.tasks.events.detector import Event, EventDetector
from roomseer_edge.tasks.parts import Notice, create_add_ons
from roomseer_edge.vision.masks import Masks

MIN_STATE_INTERVAL_S = 0.5
HEARTBEAT_S = 30.0
MAX_HELD_TICKS = 3
"""A state waits this long for a face that is about to be reported, which would else wait a whole interval."""
RESTART_GAP_S = 0.2
"""Time for a frame to come, so that the first state after a change of bundle is not unknown."""


class Observer(Protocol):
    def add_frame(self, frame: Frame) -> None:
        """After the privacy masks."""

    def add_moment(self, moment: Moment, messages: list[Message]) -> None: ...


class Pipeline:
    """`stream` makes this run's ids unique."""

    def __init__(
        self,
        bundle: Bundle,
        tasks: Collection[str],
        source: Source,
        stream: str,
        config: Config,
        observers: Sequence[Observer] = (),
    ) -> None:
        self.bundle = bundle
        self.tasks = tasks
        self.is_paused = False
        self.local_time = datetime.min
        """For rules that have hours. Whoever pushes chunks keeps it current."""
        self.sensors = Sensors(source)
        self.alerts = Alerts(config.active_rules)
        self._source = source
        self._stream = stream
        self._config = config
        self._observers = observers
        self._masks = Masks.of(config)
        self._scene = Scene()
        self._serials = count(1)
        self._starts: dict[str, Payload] = {}
        self._state: Payload = {}
        self._sent_state: Payload = {}
        self._sent_s = -math.inf
        self._held_ticks = 0
        self._begin(0.0)

    @property
    def time_s(self) -> float:
        return self._senses.clock_s

    def push(self, chunk: Chunk) -> list[Message]:
        if self.is_paused:
            chunk = Idle(chunk.time_s)
        if isinstance(chunk, Frame):
            chunk = self._masks.blanked(chunk)
            for observer in self._observers:
                observer.add_frame(chunk)
        self.sensors.note(chunk)
        notices = [notice for add_on in self.add_ons for notice in add_on.add_chunk(chunk)]
        return [*self._interpret(self._senses.push(chunk)), *map(self._publish, notices)]

    def note_keyboard(self) -> None:
        self._senses.note_keyboard()

    def set_paused(self, is_paused: bool) -> list[Message]:
        """Ends what is open. Afterwards the room is unknown."""
        messages = self.finish()
        self.is_paused = is_paused
        self.sensors.restart(is_paused)
        self._scene.forget_room()
        self._begin(self.time_s + RESTART_GAP_S)
        return messages

    def set_bundle(self, bundle: Bundle, tasks: Collection[str]) -> list[Message]:
        """Ends what is open. The stream, the rules' cooldowns and the room's background go on."""
        messages = self.finish()
        self.bundle, self.tasks = bundle, tasks
        self._begin(self.time_s + RESTART_GAP_S)
        return messages

    def test_alert(self, test_id: str | None) -> Message:
        fields = {"rule": "test", "message": "This is a test", "test": test_id, "state": self._state}
        return self.message(ALERTS, {"id": self._new_id(), **fields})

    def finish(self) -> list[Message]:
        """What the end of the stream settles. Every event that started gets its end."""
        messages = list(self._interpret(self._senses.finish())) if self._state or self.time_s else []
        events = self._events.finish() if self._events else []
        last_starts = [event for event in events if event.phase == "start"]
        messages += [self._publish(notice) for add_on in self.add_ons for notice in add_on.finish()]
        return [*messages, *self._announce(events), *self._alert(self.time_s, last_starts)]

    def message(self, topic: str, fields: Payload) -> Message:
        return Message(topic, self._stamped(self.time_s, fields))

    def _stamped(self, time_s: float, fields: Payload) -> Payload:
        return {"v": SCHEMA_VERSION, "stream": self._stream, "t": round(time_s, 2), **fields}

    def _begin(self, start_s: float) -> None:
        tasks, source = () if self.is_paused else self.tasks, self._source
        self._senses = Senses(
            self.bundle, tasks, source.has_video, source.has_sound, self._masks, self._scene, start_s
        )
        self.add_ons = create_add_ons(self.bundle, tasks, self._config)
        self._room = RoomState(self.bundle, tasks, self._config)
        self._events = EventDetector(self.bundle) if "events" in tasks else None
        self._scene.is_look_read = self._events is not None and self._events.reads_look

    def _interpret(self, moments: list[Moment]) -> Iterator[Message]:
        for moment in moments:
            # Moments beyond the end only let the last sound settle; they say nothing of the room.
            messages = list(self._describe(moment)) if moment.time_s <= self.time_s + 1e-6 else []
            messages += self._announce(self._events.push(moment) if self._events else [])
            messages += self._alert(moment.time_s, self._events.ongoing if self._events else [])
            messages += [
                self._publish(notice) for add_on in self.add_ons for notice in add_on.add_moment(moment)
            ]
            for observer in self._observers:
                observer.add_moment(moment, messages)
            yield from messages

    def _describe(self, moment: Moment) -> Iterator[Message]:
        self.sensors.view = moment.seen.camera if moment.seen else "ok"
        self._state = {**self._room.describe(moment), **self.sensors.statuses, "paused": self.is_paused}
        wait_s = HEARTBEAT_S if self._state == self._sent_state else MIN_STATE_INTERVAL_S
        if moment.time_s - self._sent_s < wait_s - 1e-6:
            return
        is_routine = self._sent_state and self._state["faces"] == self._sent_state["faces"]
        if is_routine and moment.seen and moment.seen.expects_face and self._held_ticks < MAX_HELD_TICKS:
            self._held_ticks += 1
            return
        self._sent_state, self._sent_s, self._held_ticks = self._state, moment.time_s, 0
        yield Message(STATE, self._stamped(moment.time_s, self._state))

    def _announce(self, events: list[Event]) -> Iterator[Message]:
        for event in events:
            is_start = event.phase == "start"
            fields = {
                "id": self._new_id() if is_start else self._starts[event.type]["id"],
                "type": event.type,
                "phase": event.phase,
                "duration_s": round(event.duration_s, 2),
                **_strength(event),
                "bundle": self.bundle.version,
            }
            payload = self._stamped(event.onset_s + (0 if is_start else event.duration_s), fields)
            if is_start:
                self._starts[event.type] = payload
            yield Message(f"{EVENTS}/{event.type}", payload)

    def _alert(self, time_s: float, ongoing: list[Event]) -> Iterator[Message]:
        if not self._state:  # a stream that ended before its first tick
            return
        happenings = {
            event.type: Happening(self._starts[event.type] | _strength(event), event.duration_s)
            for event in ongoing
        }
        now = Situation(time_s, self.local_time, self._state, self._room.confidences, happenings)
        for alert in self.alerts.check(now):
            yield Message(ALERTS, self._stamped(alert.time_s, {"id": self._new_id(), **alert.fields}))

    def _publish(self, notice: Notice) -> Message:
        fields = {"id": self._new_id()} if notice.topic.startswith(EVENTS) else {}
        return Message(
            notice.topic,
            self._stamped(notice.time_s, fields | notice.fields | {"bundle": self.bundle.version}),
        )

    def _new_id(self) -> str:
        return f"{self._stream}-{next(self._serials)}"


def _strength(event: Event) -> Payload:
    evidence = {name: round(value, 3) for name, value in event.evidence.items()}
    return {"confidence": round(event.confidence, 3), "evidence": evidence}
