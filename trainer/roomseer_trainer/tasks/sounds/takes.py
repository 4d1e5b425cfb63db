"""Labelled clips become takes: the descriptors of one clip, played once in one room."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.audio.classes import AMBIENT, OTHER, SILENCE, SPEECH
from roomseer_edge.audio.descriptors import TICK_SAMPLES, WINDOW_FRAMES, WINDOW_SAMPLES, describe, windows
from roomseer_edge.audio.frames import HOP_SAMPLES, LEAD_SAMPLES, frame_features
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_trainer.compose.clips import MAX_TAKE_SAMPLES, Clip, draw_clips, loud_excerpt
from roomseer_trainer.compose.rooms import (
    Rooms,
    amplitude,
    equalised,
    excerpt,
    hop_power,
    pick,
    through_device,
)
from roomseer_trainer.extraction import extract

STEADY_CLASSES = (AMBIENT, SILENCE)
_HEARD_FRAMES = 10
"""A window stands for a class once the sound began at least this long ago."""


@dataclass(frozen=True)
class Take:
    """One clip, played once in one simulated room, as descriptors."""

    clip: Clip
    vectors: Array
    """(ticks, n): the descriptors of the windows in which the clip can be heard."""


def record_takes(clips: Sequence[Clip], counts: Mapping[str, int], rooms: Rooms, seed: int) -> list[Take]:
    """About `counts[label]` takes of each class."""
    rng = np.random.default_rng(seed)
    drawn = [clip for label, count in counts.items() for clip in draw_clips(clips, label, count, rng)]
    # A take's seed owes nothing to the other clips, so it stays in the cache when they change.
    checksums = {id(clip): zlib.crc32(clip.samples.tobytes()) for clip in clips}
    calls, played = [], Counter[int]()
    for clip in drawn:
        checksum = checksums[id(clip)]
        played[checksum] += 1
        calls.append((clip.samples, clip.label, rooms, (seed, checksum, played[checksum])))
    recorded = extract(_record, calls, "Playing clips in rooms")
    return [Take(clip, vectors) for clip, vectors in zip(drawn, recorded, strict=True) if len(vectors)]


def _record(samples: Array, label: str, rooms: Rooms, seed: Sequence[int]) -> Array:
    rng = np.random.default_rng(seed)
    if label in STEADY_CLASSES:
        length = 2 * WINDOW_SAMPLES
        noise = equalised(excerpt(samples, length, rng), rng, spread_db=4)
        noise = noise + rooms.background(length, rng) * noise.std() * amplitude(rng.uniform(-30, 10))
        return describe(frame_features(through_device(noise, rng))).vectors
    sound = rooms.play(loud_excerpt(samples, MAX_TAKE_SAMPLES, rng), rng)
    sound = np.pad(sound, (WINDOW_SAMPLES + int(rng.integers(TICK_SAMPLES)), SAMPLE_RATE_HZ * 6 // 10))
    mix = sound + rooms.background(len(sound), rng) * amplitude(-rng.uniform(10, 55))
    if rooms.talk and label != SPEECH and rng.random() < 0.2:
        talk = rooms.play(excerpt(pick(rooms.talk, rng), len(sound), rng), rng)
        mix += np.resize(talk, len(sound)) * amplitude(-rng.uniform(3, 25))
    vectors = describe(frame_features(through_device(mix, rng))).vectors
    return np.asarray(vectors[_audible_ticks(sound, label)[: len(vectors)].nonzero()[0]])


def _audible_ticks(sound: Array, label: str) -> Array:
    """The first instant of a sound, and its echo, could be anything: only `other` claims them."""
    power = windows(hop_power(sound[LEAD_SAMPLES - HOP_SAMPLES // 2 :])[:, None])[..., 0]
    if label == OTHER:
        return np.asarray(power.max(axis=1) > amplitude(-18) ** 2)
    return np.asarray(power[:, 2 : WINDOW_FRAMES - _HEARD_FRAMES].max(axis=1) > amplitude(-10) ** 2)
