"""The recordings that the starter may learn from, as clips of its classes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from roomseer_edge.audio.classes import AMBIENT, OTHER, SPEECH
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.sources.recordings import read_samples
from roomseer_trainer.compose.clips import Clip
from roomseer_trainer.compose.rooms import Rooms
from roomseer_trainer.starter import generated_sounds
from roomseer_trainer.starter.derived_sounds import derive

GENERATED = "generated"
BETWEEN_TURNS = "between_turns"
_GENERATORS = {
    generated_sounds.whine: AMBIENT,
    generated_sounds.beeper: "alarm",
    generated_sounds.sounder: "alarm",
    generated_sounds.trill: "phone_ring",
    generated_sounds.bell: "phone_ring",
    generated_sounds.knocking: "knock",
}
_CLASS_OF_KIND = {
    "DoorClapping": "door_slam",
    "GlassBreaking": "glass_break",
    "HandsClapping": "applause",
    "Keyboard": "typing",
    "Speech": SPEECH,
    "clapping": "applause",
    "clock_alarm": "alarm",
    "door_wood_knock": "knock",
    "glass_breaking": "glass_break",
    "keyboard_typing": "typing",
    "siren": "alarm",
    # Steady noise is what a room sounds like, whatever makes it.
    **dict.fromkeys(["HairDryer", "airplane", "engine", "rain", "vacuum_cleaner", "wind"], AMBIENT),
}
_SAME_KIND = {"Cough": "coughing", "Laugh": "laughing", "Sneeze": "sneezing"}
_TOO_LIKE_A_CLASS = {"fireworks", "mouse_click"}
"""Calling these `other` would teach the model to miss slams and typing."""
_INDOOR_WEIGHT = 2.0
"""Within `other`, what an office holds matters more than farms and weather."""
_FOLDS = 6
_TURN_MARGIN = SAMPLE_RATE_HZ // 10


@dataclass(frozen=True)
class SoundLibrary:
    """The starter's sound clips, in three parts that share no recording, speaker or run of takes."""

    fitting: list[Clip]
    calibration: list[Clip]
    """Kept from one copy of the sound model, so that `events` learns how far to trust it."""
    test: list[Clip]
    rooms: Rooms

    @property
    def test_rooms(self) -> Rooms:
        """With the room tones of the test part, and no recording that `rooms` has."""
        return Rooms([clip.samples for clip in self.test if clip.kind == "room_tone"])


@cache
def load_library(data: Path) -> SoundLibrary:
    clips = [
        *_everyday(data),
        *_esc50(data),
        *_readers(data),
        *_meetings(data),
        *_tunes(data),
        *_tones(data),
        *_generated(),
    ]
    folds = _assign_folds(clips)
    clips += list(derive(clips, np.random.default_rng(0)))
    calibration, test = ([clip for clip in clips if folds[clip.group] == fold] for fold in (2, 4))
    fitting = [clip for clip in clips if folds[clip.group] not in (2, 4)]
    responses = [read_samples(path) for path in sorted((data / "surrey-brir/room_a").glob("*.flac"))]
    tones = [clip.samples for clip in fitting if clip.kind == "room_tone"]
    talk = [clip.samples for clip in fitting if clip.label == SPEECH]
    return SoundLibrary(fitting, calibration, test, Rooms(tones, responses, talk))


def _assign_folds(clips: list[Clip]) -> dict[str, int]:
    """Each kind deals its groups round the folds, so that every part holds every kind that it can."""
    dealt: dict[str, int] = defaultdict(int)
    folds: dict[str, int] = {}
    for clip in clips:
        if clip.group not in folds:
            folds[clip.group] = dealt[clip.kind] % _FOLDS
            dealt[clip.kind] += 1
    return folds


def _everyday(data: Path) -> Iterator[Clip]:
    folder = data / "noise-of-life"
    for row in read_records(folder / "labels.csv"):
        kind, number = row["label"], int(re.findall(r"\d+", row["file"])[-1])
        label = _CLASS_OF_KIND.get(kind, OTHER)
        yield Clip(
            read_samples(folder / row["file"]),
            label,
            _SAME_KIND.get(kind, kind),
            f"{kind} {number // 6}",
            weight=_INDOOR_WEIGHT if label == OTHER else 1,
        )


def _esc50(data: Path) -> Iterator[Clip]:
    folder = data / "esc50-part"
    for row in read_records(folder / "labels.csv"):
        kind = row["label"]
        if row["clip_licence"] in ("CC0", "CC-BY") and kind not in _TOO_LIKE_A_CLASS:
            yield Clip(
                read_samples(folder / row["file"]), _CLASS_OF_KIND.get(kind, OTHER), kind, row["freesound_id"]
            )


def _readers(data: Path) -> Iterator[Clip]:
    folder = data / "librispeech-excerpts"
    for row in read_records(folder / "labels.csv"):
        yield Clip(read_samples(folder / row["file"]), SPEECH, "reading", f"reader {row['speaker']}")


def _meetings(data: Path) -> Iterator[Clip]:
    """Turns are speech. Between them are people who keep quiet: breath, chairs, bumps."""
    folder = data / "ami-excerpts"
    turns = read_records(folder / "turns.csv")
    for path in sorted(folder.glob("trn*.flac")):  # dev* are a test
        samples = read_samples(path)
        talking = np.zeros(len(samples), bool)
        for turn in turns:
            if turn["file"] == path.name:
                start, end = (int(float(turn[column]) * SAMPLE_RATE_HZ) for column in ("start_s", "end_s"))
                talking[start:end] = True
        edges = np.flatnonzero(np.diff(talking)) + 1
        for part, is_turn in zip(np.split(samples, edges), talking[[0, *edges]], strict=True):
            if is_turn and len(part) > SAMPLE_RATE_HZ / 2:
                yield Clip(part, SPEECH, "meeting", path.name)
            elif len(part) > SAMPLE_RATE_HZ:
                yield Clip(
                    part[_TURN_MARGIN:-_TURN_MARGIN],
                    OTHER,
                    BETWEEN_TURNS,
                    path.name,
                    weight=_INDOOR_WEIGHT * 2,
                )


def _tunes(data: Path) -> Iterator[Clip]:
    for row in read_records(data / "music/labels.csv"):
        yield Clip(read_samples(data / "music" / row["file"]), "music", "music", row["file"])
    for row in read_records(data / "ringtones/labels.csv"):
        if "GPL" not in row["licence"]:
            # Two of the wake-up alarms are tunes like any ring tone, and must not raise an alert.
            label = "alarm" if row["file"].startswith("freedesktop") else "phone_ring"
            yield Clip(read_samples(data / "ringtones" / row["file"]), label, f"{label}_tone", row["file"])


def _tones(data: Path) -> Iterator[Clip]:
    for row in read_records(data / "room-tone/labels.csv"):
        yield Clip(read_samples(data / "room-tone" / row["file"]), AMBIENT, "room_tone", row["file"])


def _generated() -> Iterator[Clip]:
    rng = np.random.default_rng(0)
    for number in range(120):
        noise = Rooms().background(3 * SAMPLE_RATE_HZ, rng)
        yield Clip(noise, AMBIENT, f"{GENERATED}_noise", f"noise {number}")
        for generate, label in _GENERATORS.items():
            kind = f"{GENERATED}_{generate.__name__}"
            yield Clip(generate(rng).astype(np.float32), label, kind, f"{kind} {number}")
