"""Labelled clips become takes: the features of one clip, played once in one room."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.audio.classes import AMBIENT, OTHER, SILENCE, SPEECH
from roomseer_edge.audio.descriptors import TICK_SAMPLES, WIDTH, WINDOW_FRAMES, WINDOW_SAMPLES, windows
from roomseer_edge.audio.extractors import NETWORKS_OF_FEATURES, open_stream
from roomseer_edge.audio.frames import HOP_SAMPLES, LEAD_SAMPLES
from roomseer_edge.audio.yamnet import HOP_TICKS
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_trainer.compose.clips import MAX_TAKE_SAMPLES, Clip, draw_clips, loud_excerpt
from roomseer_trainer.compose.rooms import (
    Rng,
    Rooms,
    amplitude,
    equalised,
    excerpt,
    hop_power,
    through_device,
)
from roomseer_trainer.extraction import extract
from roomseer_trainer.extraction.models import Models
from roomseer_trainer.tasks import TrainOptions

STEADY_CLASSES = (AMBIENT, SILENCE)
_HEARD_FRAMES = 10
"""A window stands for a class once the sound began at least this long ago."""


@dataclass(frozen=True)
class Take:
    """One clip, played once in one simulated room, as features of the windows in which it can be heard."""

    clip: Clip
    ticks: Array
    own: Array
    """(ticks, WIDTH): the book's descriptors."""
    borrowed: Array
    """(hops, n): a borrowed network's, if any. They are many, so each is kept once and in half precision."""

    @property
    def vectors(self) -> Array:
        """As a device computes them."""
        return np.hstack([self.own, self.borrowed[self.ticks // HOP_TICKS]])

    @property
    def fresh_vectors(self) -> Array:
        """Those of the ticks at which the borrowed network has just listened."""
        return np.asarray(self.vectors[self.ticks % HOP_TICKS == 0])


def record_takes(
    clips: Sequence[Clip], counts: Mapping[str, int], rooms: Rooms, features: str, options: TrainOptions
) -> list[Take]:
    """About `counts[label]` takes of each class."""
    rng = np.random.default_rng(options.seed)
    drawn = [clip for label, count in counts.items() for clip in draw_clips(clips, label, count, rng)]
    models = Models.of(options.base, NETWORKS_OF_FEATURES[features])
    # A take's seed owes nothing to the other clips, so it stays in the cache when they change.
    checksums = {id(clip): zlib.crc32(clip.samples.tobytes()) for clip in clips}
    calls, played = [], Counter[int]()
    for clip in drawn:
        checksum = checksums[id(clip)]
        played[checksum] += 1
        seed = (options.seed, checksum, played[checksum])
        room = rooms.one(np.random.default_rng([*seed, 1]))
        calls.append((clip.samples, clip.label, room, features, models, seed))
    recorded = extract(_record, calls, "Playing clips in rooms")
    takes = [Take(clip, *arrays) for clip, arrays in zip(drawn, recorded, strict=True)]
    return [take for take in takes if len(take.ticks)]


def _record(
    samples: Array, label: str, rooms: Rooms, features: str, models: Models, seed: Sequence[int]
) -> tuple[Array, Array, Array]:
    mix, sound = _played(samples, label, rooms, np.random.default_rng(seed))
    vectors = np.vstack([batch.vectors for batch in open_stream(features, models.bundle).push(mix)])
    ticks = np.flatnonzero(_audible_ticks(sound, label)[: len(vectors)])
    return ticks, vectors[ticks, :WIDTH], vectors[::HOP_TICKS, WIDTH:].astype(np.float16)


def _played(samples: Array, label: str, rooms: Rooms, rng: Rng) -> tuple[Array, Array]:
    """What a device would record of the clip, and the clip's own part in that."""
    if label in STEADY_CLASSES:
        length = 2 * WINDOW_SAMPLES
        noise = equalised(excerpt(samples, length, rng), rng, spread_db=4)
        noise = noise + rooms.background(length, rng) * noise.std() * amplitude(rng.uniform(-30, 10))
        return through_device(noise, rng), noise / noise.std()
    sound = rooms.play(loud_excerpt(samples, MAX_TAKE_SAMPLES, rng), rng)
    sound = np.pad(
        sound, (WINDOW_SAMPLES + int(rng.integers(HOP_TICKS * TICK_SAMPLES)), SAMPLE_RATE_HZ * 6 // 10)
    )
    mix = sound + rooms.background(len(sound), rng) * amplitude(-rng.uniform(8, 65))
    if rooms.bustle and rng.random() < 0.35:
        # Talk with a clink in it is speech, and talk with a crash of glass in it is not.
        under_db = rng.uniform(18, 35) if label == OTHER else rng.uniform(0, 22)
        mix += rooms.distraction(len(sound), rng) * amplitude(-under_db)
    return through_device(mix, rng), sound


def _audible_ticks(sound: Array, label: str) -> Array:
    """The first instant of a sound, and its echo, could be anything: only the commonest claim them."""
    power = windows(hop_power(sound[LEAD_SAMPLES - HOP_SAMPLES // 2 :])[:, None])[..., 0]
    if label in (OTHER, SPEECH):
        return np.asarray(power.max(axis=1) > amplitude(-18) ** 2)
    return np.asarray(power[:, 2 : WINDOW_FRAMES - _HEARD_FRAMES].max(axis=1) > amplitude(-10) ** 2)
