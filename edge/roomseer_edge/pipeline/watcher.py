"""The way of a frame: the lens, the background, people, faces, the occupants and each task's reader."""

import math
from collections.abc import Collection
from dataclasses import replace

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Seen, Track
from roomseer_edge.pipeline.frame_schedule import CLOSE, RELAXED, WARY, FrameSchedule
from roomseer_edge.tasks.parts import FrameReader
from roomseer_edge.tasks.registry import declared
from roomseer_edge.vision.background import Background, Changes
from roomseer_edge.vision.detections import centres_xy
from roomseer_edge.vision.lens import Lens, shrink
from roomseer_edge.vision.masks import NO_MASKS, Masks
from roomseer_edge.vision.occupancy import Occupancy, Scenery
from roomseer_edge.vision.people.detectors import can_skip_frames, person_detector


class RoomMemory:
    """What has been learned of the room. No bundle has a part in it, so it outlives a change of bundle."""

    def __init__(self) -> None:
        self.lens = Lens()
        self.is_look_read = True
        """Whether anybody needs `Occupants.look`."""
        self.forget_view()

    def forget_view(self) -> None:
        """All but where the camera first pointed."""
        self.scenery = Scenery()
        self.camera_moves = self.lens.aim.moves
        self.forget_people()

    def forget_people(self) -> None:
        """And the background, which may hold some."""
        self.background = Background()
        self.occupancy = Occupancy(self.background, self.scenery)
        self.was_occupied = False


class Watcher:
    """Turns each frame into a `Seen`. Frames come to it already blanked by the privacy masks."""

    def __init__(
        self,
        bundle: Bundle,
        tasks: Collection[str],
        masks: Masks = NO_MASKS,
        memory: RoomMemory | None = None,
    ) -> None:
        self._masks = masks
        self._memory = memory or RoomMemory()
        self._detector = person_detector(bundle)
        self._readers: dict[str, FrameReader] = {
            task.name: task.create(task.frame_reader, bundle) for task in declared(tasks) if task.frame_reader
        }
        self._schedule = FrameSchedule(masks)
        self._can_skip = can_skip_frames(bundle) and not any(
            task.needs_every_frame for task in declared(tasks)
        )
        self._latest = Seen(-math.inf)

    def push(self, frame: Frame) -> Seen:
        if self._takes(frame):
            seen = self._analyse(frame)
            # Somebody by a lamp or with a torch is seen, but seeing nobody says nothing of the rest.
            if self._memory.lens.cover.view == "mostly dark" and _seems_empty(seen):
                seen = Seen(frame.time_s, camera="dark", screens_xywh=seen.screens_xywh)
        else:
            seen = self._carry_over(frame)
        self._latest = seen
        return seen

    def _takes(self, frame: Frame) -> bool:
        occupancy, seen = self._memory.occupancy, self._latest
        people = seen.occupants.count if seen.occupants else 0
        attention = WARY if not people else CLOSE if people == 1 or occupancy.has_wanderer else RELAXED
        is_following = people > 0 or any(track.has_moved or not track.seen for track in seen.tracks or [])
        is_awaited = (
            (is_following and not self._can_skip)
            or occupancy.is_in_doubt
            or any(reader.is_busy for reader in self._readers.values())
        )
        return self._schedule.takes(frame, attention, is_awaited)

    def _carry_over(self, frame: Frame) -> Seen:
        seen = self._latest
        readings = {
            task: self._readers[task].see_between(frame, seen, each) for task, each in seen.readings.items()
        }
        return replace(seen, time_s=frame.time_s, readings=readings)

    def _analyse(self, frame: Frame) -> Seen:
        small = shrink(frame.image if frame.overview is None else frame.overview)
        watched = self._masks.watched(small.shape)
        memory = self._memory
        camera = memory.lens.status(frame, small, watched)
        # A frozen picture of somebody may be a compressed one of somebody who keeps still.
        if camera in ("dark", "covered") or (camera == "frozen" and not memory.was_occupied):
            memory.occupancy.note_blindness(frame.time_s)
            return Seen(frame.time_s, camera=camera, screens_xywh=memory.scenery.screens.masks_xywh)
        if memory.lens.aim.moves != memory.camera_moves:
            memory.forget_view()
        changes = memory.background.compare(small, watched, frame.time_s, self._schedule.unchanged_s)
        tracks = self._track(frame, changes, memory.occupancy.follow(frame, changes, self._detector))
        occupants = memory.occupancy.describe(frame, changes, tracks or [], memory.is_look_read)
        memory.was_occupied = bool(occupants and occupants.count)
        seen = Seen(
            frame.time_s,
            tracks,
            occupants,
            width_px=frame.image.shape[1],
            camera=camera,
            is_unsteady=memory.occupancy.is_unsteady,
            screens_xywh=memory.scenery.screens.masks_xywh,
        )
        return replace(seen, readings={task: each.see(frame, seen) for task, each in self._readers.items()})

    def _track(self, frame: Frame, changes: Changes, people_xywh: Array) -> list[Track] | None:
        """None if no task follows faces."""
        answers = [reader.track(frame, changes, people_xywh) for reader in self._readers.values()]
        if all(answer is None for answer in answers):
            return None
        tracks, size_wh = [track for answer in answers for track in answer or []], frame.image.shape[1::-1]
        return [track for track in tracks if not self._masks.hides(centres_xy(track.box_xywh) / size_wh)]


def _seems_empty(seen: Seen) -> bool:
    return seen.occupants is not None and not (
        seen.presence.people if seen.presence else seen.occupants.count
    )
