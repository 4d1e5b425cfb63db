"""Run the tasks' readers, and lay what they see and hear on one grid of ticks."""

import math
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from roomseer_edge.audio.batching import SoundBatcher
from roomseer_edge.audio.direction import DirectionFinder
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.chunks import Chunk, Frame, Sound
from roomseer_edge.core.readings import TICKS_PER_S, Heard, Located, Moment, Seen
from roomseer_edge.pipeline.watcher import RoomMemory, Watcher
from roomseer_edge.tasks.parts import SoundReader
from roomseer_edge.tasks.registry import declared
from roomseer_edge.vision.masks import NO_MASKS, Masks

MAX_WAIT_S = 1.5
"""A sensor that falls this far behind no longer holds up the other."""
PICTURE_VALID_S = 5.0
SOUND_VALID_S = 0.5
KEYBOARD_BUSY_S = 3.0
KEYBOARD_KNOWN_S = 600.0
"""After this long without word of a keyboard, typing sounds stand in for it again."""


@dataclass(frozen=True)
class _KeyboardUse:
    time_s: float


Reading = TypeVar("Reading", Heard, Located, Seen, _KeyboardUse)


class _Queue(Generic[Reading]):
    def __init__(self, valid_s: float, expected_at_s: float | None) -> None:
        self._valid_s = valid_s
        self._waiting: deque[Reading] = deque()
        self._current: Reading | None = None
        self.newest_s = -math.inf if expected_at_s is None else expected_at_s - 1 / TICKS_PER_S

    def extend(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            self._waiting.append(reading)
            self.newest_s = reading.time_s

    def at(self, time_s: float) -> Reading | None:
        while self._waiting and self._waiting[0].time_s < time_s + 0.5 / TICKS_PER_S:
            self._current = self._waiting.popleft()
        return self._current if self._current and time_s - self._current.time_s <= self._valid_s else None


class Senses:
    """Turns chunks into moments, ten a second. A moment is complete once both senses have passed it."""

    def __init__(
        self,
        bundle: Bundle,
        tasks: Collection[str],
        has_video: bool,
        has_sound: bool,
        masks: Masks = NO_MASKS,
        memory: RoomMemory | None = None,
        start_s: float = 0.0,
    ) -> None:
        is_watching = has_video and any(task.frame_reader for task in declared(tasks))
        self._watcher = Watcher(bundle, tasks, masks, memory) if is_watching else None
        listeners = (task.create(task.sound_reader, bundle) for task in declared(tasks) if task.sound_reader)
        self._listener: SoundReader | None = next(listeners, None) if has_sound else None
        self._seen: _Queue[Seen] = _Queue(PICTURE_VALID_S, start_s if self._watcher else None)
        self._heard: _Queue[Heard] = _Queue(SOUND_VALID_S, start_s if self._listener else None)
        self._direction = DirectionFinder()
        self._located: _Queue[Located] = _Queue(SOUND_VALID_S, expected_at_s=None)
        self._keyboard: _Queue[_KeyboardUse] = _Queue(KEYBOARD_KNOWN_S, expected_at_s=None)
        self._batcher = SoundBatcher()
        self.clock_s = start_s
        self._ticks = math.ceil(start_s * TICKS_PER_S)

    def push(self, chunk: Chunk) -> list[Moment]:
        """The moments that this chunk completes."""
        self.clock_s = max(self.clock_s, chunk.end_s if isinstance(chunk, Sound) else chunk.time_s)
        if isinstance(chunk, Frame) and self._watcher:
            seen = self._watcher.push(chunk)
            self._seen.extend([seen])
            self._batcher.note_seen(seen)
        if isinstance(chunk, Sound) and self._listener:
            self._batcher.hold(chunk)
        self._listen(self._batcher.release(self.clock_s))
        newest = (self._seen.newest_s, self._heard.newest_s)
        awaited = [time_s for time_s in newest if time_s > self.clock_s - MAX_WAIT_S]
        return list(self._moments_until(min(awaited, default=self.clock_s)))

    def note_keyboard(self) -> None:
        """Somebody has just used a keyboard or a mouse."""
        self._keyboard.extend([_KeyboardUse(self.clock_s)])

    def finish(self) -> list[Moment]:
        self._listen(self._batcher.release())
        if self._listener:
            self._heard.extend(self._listener.finish())
        return list(self._moments_until(max(self.clock_s, self._heard.newest_s)))

    def _listen(self, sounds: Iterable[Sound]) -> None:
        for sound in sounds:
            assert self._listener
            readings = self._listener.push(sound)
            self._heard.extend(readings)
            self._batcher.note_heard(readings)
            self._located.extend(self._direction.push(sound))

    def _moments_until(self, end_s: float) -> Iterator[Moment]:
        while (time_s := self._ticks / TICKS_PER_S) <= end_s + 1e-6:
            self._ticks += 1
            located, used = self._located.at(time_s), self._keyboard.at(time_s)
            yield Moment(
                time_s,
                self._heard.at(time_s),
                self._seen.at(time_s),
                delay_s=located.delay_s if located else None,
                keyboard=time_s - used.time_s < KEYBOARD_BUSY_S if used else None,
            )
