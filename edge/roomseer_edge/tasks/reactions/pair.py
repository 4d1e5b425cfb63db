"""Measure the two people who are nearest to the camera, once a tick."""

from collections import deque

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.readings import Moment
from roomseer_edge.tasks.reactions.blobs import BLOB_COLUMNS, BlobTracker

PEOPLE = ("p1", "p2")
"""The one who acts and the one who reacts: in a picture, the left and the right."""
PAIR_COLUMNS = [f"{person}_{column}" for person in PEOPLE for column in BLOB_COLUMNS]
_MAX_WAITING_FRAMES = 20
_MAX_FRAME_AGE_S = 0.5


class PairWatcher:
    """Measures the poses of the two nearest people.

    Frames wait here until the moment that has their faces is complete.
    """

    def __init__(self) -> None:
        self._frames: deque[Frame] = deque(maxlen=_MAX_WAITING_FRAMES)
        self.trackers: dict[int, BlobTracker] = {}
        """By track id, in the order of `PEOPLE`, which stays for as long as the same people do."""

    @property
    def frame(self) -> Frame | None:
        """The one last measured."""
        return self._frames[0] if self._frames else None

    def add_frame(self, frame: Frame) -> None:
        self._frames.append(frame)

    def choose_faces(self, moment: Moment) -> dict[int, Array]:
        """Boxes by track id, in the order of `PEOPLE`. Nobody is dropped for a newcomer."""
        seen = moment.seen
        while seen and len(self._frames) > 1 and self._frames[1].time_s <= seen.time_s:
            self._frames.popleft()
        is_fresh = seen and self._frames and moment.time_s - seen.time_s <= _MAX_FRAME_AGE_S
        faces = {track.id: track.box_xywh for track in seen.tracks or ()} if seen and is_fresh else {}
        chosen = sorted(faces, key=lambda id_: (id_ not in self.trackers, -faces[id_][2]))[: len(PEOPLE)]
        if set(chosen) != self.trackers.keys():
            self.trackers = {
                id_: self.trackers.get(id_) or BlobTracker(faces[id_])
                for id_ in sorted(chosen, key=lambda id_: faces[id_][0])
            }
        return {id_: faces[id_] for id_ in self.trackers}

    def measure(self, moment: Moment, expected: Array | None = None) -> Array:
        """The values of `PAIR_COLUMNS`, NaN for somebody who is not there. `expected` guides the trackers."""
        before, faces = list(self.trackers), self.choose_faces(moment)
        pose = np.full((len(PEOPLE), len(BLOB_COLUMNS)), np.nan)
        for place, (id_, face_xywh) in enumerate(faces.items()):
            own = (
                expected.reshape(pose.shape)[place]
                if expected is not None and list(faces) == before
                else None
            )
            pose[place] = self.trackers[id_].update(self._frames[0].image, face_xywh, own)
        return pose.ravel()
