"""What the tasks perceive, and the moments on which the pipeline lays it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.messages import SensorStatus

TICKS_PER_S = 10


@dataclass(frozen=True)
class Heard:
    """The second of sound that ends at `time_s`."""

    time_s: float
    scores: dict[str, float]
    """A class that was added later lowers no other's, so together they can exceed one."""
    peak_dbfs: float
    level_dbfs: float
    """Of the last instant."""
    features: Array
    """The embedding, for events that have their own audio HMM."""
    log_likelihood: float
    """Under the bank's best model, of those that were not added later."""


@dataclass(frozen=True)
class Located:
    """Where the sound that ends at `time_s` came from."""

    time_s: float
    delay_s: float | None
    """Positive when the second channel hears the sound first."""


@dataclass(frozen=True)
class Track:
    """A face that is being followed, as of one frame."""

    id: int
    box_xywh: Array
    score: float
    """Of the last sighting."""
    seen: bool
    """Whether the face itself is in sight. If not, the box follows the head or waits."""
    has_moved: bool
    """False of a poster. A track that strays onto one loses it within seconds."""

    @property
    def is_clear(self) -> bool:
        """In sight, and sure enough to be taken for a face on its own. A weaker one is turned or blurred."""
        return self.seen and self.score >= 0.5


@dataclass(frozen=True)
class Occupants:
    """The evidence of people in one frame, before any model has judged it."""

    count: int
    """By tracking alone."""
    densities: Array
    """Of motion, foreground, skin and faces, lately: shares of the picture, on a log scale from 0 to 1."""
    shape: Array
    """How the foreground and the motion are placed, and how that changes."""
    look: Array
    is_correction: bool = False
    """The room had been misjudged, so the change that has just come is no arrival or departure."""
    boxes_xywh: Sequence[Array] = ()
    """Of each person, or else of their face, in shares of the picture's width and height."""

    @property
    def places_xy(self) -> list[Array]:
        return [box_xywh[:2] + box_xywh[2:] / 2 for box_xywh in self.boxes_xywh]


@dataclass(frozen=True)
class Presence:
    """How many people the model of presence takes there to be, with its score for each class."""

    people: int
    scores: dict[str, float]
    occupants: Occupants


@dataclass(frozen=True)
class Seen:
    """What one frame showed. None stands for what is not known: the task is off, or the camera cannot see."""

    time_s: float
    tracks: list[Track] | None = None
    occupants: Occupants | None = None
    readings: Mapping[str, Any] = field(default_factory=dict)
    """By task, what its `FrameReader` made of the frame."""
    width_px: int = 1
    camera: SensorStatus = "ok"
    is_unsteady: bool = False
    """The light changes too wildly for the occupants to be known."""
    screens_xywh: Sequence[Array] = ()
    """The places whose people are left out as pictures, in shares of the picture."""

    @property
    def presence(self) -> Presence | None:
        return self.readings.get("presence")


@dataclass(frozen=True)
class Moment:
    """One tick of the grid, with the latest of what was heard and seen by then."""

    time_s: float
    heard: Heard | None
    seen: Seen | None
    delay_s: float | None = None
    """Of the sound between two microphones."""
    keyboard: bool | None = None

    @property
    def presence(self) -> Presence | None:
        return self.seen.presence if self.seen else None

    def reading(self, task: str) -> Heard | Presence | None:
        """What an upper layer reads from `sounds` or `presence`."""
        return self.heard if task == "sounds" else self.presence
