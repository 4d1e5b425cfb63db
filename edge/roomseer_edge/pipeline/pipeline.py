"""The pure core. It reads no clock, file or network, so a recording replays just as a camera would run."""

from collections.abc import Collection
from copy import deepcopy
from datetime import datetime
from itertools import count

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Chunk, Frame, Idle, Source
from roomseer_edge.core.messages import ALERTS, SCHEMA_VERSION, STATE, Message, Payload
from roomseer_edge.core.readings import Moment, Seen
from roomseer_edge.pipeline.alerts import Alerts
from roomseer_edge.pipeline.output import Output, Tick
from roomseer_edge.pipeline.room_state import RoomState
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.pipeline.sensor_status import SensorStatuses
from roomseer_edge.pipeline.situation import OngoingEvent, Situation
from roomseer_edge.pipeline.watcher import RoomMemory
from roomseer_edge.tasks.parts import Context, Notice, Reporter
from roomseer_edge.tasks.registry import STATE_FIELDS, declared
from roomseer_edge.vision.masks import Masks

RESTART_GAP_S = 0.2
"""Time for a frame to come, so that the first state after a change of bundle is not unknown."""


class Pipeline:
    """Turns timestamped frames and samples into states, events and alerts.

    `Senses` makes moments of the chunks. At each, the tasks' reporters have their say, and then the rules.
    `stream` names this run in every message, and makes its ids unique.
    """

    def __init__(
        self, bundle: Bundle, tasks: Collection[str], source: Source, stream: str, config: Config
    ) -> None:
        self.bundle = bundle
        self.tasks = tasks
        self.config = config
        self.is_paused = False
        self.local_time = datetime.min
        """For rules that have hours. Whoever pushes chunks keeps it current."""
        self.sensors = SensorStatuses(source)
        self.alerts = Alerts(config.active_rules)
        self._source = source
        self._stream = stream
        self._masks = Masks.of(config)
        self._memory = RoomMemory()
        self._state = RoomState(config.zones)
        self._serials = count(1)
        self._begin(0.0)

    @property
    def time_s(self) -> float:
        return self._senses.clock_s

    @property
    def needs_microphone(self) -> bool:
        return self._source.has_sound and "sounds" in self.tasks

    def push(self, chunk: Chunk) -> Output:
        self.alerts.newly_due.clear()
        if self.is_paused:
            chunk = Idle(chunk.time_s)
        frame = self._masks.blanked(chunk) if isinstance(chunk, Frame) else None
        chunk = frame or chunk
        self.sensors.note(chunk)
        notices = [notice for reporter in self._reporters.values() for notice in reporter.add_chunk(chunk)]
        ticks = [self._tick(moment) for moment in self._senses.push(chunk)]
        return Output(ticks, [self._notify(notice) for notice in notices], frame)

    def deliver(self, task: str, news: object) -> None:
        """Hand a task what its feed has brought."""
        self._reporters[task].receive(news)

    def note_keyboard(self) -> None:
        self._senses.note_keyboard()

    def set_paused(self, is_paused: bool) -> Output:
        """Ends what is open. Afterwards the room is unknown."""
        output = self.finish()
        self.is_paused = is_paused
        self.sensors.restart(is_paused)
        self._memory.forget_people()
        self._begin(self.time_s + RESTART_GAP_S)
        return output

    def set_bundle(self, bundle: Bundle, tasks: Collection[str]) -> Output:
        """Ends what is open. The stream, the rules' cooldowns and the room's background go on."""
        output = self.finish()
        self.bundle, self.tasks = bundle, tasks
        self._begin(self.time_s + RESTART_GAP_S)
        return output

    def fork(self, bundle: Bundle, tasks: Collection[str]) -> "Pipeline":
        """Another, to be given the same chunks from now on. It starts with what is known of the room."""
        fork = Pipeline(bundle, tasks, self._source, self._stream, self.config)
        fork._memory = deepcopy(self._memory)
        fork._begin(self.time_s + RESTART_GAP_S)
        return fork

    def test_alert(self, test_id: str | None) -> Message:
        fields = {"rule": "test", "message": "This is a test", "test": test_id, "state": self._state.fields}
        return self.message(ALERTS, {"id": self._new_id(), **fields})

    def unknown_state(self) -> Message:
        """For the time before the first tick."""
        nothing = dict.fromkeys(STATE_FIELDS) | {"zones": dict.fromkeys(self.config.zones)}
        return self.message(STATE, nothing | self._device_fields)

    def finish(self) -> Output:
        """What the end of the stream settles. Every event that started gets its end."""
        moments = self._senses.finish() if self._state.fields or self.time_s else []
        ticks = [self._tick(moment) for moment in moments]
        ends = [self._notify(notice) for reporter in self._reporters.values() for notice in reporter.finish()]
        return Output(ticks, ends + self._alert(self.time_s))

    def message(self, topic: str, fields: Payload) -> Message:
        """One of the device's own, stamped as the pipeline's are."""
        return Message(topic, self._stamped(self.time_s, fields))

    def _begin(self, start_s: float) -> None:
        tasks, source = () if self.is_paused else self.tasks, self._source
        self._senses = Senses(
            self.bundle, tasks, source.has_video, source.has_sound, self._masks, self._memory, start_s
        )
        context = Context(self.bundle, self.config, self._new_id)
        self._reporters: dict[str, Reporter] = {
            task.name: task.create(task.reporter, context) for task in declared(tasks) if task.reporter
        }
        self._memory.is_look_read = any(reporter.reads_look for reporter in self._reporters.values())

    def _tick(self, moment: Moment) -> Tick:
        # Moments beyond the end only let the last sound settle; they say nothing of the room.
        messages = self._describe(moment) if moment.time_s <= self.time_s + 1e-6 else []
        for reporter in self._reporters.values():
            messages += map(self._notify, reporter.add_moment(moment))
        return moment, messages + self._alert(moment.time_s)

    @property
    def _device_fields(self) -> Payload:
        return {**self.sensors.statuses, "paused": self.is_paused}

    def _describe(self, moment: Moment) -> list[Message]:
        self.sensors.seen = moment.seen or Seen(moment.time_s)
        is_due = self._state.update(moment, self._reporters.values(), self._device_fields)
        return [Message(STATE, self._stamped(moment.time_s, self._state.fields))] if is_due else []

    def _alert(self, time_s: float) -> list[Message]:
        if not self._state.fields:  # a stream that ended before its first tick
            return []
        events = {
            event.start.fields["type"]: OngoingEvent(self._payload(event.start), event.duration_s)
            for reporter in self._reporters.values()
            for event in reporter.open_events
        }
        state = self._state
        now = Situation(
            time_s,
            self.local_time,
            state.fields,
            state.confidences,
            events,
            state.alternatives,
            self.needs_microphone,
        )
        return [
            Message(ALERTS, self._stamped(alert.time_s, {"id": self._new_id(), **alert.fields}))
            for alert in self.alerts.check(now)
        ]

    def _notify(self, notice: Notice) -> Message:
        return Message(notice.topic, self._payload(notice))

    def _payload(self, notice: Notice) -> Payload:
        return self._stamped(notice.time_s, notice.fields | {"bundle": self.bundle.version})

    def _stamped(self, time_s: float, fields: Payload) -> Payload:
        return {"v": SCHEMA_VERSION, "stream": self._stream, "t": round(time_s, 2), **fields}

    def _new_id(self) -> str:
        return f"{self._stream}-{next(self._serials)}"
