"""Everything that is computed from pictures."""

from collections.abc import Collection
from dataclasses import dataclass

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.expressions.reader import ExpressionReader
from roomseer_edge.faces.tracker import FaceTracker, Track
from roomseer_edge.presence.background import Background
from roomseer_edge.presence.bodies import Bodies
from roomseer_edge.presence.occupancy import FEATURES, Occupancy, Presence
from roomseer_edge.sources.chunks import ANALYSED_FPS, Frame

VIDEO_TASKS = frozenset({"faces", "expressions", "presence"})
_MAX_STEP_S = 0.3
"""One changed frame must not count as sustained movement, however long after the last it comes."""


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
        self._bodies = Bodies(self._background)
        self._occupancy = Occupancy() if "presence" in tasks and bundle.task("presence", FEATURES) else None
        self._tracker = FaceTracker(bundle) if "faces" in tasks else None
        self._expressions = ExpressionReader(bundle) if "expressions" in tasks else None
        self._latest_s = -1 / ANALYSED_FPS

    def push(self, frame: Frame) -> Seen:
        elapsed_s, self._latest_s = min(frame.time_s - self._latest_s, _MAX_STEP_S), frame.time_s
        changes = self._background.compare(frame.image, frame.time_s)
        if changes is None:
            return Seen(frame.time_s)
        bodies = self._bodies.update(changes, elapsed_s)
        presence = tracks = expressions = None
        if self._tracker:
            tracks = self._tracker.update(frame, changes.foreground | changes.motion)
        if self._expressions and tracks is not None:
            expressions = self._expressions.update(frame, tracks)
        if self._occupancy:
            living_faces = sum(track.has_moved for track in tracks or [])
            presence = self._occupancy.update(frame.time_s, changes, bodies, living_faces)
        return Seen(frame.time_s, presence, tracks, expressions)
