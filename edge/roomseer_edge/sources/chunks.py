"""What every source yields. Times are seconds since the stream began."""

from dataclasses import dataclass

from roomseer_edge.arrays import Array

SAMPLE_RATE_HZ = 16_000
ANALYSED_FPS = 10.0


@dataclass(frozen=True)
class Frame:
    time_s: float
    image: Array
    """Upright BGR pixels, (height, width, 3) uint8."""


@dataclass(frozen=True)
class Sound:
    time_s: float
    samples: Array
    """Mono float32 at `SAMPLE_RATE_HZ`, with full scale at 1."""

    @property
    def end_s(self) -> float:
        return self.time_s + len(self.samples) / SAMPLE_RATE_HZ


Chunk = Frame | Sound
