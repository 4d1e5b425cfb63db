"""The starter's sound clips, dealt into those for fitting, for setting thresholds and for testing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import cycle
from pathlib import Path

import numpy as np

from roomseer_edge.audio.classes import SPEECH
from roomseer_edge.core.arrays import Array
from roomseer_edge.sources.recordings import read_samples
from roomseer_trainer.compose.clips import Clip
from roomseer_trainer.compose.rooms import Rooms
from roomseer_trainer.starter.derived_sounds import derive
from roomseer_trainer.starter.sound_sets import read_clips

_BUSTLE_KINDS = {"Dishes", "Keyboard", "Paper", "coffee_shop", "cutlery", "kitchen", "laughing", "plates"}
_TURNS_OF_FREE_CLIPS = ("fitting", "fitting", "fitting", "fitting", "test", "fitting")
_HELD_OUT_SMOKE_ALARM = "smoke-freesound-325367"
"""There are too few for the test part to be dealt one."""


@dataclass(frozen=True)
class SoundLibrary:
    """The starter's sound clips, in three parts that share no recording, speaker or run of takes."""

    fitting: list[Clip]
    calibration: list[Clip]
    """What no model has heard, to set the events' thresholds on: half of the clips that may not be fitted."""
    test: list[Clip]
    responses: list[Array]

    @cached_property
    def rooms(self) -> Rooms:
        return _rooms(self.fitting, self.responses)

    @cached_property
    def test_rooms(self) -> Rooms:
        """With no recording that `rooms` has."""
        return _rooms(self.test, responses=())


@cache
def load_library(data: Path) -> SoundLibrary:
    clips = read_clips(data)
    free, restricted = ([clip for clip in clips if clip.may_ship == is_free] for is_free in (True, False))
    part_of_group = _deal(restricted, ["calibration", "test"]) | _deal(free, _TURNS_OF_FREE_CLIPS)
    part_of_group[_HELD_OUT_SMOKE_ALARM] = "test"
    parts = defaultdict(list)
    for clip in [*clips, *derive(free, np.random.default_rng(0))]:
        part = part_of_group[clip.group]
        if clip.may_ship or part != "fitting":
            parts[part].append(clip)
    responses = [read_samples(path) for path in sorted((data / "surrey-brir/room_a").glob("*.flac"))]
    return SoundLibrary(parts["fitting"], parts["calibration"], parts["test"], responses)


def _deal(clips: Sequence[Clip], turns: Sequence[str]) -> dict[str, str]:
    """Each kind deals its groups round the parts, so that every part holds every kind that it can."""
    dealers: dict[str, Iterator[str]] = defaultdict(lambda: cycle(turns))
    part_of_group: dict[str, str] = {}
    for clip in clips:
        if clip.group not in part_of_group:
            part_of_group[clip.group] = next(dealers[clip.kind])
    return part_of_group


def _rooms(clips: Sequence[Clip], responses: Sequence[Array]) -> Rooms:
    tones = [clip.samples for clip in clips if clip.kind == "room_tone"]
    talk = [clip.samples for clip in clips if clip.label == SPEECH]
    clatter = [clip.samples for clip in clips if clip.kind in _BUSTLE_KINDS]
    return Rooms(tones, responses, bustle=[*talk, *talk, *clatter])
