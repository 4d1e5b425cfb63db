"""Everything that is computed from pictures."""

import math
from collections.abc import Collection
from dataclasses import replace

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Seen, Track
from roomseer_edge.tasks.expressions.reader import ExpressionReader
from roomseer_edge.tasks.faces.tracker import FaceTracker
from roomseer_edge.tasks.presence.classifier import PresenceClassifier
from roomseer_edge.tasks.speaker.mouths import MouthWatcher
from roomseer_edge.vision.background import Background, Changes
from roomseer_edge.vision.detections import centres_xy
from roomseer_edge.vision.lens import Lens, shrink
from roomseer_edge.vision.masks import NO_MASKS, Masks
from roomseer_edge.vision.occupancy import Occupancy

VIDEO_TASKS = frozenset({"faces", "presence", "occupants"})
"""`occupants` is no task of a bundle: it asks for the evidence that `presence` is trained on."""
CALM_EVERY_S = 0.95
"""An empty room is analysed this seldom, and at once when anything in it stirs."""


class Scene:
    """What has been learned of the room. No bundle has a part in it, so it outlives a change of bundle."""

    def __init__(self) -> None:
        self.lens = Lens()
        self.is_look_read = True
        """Colour, edges and texture cost as much as the rest of `Occupants`, and few events read them."""
        self.forget_room()

    def forget_room(self) -> None:
        """All but where the camera points."""
        self.background = Background()
        self.occupancy = Occupancy(self.background)
        self.camera_moves = self.lens.aim.moves
        self.was_occupied = False


class Watcher:
    """Frames come to it already blanked by the privacy masks."""

    def __init__(
        self, bundle: Bundle, tasks: Collection[str], masks: Masks = NO_MASKS, scene: Scene | None = None
    ) -> None:
        self._masks = masks
        self._scene = scene or Scene()
        self._presence = PresenceClassifier(bundle) if "presence" in tasks else None
        self._tracker = FaceTracker(bundle) if "faces" in tasks else None
        self._expressions = ExpressionReader(bundle) if "expressions" in tasks else None
        self._mouths = MouthWatcher() if "speaker" in tasks else None
        self._calm = Seen(-math.inf)
        """The last frame analysed, if the room was empty and still in it."""

    def push(self, frame: Frame) -> Seen:
        small = shrink(frame.image if frame.overview is None else frame.overview)
        watched = self._masks.watched(small.shape)
        is_recent = frame.time_s - self._calm.time_s < CALM_EVERY_S
        if is_recent and not self._scene.background.has_stirred(small, watched):
            self._scene.occupancy.rest(frame.time_s)
            return replace(self._calm, time_s=frame.time_s)
        seen = self._analyse(frame, small, watched)
        self._calm = seen if self._is_calm(seen) else Seen(-math.inf)
        return seen

    def _is_calm(self, seen: Seen) -> bool:
        if seen.occupants is None or (seen.presence and seen.presence.people):
            return False
        return self._scene.occupancy.is_at_rest and not (self._tracker and self._tracker.is_busy)

    def _analyse(self, frame: Frame, small: Array, watched: Array) -> Seen:
        scene = self._scene
        camera = scene.lens.status(frame, small, watched)
        # A frozen picture of somebody may be a compressed one of somebody who keeps still.
        if camera in ("dark", "covered") or (camera == "frozen" and not scene.was_occupied):
            return Seen(frame.time_s, camera=camera)
        if scene.lens.aim.moves != scene.camera_moves:
            scene.forget_room()
        changes = scene.background.compare(small, watched, frame.time_s)
        tracks = self._track(frame, changes)
        occupants = scene.occupancy.update(frame, changes, tracks, scene.is_look_read)
        scene.was_occupied = bool(occupants and occupants.count)
        return Seen(
            frame.time_s,
            presence=self._presence.classify(occupants) if self._presence and occupants else None,
            tracks=tracks if self._tracker else None,
            expressions=self._expressions.update(frame, tracks) if self._expressions else None,
            mouths=self._mouths.update(frame, tracks) if self._mouths else None,
            occupants=occupants,
            width_px=frame.image.shape[1],
            camera=camera,
            expects_face=self._tracker is not None and self._tracker.has_candidate,
        )

    def _track(self, frame: Frame, changes: Changes) -> list[Track]:
        if self._tracker is None:
            return []
        tracks = self._tracker.update(frame, changes.foreground, changes.motion, changes.is_view_new)
        size_wh = frame.image.shape[1::-1]
        return [track for track in tracks if not self._masks.hides(centres_xy(track.box_xywh) / size_wh)]
