"""Everything that is computed from pictures."""

from collections.abc import Collection
from dataclasses import dataclass

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.expressions.reader import ExpressionReader
from roomseer_edge.faces.tracker import FaceTracker, Track
from roomseer_edge.presence.background import Background
from roomseer_edge.presence.classifier import Presence, PresenceClassifier
from roomseer_edge.presence.occupancy import Occupancy, Occupants
from roomseer_edge.sources.chunks import Frame
from roomseer_edge.speaker.mouths import Mouth, MouthWatcher

VIDEO_TASKS = frozenset({"faces", "presence", "occupants"})
"""`occupants` is no task of a bundle: it asks for the evidence that `presence` is trained on."""


@dataclass(frozen=True)
class Seen:
    """None stands for what is not known: the task is off, or the camera cannot see."""

    time_s: float
    presence: Presence | None = None
    tracks: list[Track] | None = None
    expressions: dict[int, str | None] | None = None
    """By track id, like `mouths`."""
    mouths: dict[int, Mouth] | None = None
    occupants: Occupants | None = None
    width_px: int = 1


class Watcher:
    def __init__(self, bundle: Bundle, tasks: Collection[str]) -> None:
        self._background = Background()
        self._occupancy = Occupancy(self._background)
        self._presence = PresenceClassifier(bundle) if "presence" in tasks else None
        self._tracker = FaceTracker(bundle) if "faces" in tasks else None
        self._expressions = ExpressionReader(bundle) if "expressions" in tasks else None
        self._mouths = MouthWatcher() if "speaker" in tasks else None

    def push(self, frame: Frame) -> Seen:
        changes = self._background.compare(frame.image, frame.time_s)
        if changes is None:
            return Seen(frame.time_s)
        tracks = self._tracker.update(frame, changes.foreground | changes.motion) if self._tracker else []
        occupants = self._occupancy.update(frame.time_s, changes, tracks)
        return Seen(
            frame.time_s,
            presence=self._presence.classify(occupants) if self._presence and occupants else None,
            tracks=tracks if self._tracker else None,
            expressions=self._expressions.update(frame, tracks) if self._expressions else None,
            mouths=self._mouths.update(frame, tracks) if self._mouths else None,
            occupants=occupants,
            width_px=frame.image.shape[1],
        )
