"""Clips played one after another in one room."""

from collections.abc import Sequence

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_trainer.compose.clips import Clip, loud_excerpt
from roomseer_trainer.compose.rooms import Rng, Rooms, amplitude, through_device, trimmed
from roomseer_trainer.spans import Span

MAX_CLIP_SAMPLES = 5 * SAMPLE_RATE_HZ


def compose_soundtrack(
    clips: Sequence[Clip], rooms: Rooms, rng: Rng, above_background_db: tuple[float, float] = (12, 50)
) -> tuple[Array, list[Span]]:
    """Samples, and where each clip lies in them. Levels are those of a clip's loudest 20 ms."""
    parts, spans, position = [], [], 0
    for clip in clips:
        pause = np.zeros(int(rng.uniform(2.0, 3.0) * SAMPLE_RATE_HZ), np.float32)
        sound = rooms.play(loud_excerpt(clip.samples, MAX_CLIP_SAMPLES, rng), rng)
        sound = trimmed(sound, range_db=40) * amplitude(rng.uniform(*above_background_db))
        start, position = position + len(pause), position + len(pause) + len(sound)
        spans.append(Span(clip.label, start / SAMPLE_RATE_HZ, position / SAMPLE_RATE_HZ))
        parts += [pause, sound]
    track = np.concatenate([*parts, np.zeros(2 * SAMPLE_RATE_HZ, np.float32)])
    return through_device(track + rooms.background(len(track), rng), rng), spans
