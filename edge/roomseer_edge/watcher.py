"""Everything that is computed from pictures."""

from collections.abc import Collection
from dataclasses import dataclass

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.expressions.reader import ExpressionReader
from roomseer_edge.faces.tracker import FaceTracker, Track
from roomseer_edge.presence.background import Background
from roomseer_edge.presence.occupancy import FEATURES, Occupancy, Presence
from roomseer_edge.sources.chunks import Frame

VIDEO_TASKS = frozenset({"faces", "expressions", "presence"})


@dataclass(frozen=True)
class Seen:
    """None stands for what is not known: the task is off, or the camera cannot see."""

    time_s: float
    presence: Presence | None = None
    tracks: list[Track] | None = None
    expressions: dict[int, str | None] | None = None
    """By track id."""


class Watcher:
    def __init__(self, bundle: Bundle, tasks: Collection[str]) -> None:
        self._background = Background()
        self._occupancy = (
            Occupancy(self._background) if "presence" in tasks and bundle.task("presence", FEATURES) else None
        )
        self._tracker = FaceTracker(bundle) if "faces" in tasks else None
        self._expressions = ExpressionReader(bundle) if "expressions" in tasks else None

    def push(self, frame: Frame) -> Seen:
        changes = self._background.compare(frame.image, frame.time_s)
        if changes is None:
            return Seen(frame.time_s)
        presence = tracks = expressions = None
        if self._tracker:
            tracks = self._tracker.update(frame, changes.foreground | changes.motion)
        if self._expressions and tracks is not None:
            expressions = self._expressions.update(frame, tracks)
        if self._occupancy:
            living_faces = sum(track.has_moved for track in tracks or [])
            presence = self._occupancy.update(frame.time_s, changes, living_faces)
        return Seen(frame.time_s, presence, tracks, expressions)
