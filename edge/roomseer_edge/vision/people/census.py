"""Who counts: the tracked people who are alive and no picture, and living faces that have no body."""

import statistics
from collections import deque
from collections.abc import Sequence

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.readings import Track
from roomseer_edge.vision.detections import intersections, stacked_xywh
from roomseer_edge.vision.people.heads import face_owners
from roomseer_edge.vision.people.person import Person
from roomseer_edge.vision.people.screens import FOUND_THERE_SHARE, Screens

TRIAL_S = 3.0
"""How long a new face has to show that it is no poster's, before its person stops counting."""
STRAY_WINDOW_S = 1.5
"""A face adds to the people only if it has had no body for most of this time."""


class Census:
    """Weighs the people against the faces, frame by frame."""

    def __init__(self, screens: Screens) -> None:
        self._screens = screens
        self._owned_ids: set[int] = set()
        """Of the faces that have been somebody's."""
        self._found_s: dict[int, float] = {}
        self._stray_counts: deque[tuple[float, int]] = deque()

    def take(
        self, time_s: float, people: Sequence[Person], tracks: Sequence[Track], faces_xywh: Array
    ) -> tuple[list[Person], list[Array]]:
        """The people who count, and the boxes of the faces that count besides."""
        people_xywh = stacked_xywh(person.box_xywh for person in people)
        owners = face_owners(faces_xywh, people_xywh)
        self._owned_ids = {
            each.id for at, each in enumerate(tracks) if at in owners or each.id in self._owned_ids
        }
        _tell_of_faces(people, tracks, faces_xywh, owners)
        self._found_s = {track.id: self._found_s.get(track.id, time_s) for track in tracks}
        face_lives = {
            people[owner]: tracks[face].has_moved or self._is_on_trial(tracks[face], people[owner], time_s)
            for face, owner in owners.items()
        }
        alive = (
            each
            for each in people
            if each.has_stirred or face_lives.get(each, each.is_presumed_alive(time_s))
        )
        counted = [person for person in alive if not person.is_on_screen]
        faces = [at for at, track in enumerate(tracks) if self._is_real(track, faces_xywh[at], people_xywh)]
        # A box may miss its own face, so only those are strays that outnumber the people.
        strays = [at for at in faces if at not in owners][: max(len(faces) - len(counted), 0)]
        lasting = self._lasting(time_s, len(strays))
        return counted, list(faces_xywh[strays[: lasting if counted else max(lasting, 1)]])

    def _is_on_trial(self, track: Track, person: Person, time_s: float) -> bool:
        """Somebody who already counts is no poster until their new face has had time to move."""
        found_s = self._found_s[track.id]
        return person.is_presumed_alive(found_s) and time_s - found_s < TRIAL_S

    def _is_real(self, track: Track, face_xywh: Array, people_xywh: Array) -> bool:
        """A track that has lost both its face and its person has been left behind."""
        is_lost = track.id in self._owned_ids and not (
            track.seen or intersections(face_xywh[None], people_xywh).any()
        )
        return track.has_moved and not is_lost and not self._screens.hold(face_xywh, FOUND_THERE_SHARE)

    def _lasting(self, time_s: float, strays: int) -> int:
        self._stray_counts.append((time_s, strays))
        while self._stray_counts[0][0] < time_s - STRAY_WINDOW_S:
            self._stray_counts.popleft()
        return statistics.median_low(count for _, count in self._stray_counts)


def _tell_of_faces(
    people: Sequence[Person], tracks: Sequence[Track], faces_xywh: Array, owners: dict[int, int]
) -> None:
    """Let each person know of the faces in their box, which say whether the detector should look at them."""
    others_xywh = faces_xywh[[at for at, each in enumerate(tracks) if each.seen and at not in owners]]
    shared = intersections(stacked_xywh(each.box_xywh for each in people), others_xywh)
    for person, areas in zip(people, shared.tolist(), strict=True):
        person.shows_face, person.may_be_two = False, any(areas)
    for face, owner in owners.items():
        track = tracks[face]
        if track.is_clear and track.has_moved and not people[owner].is_on_screen:
            people[owner].follow_face(track.id, faces_xywh[face])
