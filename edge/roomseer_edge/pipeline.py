"""The pure core: timestamped frames and samples in, messages out. It reads no clock, device or network."""

from collections.abc import Callable, Collection, Iterator
from itertools import count

from roomseer_edge.activity.recogniser import ActivityRecogniser
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config import Config
from roomseer_edge.events.detector import Event, EventDetector
from roomseer_edge.messages import ALERTS, EVENTS, SCHEMA_VERSION, STATE, Message, Payload
from roomseer_edge.room_state import RoomState
from roomseer_edge.rules import Rules
from roomseer_edge.senses import Moment, Senses
from roomseer_edge.sources.chunks import Chunk, Frame, Idle, Outage, Sensor, Source
from roomseer_edge.speaker.detector import SpeakerDetector


class Pipeline:
    """`stream` makes this run's ids unique. `observer` sees each moment, and the messages that it gave."""

    def __init__(
        self,
        bundle: Bundle,
        tasks: Collection[str],
        source: Source,
        stream: str,
        config: Config,
        observer: Callable[[Moment, list[Message]], None] | None = None,
    ) -> None:
        self._version = bundle.version
        self._stream = stream
        self._observer = observer
        self._senses = Senses(bundle, tasks, source.has_video, source.has_sound)
        self._state = RoomState(
            bundle.task("expressions").labels if "expressions" in tasks else [], config.microphone_spacing_m
        )
        self._activity = ActivityRecogniser(bundle) if "activity" in tasks else None
        self._speaker = SpeakerDetector(bundle) if "speaker" in tasks else None
        self._events = EventDetector(bundle) if "events" in tasks else None
        self._rules = Rules(config.rules)
        self._serials = count(1)
        self._event_ids: dict[str, str] = {}
        self.failed_sensors: set[Sensor] = set()

    def push(self, chunk: Chunk) -> list[Message]:
        return [*self._check_sensor(chunk), *self._interpret(self._senses.push(chunk))]

    def note_keyboard(self) -> None:
        self._senses.note_keyboard()

    def finish(self) -> list[Message]:
        """What the end of the stream settles. Every event that started gets its end."""
        messages = list(self._interpret(self._senses.finish()))
        return messages + list(self._announce(self._events.finish() if self._events else []))

    def stamped(self, time_s: float, fields: Payload) -> Payload:
        return {"v": SCHEMA_VERSION, "stream": self._stream, "t": round(time_s, 2), **fields}

    def _interpret(self, moments: list[Moment]) -> Iterator[Message]:
        for moment in moments:
            # Moments beyond the end only let the last sound settle; they say nothing of the room.
            state = self._describe(moment) if moment.time_s <= self._senses.clock_s else None
            messages = [Message(STATE, self.stamped(moment.time_s, state))] if state else []
            messages += self._announce(self._events.push(moment) if self._events else [])
            if self._observer:
                self._observer(moment, messages)
            yield from messages

    def _describe(self, moment: Moment) -> Payload | None:
        speakers = None
        if self._speaker:
            speaker = self._speaker.push(moment)
            if moment.heard and moment.seen and moment.seen.mouths is not None:
                speakers = [] if speaker is None else [speaker]
        return self._state.update(moment, self._activity.push(moment) if self._activity else None, speakers)

    def _announce(self, events: list[Event]) -> Iterator[Message]:
        for event in events:
            is_start = event.phase == "start"
            if is_start:
                self._event_ids[event.type] = self._new_id()
            fields = {
                "id": self._event_ids[event.type],
                "type": event.type,
                "phase": event.phase,
                "duration_s": round(event.duration_s, 2),
                "confidence": round(event.confidence, 3),
                "evidence": {name: round(value, 3) for name, value in event.evidence.items()},
                "bundle": self._version,
            }
            payload = self.stamped(event.onset_s + (0 if is_start else event.duration_s), fields)
            yield Message(f"{EVENTS}/{event.type}", payload)
            yield from (self._alert(event.onset_s, alert) for alert in self._rules.alerts_for(payload))

    def _check_sensor(self, chunk: Chunk) -> Iterator[Message]:
        if isinstance(chunk, Idle):
            return
        if not isinstance(chunk, Outage):
            self.failed_sensors.discard("camera" if isinstance(chunk, Frame) else "microphone")
        elif chunk.sensor not in self.failed_sensors:
            self.failed_sensors.add(chunk.sensor)
            alert = {"rule": "sensor_failed", "message": f"The {chunk.sensor} has stopped"}
            yield self._alert(chunk.time_s, {**alert, "state": {chunk.sensor: "failed"}})

    def _alert(self, time_s: float, fields: Payload) -> Message:
        return Message(ALERTS, self.stamped(time_s, {"id": self._new_id(), **fields}))

    def _new_id(self) -> str:
        return f"{self._stream}-{next(self._serials)}"
