"""The parts of which a running task is made.

A reader perceives: it turns each frame or block of sound into a reading, and the trainer runs it too. A
reporter decides: at each tick it turns the readings into fields of `state`, and into messages. Both run
inside the pipeline, and so use no clock, file or process. A task that needs those has a feed, which the
device runs.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Protocol

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Chunk, Frame, Sound
from roomseer_edge.core.messages import Command, Payload
from roomseer_edge.core.readings import Heard, Moment, Seen, Track
from roomseer_edge.vision.background import Changes

Sampler = Callable[[Moment], tuple[Array, Mapping[str, float]] | None]
"""Gives a task's features and its scores by class, at the moments that have any."""


class FrameReader:
    """The part of a task that looks at each analysed frame."""

    def __init__(self, bundle: Bundle) -> None:
        """The trainer may give a bundle that does not have this task yet."""

    @property
    def is_busy(self) -> bool:
        """Whether it is about to decide something, and wants the next frame analysed without a wait."""
        return False

    def track(self, frame: Frame, changes: Changes, people_xywh: Array) -> list[Track] | None:
        """The faces that it follows, if that is its job. The people's boxes are in shares of the picture."""
        return None

    def see(self, frame: Frame, seen: Seen) -> object:
        """Its reading, given the tracks and the occupants. It is kept in `Seen.readings`."""
        return None

    def see_between(self, frame: Frame, seen: Seen, reading: object) -> object:
        """The same for a frame that is not analysed. By default the last `reading` stands."""
        return reading


class SoundReader(Protocol):
    """The part of a task that gives a reading for each tick of sound. Its factory takes the bundle."""

    def push(self, sound: Sound) -> list[Heard]: ...

    def finish(self) -> list[Heard]: ...


@dataclass(frozen=True)
class Context:
    """What a reporter is made from."""

    bundle: Bundle
    config: Config
    new_id: Callable[[], str]
    """Gives an id for an event, which its start and its end share."""


@dataclass(frozen=True)
class Notice:
    """A message that a task wants sent. The pipeline adds the stream, the time and the bundle's version."""

    topic: str
    time_s: float
    fields: Payload


@dataclass(frozen=True)
class OpenEvent:
    """An event that is going on."""

    start: Notice
    """With its confidence and evidence so far."""
    duration_s: float


class Reporter:
    """The part of a task that says what it has found."""

    confidences: Mapping[str, float] = MappingProxyType({})
    """Of the fields that `describe` last gave, where they have one."""
    alternatives: Mapping[str, Mapping[object, float]] = MappingProxyType({})
    """By field, further values that a rule may take it to have, each with its confidence."""
    open_events: Sequence[OpenEvent] = ()
    """For the rules."""
    reads_look = False
    """Whether it needs `Occupants.look`, which costs as much as the rest of `Occupants`."""

    def __init__(self, context: Context) -> None:
        """Load the task's models here, so that a bundle that does not fit is refused at the start."""

    def add_chunk(self, chunk: Chunk) -> Iterable[Notice]:
        """Raw data, up to a second ahead of the moments. A frame comes after the privacy masks."""
        return ()

    def receive(self, news: Any) -> None:
        """Take what the task's feed has brought."""

    def describe(self, moment: Moment) -> Payload:
        """The task's fields of `state`. One that is left out is unknown."""
        return {}

    def add_moment(self, moment: Moment) -> Iterable[Notice]:
        """The task's messages at this tick."""
        return ()

    def finish(self) -> Iterable[Notice]:
        """The stream ends or pauses, or the bundle changes. It is not used again."""
        return ()


class Feed:
    """The part of a task that uses files or processes. Its factory takes the bundle and the config."""

    def add_sound(self, sound: Sound) -> None:
        """Take a block of the room's sound."""

    def poll(self, time_s: float) -> object:
        """News for the task's reporter, or None. It is asked about once a tick, and must not wait."""
        return None

    def obey(self, command: Command) -> Payload | None:
        """The fields of the reply, or None for a command that is not its own. It may raise CommandError."""
        return None

    def close(self) -> None:
        """The stream ends or pauses, or the bundle changes. It is not used again."""
