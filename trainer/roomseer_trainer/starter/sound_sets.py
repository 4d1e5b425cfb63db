"""The public sets of recordings, and the generated sounds, as clips of the starter's classes."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from roomseer_edge.audio.classes import AMBIENT, OTHER, SPEECH
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.core.spreadsheet import read_records
from roomseer_edge.sources.recordings import read_samples
from roomseer_trainer.compose.clips import Clip
from roomseer_trainer.compose.rooms import Rooms
from roomseer_trainer.starter import generated_sounds

GENERATED = "generated"
RING_TONE = "phone_ring_tone"
_GENERATORS = {
    generated_sounds.whine: AMBIENT,
    generated_sounds.bleep: OTHER,
    generated_sounds.chime: OTHER,
    generated_sounds.beeper: "alarm",
    generated_sounds.three_pulses: "alarm",
    generated_sounds.four_pulses: "alarm",
    generated_sounds.slow_whoop: "alarm",
    generated_sounds.horn: "alarm",
    generated_sounds.sounder: "alarm",
    generated_sounds.trill: "phone_ring",
    generated_sounds.bell: "phone_ring",
    generated_sounds.tune: "phone_ring",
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
    "clockwork_bell": "phone_ring",
    "door_wood_knock": "knock",
    "glass_breaking": "glass_break",
    "keyboard_typing": "typing",
    "siren": "alarm",
    # Steady noise is what a room sounds like, whatever makes it.
    **dict.fromkeys(
        ["HairDryer", "airplane", "engine", "rain", "stove-fan", "vacuum_cleaner", "wind"], AMBIENT
    ),
    **{label: label for label in ("alarm", "knock")},
}
_CLOCKWORK_BELLS = {"169508", "198841", "209536", "209698"}
"""ESC-50's alarm clocks that, by their spectrograms, have the bell of an old telephone. Model-labelled."""
_SAME_KIND = {"Cough": "coughing", "Laugh": "laughing", "Sneeze": "sneezing"}
_TOO_LIKE_A_CLASS = {"fireworks", "mouse_click"}
"""Calling these `other` would teach the model to miss slams and typing."""
_INDOOR_WEIGHT = 2.0
"""Within `other`, what an office holds matters more than farms and weather."""
_TURN_MARGIN = SAMPLE_RATE_HZ // 10


def read_clips(data: Path) -> list[Clip]:
    sets = (
        _everyday,
        _esc50,
        _readers,
        _meetings,
        _tunes,
        _tones,
        _emergencies,
        _kitchens,
        _busy_rooms,
        _homes,
    )
    return [*(clip for read in sets for clip in read(data)), *_generated()]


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
        kind = "clockwork_bell" if row["freesound_id"] in _CLOCKWORK_BELLS else row["label"]
        may_ship = row["clip_licence"] in ("CC0", "CC-BY")
        if kind not in _TOO_LIKE_A_CLASS:
            yield _clip(folder / row["file"], kind, row["freesound_id"], may_ship)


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
                yield Clip(part, SPEECH, "meeting", path.name, weight=_INDOOR_WEIGHT * 2)
            elif len(part) > SAMPLE_RATE_HZ:
                yield Clip(
                    part[_TURN_MARGIN:-_TURN_MARGIN],
                    OTHER,
                    "between_turns",
                    path.name,
                    weight=_INDOOR_WEIGHT * 2,
                )


def _tunes(data: Path) -> Iterator[Clip]:
    for row in read_records(data / "music/labels.csv"):
        yield Clip(read_samples(data / "music" / row["file"]), "music", "music", row["file"])
    for row in read_records(data / "ringtones/labels.csv"):
        # A phone's wake-up tones must raise no alert either. One is an alarm clock's beeps, and is left out.
        if row["file"] != "freedesktop-alarm-clock.ogg":
            samples, may_ship = read_samples(data / "ringtones" / row["file"]), "GPL" not in row["licence"]
            yield Clip(samples, "phone_ring", RING_TONE, row["file"], weight=2, may_ship=may_ship)


def _tones(data: Path) -> Iterator[Clip]:
    for row in read_records(data / "room-tone/labels.csv"):
        yield Clip(read_samples(data / "room-tone" / row["file"]), AMBIENT, "room_tone", row["file"])


def _emergencies(data: Path) -> Iterator[Clip]:
    for row in read_records(data / "alarms-and-glass/labels.csv"):
        kind = {"glass_break": "glass_breaking"}.get(row["label"], row["label"])  # as in ESC-50
        if kind != "door_close":  # it may or may not be a slam
            yield _clip(data / "alarms-and-glass" / row["file"], kind, row["source"], may_ship=True, weight=2)


def _kitchens(data: Path) -> Iterator[Clip]:
    for row in read_records(data / "kitchen20-part/labels.csv"):
        path = data / "kitchen20-part" / row["file"]
        yield _clip(path, row["label"], row["source"], row["starter"] == "yes", _INDOOR_WEIGHT)


def _busy_rooms(data: Path) -> Iterator[Clip]:
    """The two loops of a place may overlap, so they are one group."""
    for row in read_records(data / "busy-rooms/labels.csv"):
        may_ship = row["starter"] == "yes"
        kind, group = (row["label"], row["file"]) if may_ship else ("busy_room", row["label"])
        yield _clip(data / "busy-rooms" / row["file"], kind, group, may_ship, _INDOOR_WEIGHT)


def _homes(data: Path) -> Iterator[Clip]:
    """ProtoSound. The field clips of a kind come from one home."""
    for row in read_records(data / "protosound-part/labels.csv"):
        is_field = row["origin"] == "field"
        group = f"field {row['label']}" if is_field else row["file"]
        yield _clip(data / "protosound-part" / row["file"], row["label"], group, is_field)


def _clip(path: Path, kind: str, group: str, may_ship: bool, weight: float = 1.0) -> Clip:
    label = _CLASS_OF_KIND.get(kind, OTHER)
    return Clip(read_samples(path), label, kind, group, weight=weight, may_ship=may_ship)


def _generated() -> Iterator[Clip]:
    rng = np.random.default_rng(0)
    for number in range(120):
        noise = Rooms().background(3 * SAMPLE_RATE_HZ, rng)
        yield Clip(noise, AMBIENT, f"{GENERATED}_noise", f"noise {number}")
        for generate, label in _GENERATORS.items():
            kind = f"{GENERATED}_{generate.__name__}"
            yield Clip(generate(rng).astype(np.float32), label, kind, f"{kind} {number}")
