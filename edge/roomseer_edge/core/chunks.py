"""What every source yields. Times are seconds since the stream began."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:  # a capture process reads the constants, and may have no other use for numpy
    from roomseer_edge.core.arrays import Array

SAMPLE_RATE_HZ = 16_000
ANALYSED_FPS = 10.0


@dataclass(frozen=True)
class Frame:
    """One picture of a camera or a video."""

    time_s: float
    image: Array
    """Upright BGR pixels, (height, width, 3) uint8."""
    overview: Array | None = None
    """The same view at a low resolution, from a camera that makes one for free."""
    rotation_deg: int = 0
    """How far the setting `rotation` has turned both, clockwise."""


@dataclass(frozen=True)
class Sound:
    """A block of sound that begins at `time_s`."""

    time_s: float
    samples: Array
    """Mono float32 at `SAMPLE_RATE_HZ`, with full scale at 1."""
    pair: Array | None = None
    """The same sound as two channels, (2, samples), if it has two."""

    @property
    def end_s(self) -> float:
        return self.time_s + len(self.samples) / SAMPLE_RATE_HZ


Sensor = Literal["camera", "microphone"]


@dataclass(frozen=True)
class Outage:
    """A live sensor is giving nothing. It repeats until the sensor is back."""

    time_s: float
    sensor: Sensor
    cause: str = ""


@dataclass(frozen=True)
class Waiting:
    """A live sensor is in reach but gives nothing yet, which is no failure so far. It repeats meanwhile."""

    time_s: float
    sensor: Sensor
    cause: str


@dataclass(frozen=True)
class Idle:
    """Time passes, and the live sensors have nothing to give: they are opening, or paused."""

    time_s: float


Chunk = Frame | Sound | Outage | Waiting | Idle


class Source(Protocol):
    """Where chunks come from: a file, or live sensors. Iterating yields chunks in time order."""

    @property
    def has_video(self) -> bool: ...

    @property
    def has_sound(self) -> bool: ...

    def __iter__(self) -> Iterator[Chunk]: ...
