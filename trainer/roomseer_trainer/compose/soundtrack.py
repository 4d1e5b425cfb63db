"""Clips played one after another."""

from collections.abc import Iterable, Sequence

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_trainer.compose.clips import Clip, loud_excerpt
from roomseer_trainer.compose.rooms import Rng, Rooms, amplitude, at_unit_peak, through_device, trimmed
from roomseer_trainer.spans import Span

MAX_CLIP_SAMPLES = 5 * SAMPLE_RATE_HZ
ABOVE_BACKGROUND_DB = (12, 50)
PAUSE_S = (3.0, 4.0)
"""Long enough for one event to end before the next begins."""


def compose_soundtrack(clips: Sequence[Clip], rooms: Rooms, rng: Rng) -> tuple[Array, list[Span]]:
    """The clips in one room, and where each lies. Levels are those of a clip's loudest 20 ms."""
    sounds = (rooms.play(loud_excerpt(clip.samples, MAX_CLIP_SAMPLES, rng), rng) for clip in clips)
    scaled = (trimmed(sound, range_db=40) * amplitude(rng.uniform(*ABOVE_BACKGROUND_DB)) for sound in sounds)
    track, spans = _in_turn(clips, scaled, rng)
    return through_device(track + rooms.background(len(track), rng), rng), spans


def as_recorded(clips: Sequence[Clip], rng: Rng) -> tuple[Array, list[Span]]:
    """The whole clips, changed only in level, over a microphone's faint hiss; and where each lies."""
    track, spans = _in_turn(clips, (at_unit_peak(trimmed(clip.samples)) for clip in clips), rng)
    return track * amplitude(-20) + rng.standard_normal(len(track), np.float32) * amplitude(-75), spans


def _in_turn(clips: Sequence[Clip], sounds: Iterable[Array], rng: Rng) -> tuple[Array, list[Span]]:
    parts, spans, position = [], [], 0
    for clip, sound in zip(clips, sounds, strict=True):
        pause = np.zeros(int(rng.uniform(*PAUSE_S) * SAMPLE_RATE_HZ), np.float32)
        start, position = position + len(pause), position + len(pause) + len(sound)
        spans.append(Span(clip.label, start / SAMPLE_RATE_HZ, position / SAMPLE_RATE_HZ))
        parts += [pause, sound]
    return np.concatenate([*parts, np.zeros(2 * SAMPLE_RATE_HZ, np.float32)]), spans
