"""Read the expression of a face in a picture, or of each track in a stream."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.budget import Budget
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Seen
from roomseer_edge.tasks.expressions.features import FEATURES, MIN_EYE_SPAN_PX, describe_face
from roomseer_edge.tasks.expressions.smoothing import EVIDENCE_PERIOD_S, RunningBaseline, StickyFilter
from roomseer_edge.tasks.faces.mesh import FaceMesh, Landmarks
from roomseer_edge.tasks.parts import FrameReader
from roomseer_edge.vision.detections import centres_xy

TASK = "expressions"
CLASSIFIER = "classifier"
NEUTRAL = "neutral"
TYPICAL_PREFIX = "typical_"
"""Before a class's name, this names the table of its mean features. A class may lack one."""

READ_INTERVAL_S = 0.29
RETRY_INTERVAL_S = 1.19
"""For a face that could not be read, which costs the mesh two passes or three."""
MESH_PASSES_PER_S, SAVED_S = 1.5, 6.0
"""The budget for all faces together, which take turns."""
HOLD_S = 1.0
"""How long an expression outlives the last time that its face was in sight and readable."""


class TrackedFace(Protocol):
    """What the reader needs of a track."""

    @property
    def id(self) -> int: ...

    @property
    def box_xywh(self) -> Array: ...

    @property
    def seen(self) -> bool: ...


@dataclass
class _TrackState:
    filter: StickyFilter
    baseline: RunningBaseline
    landmarks: Landmarks | None = None
    centre_xy: Array | float = 0.0
    """Of the track's box, when it had those landmarks."""
    read_s: float = -math.inf
    readable_s: float = -math.inf
    is_readable: bool = False
    """As of the last try."""
    due_s: float = -math.inf


def typical_features(tables: Mapping[str, Array]) -> dict[str, Array]:
    """By class."""
    names = [name for name in tables if name.startswith(TYPICAL_PREFIX)]
    return {name.removeprefix(TYPICAL_PREFIX): tables[name] for name in names}


def expressions_in(seen: Seen | None) -> dict[int, str | None] | None:
    """By track id, or None if they are not known."""
    return seen.readings.get(TASK) if seen else None


class ExpressionReader(FrameReader):
    """Names the expression of a face. None stands for one that is too small, too turned or out of sight."""

    def __init__(self, bundle: Bundle) -> None:
        self.labels = bundle.task(TASK, FEATURES).labels
        self._classifier = bundle.graph(f"{TASK}/{CLASSIFIER}")
        typical = typical_features(bundle.tables(TASK))
        self._typical = {self.labels.index(label): features for label, features in typical.items()}
        self._mesh = FaceMesh(bundle)
        self._budget = Budget(MESH_PASSES_PER_S, SAVED_S)
        self._states: dict[int, _TrackState] = {}

    def read(self, image_bgr: Array, box_xywh: Array) -> str | None:
        """The expression of one face in a still picture."""
        _, features = self._look(image_bgr, box_xywh, None)
        return None if features is None else self.labels[self._probabilities(features).argmax()]

    def see(self, frame: Frame, seen: Seen) -> dict[int, str | None]:
        return self.update(frame, seen.tracks or [])

    def update(self, frame: Frame, tracks: Iterable[TrackedFace]) -> dict[int, str | None]:
        """Each track's expression, by id. A track that is left out is forgotten."""
        tracks = list(tracks)
        states = self._states = {
            track.id: self._states.get(track.id) or self._new_state() for track in tracks
        }
        for track in sorted((each for each in tracks if each.seen), key=lambda each: states[each.id].due_s):
            state = states[track.id]
            if state.due_s <= frame.time_s and self._budget.allows(frame.time_s):
                self._follow(state, frame, track.box_xywh)
            state.readable_s = frame.time_s if state.is_readable else state.readable_s
        return {
            track_id: self.labels[state.filter.belief.argmax()]
            if frame.time_s <= state.readable_s + HOLD_S
            else None
            for track_id, state in states.items()
        }

    def _new_state(self) -> _TrackState:
        return _TrackState(StickyFilter(len(self.labels)), RunningBaseline(self._typical))

    def _follow(self, state: _TrackState, frame: Frame, box_xywh: Array) -> None:
        centre_xy, passes = centres_xy(box_xywh), self._mesh.passes
        expected = state.landmarks and state.landmarks.moved_by(centre_xy - state.centre_xy)
        state.centre_xy = centre_xy
        state.landmarks, features = self._look(frame.image, box_xywh, expected)
        self._budget.spend(frame.time_s, self._mesh.passes - passes)
        state.due_s = frame.time_s + (RETRY_INTERVAL_S if features is None else READ_INTERVAL_S)
        state.is_readable = features is not None
        if features is None:
            return
        elapsed_s, state.read_s = frame.time_s - state.read_s, frame.time_s
        probabilities = self._probabilities(state.baseline.corrected(features))
        state.filter.update(probabilities, elapsed_s)
        if state.baseline.knows(state.filter.belief):
            state.baseline.observe(features, probabilities, min(elapsed_s, EVIDENCE_PERIOD_S))

    def _look(
        self, image_bgr: Array, box_xywh: Array, previous: Landmarks | None
    ) -> tuple[Landmarks | None, Array | None]:
        """The landmarks and the features of the face in a box."""
        if box_xywh[2] < 1.25 * MIN_EYE_SPAN_PX:  # too narrow to hold a readable face: spare the mesh
            return None, None
        landmarks = self._mesh.locate(image_bgr, box_xywh, previous)
        return landmarks, describe_face(image_bgr, landmarks) if landmarks else None

    def _probabilities(self, features: Array) -> Array:
        probabilities: Array = self._classifier(features=features[None])[0][0]
        return probabilities
