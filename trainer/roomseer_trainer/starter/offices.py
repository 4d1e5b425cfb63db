"""What composed office scenes are made of. The two offices share no picture, person or clip."""

from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np

from roomseer_edge.bundle.networks import YOLOX
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.sources.recordings import Recording
from roomseer_export.bundle import without_networks
from roomseer_trainer.compose.actors import Actor
from roomseer_trainer.compose.clips import Clip
from roomseer_trainer.compose.office import ACTIVITIES, DURATION_S, SETTLED_S, Office
from roomseer_trainer.compose.rooms import Rng, Rooms
from roomseer_trainer.progress import with_progress
from roomseer_trainer.spans import Span
from roomseer_trainer.starter.sound_library import load_library
from roomseer_trainer.tasks.scenes import Scene, perceive

SIZE = (320, 180)


def training_office(data: Path) -> Office:
    library = load_library(data)
    actors = sorted((data / "grid-talking/s1").glob("*.mp4"))[::10]
    picture = empty_room(data / "intel-indoor/one-by-one.mp4", duration_s=2)
    return _office(data, picture, actors, library.fitting, library.rooms, first_direction=0)


def held_out_office(data: Path) -> Office:
    library = load_library(data)
    actors = sorted((data / "grid-talking/other").glob("*.mp4"))
    picture = empty_room(data / "gmdcsa24-falls/s3_fall_16.mp4", duration_s=3)
    return _office(data, picture, actors, library.test, library.test_rooms, first_direction=1)


def with_each_person_detector(bundle: Bundle) -> list[Bundle]:
    """The starter's upper layers serve with the network and without, so they are shown the work of both."""
    return [bundle, without_networks(bundle, {YOLOX})]


def office_scenes(
    bundle: Bundle, office: Office, takes: int, rng: Rng, tasks: Collection[str] = ("presence", "sounds")
) -> Iterator[tuple[Scene, Scene]]:
    """Each scene twice: labelled with its activity, and with its presence."""
    scripts = [(activity, take) for activity in ACTIVITIES for take in range(takes)]
    for activity, take in with_progress(scripts, "Composing office scenes"):
        chunks, presence = office.scene(activity, take, rng)
        moments = perceive(Senses(bundle, tasks, has_video=True, has_sound=True), chunks)
        by_activity, by_presence = (
            Scene(moments, [Span(label, SETTLED_S, DURATION_S)], f"{activity} {take}")
            for label in (activity, presence)
        )
        yield by_activity, by_presence


def read_pair(path: Path) -> Array:
    return np.hstack([sound.pair for sound in Recording(path).sounds() if sound.pair is not None])


def empty_room(path: Path, duration_s: float) -> Array:
    """The median of a clip's opening, which leaves out anybody who walks through."""
    frames = takewhile(lambda frame: frame.time_s < duration_s, Recording(path).frames())
    images = [cv2.resize(frame.image, SIZE, interpolation=cv2.INTER_AREA) for frame in frames]
    return np.asarray(np.median(images, axis=0), np.uint8)


def _office(
    data: Path,
    picture: Array,
    actors: Sequence[Path],
    clips: Sequence[Clip],
    rooms: Rooms,
    first_direction: int,
) -> Office:
    responses = [
        read_pair(path) for path in sorted((data / "surrey-brir/room_a").glob("*.flac"))[first_direction::2]
    ]
    indoors = [clip for clip in clips if clip.label != "other" or clip.weight > 1]
    return Office(picture, [Actor.cut_from(path) for path in actors], indoors, rooms, responses)
