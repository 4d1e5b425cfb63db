"""Read the labelled parts of recordings."""

from functools import lru_cache
from pathlib import Path

from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.recordings import read_samples
from roomseer_trainer.compose.clips import Clip
from roomseer_trainer.examples import read_examples
from roomseer_trainer.progress import with_progress

MIN_CLIP_S = 0.05


def read_clips(data: Path) -> list[Clip]:
    read = lru_cache(maxsize=4)(read_samples)  # rows of one recording usually stand together
    clips = []
    for example in with_progress(read_examples(data), "Reading clips"):
        if example.label is None:
            continue
        samples = read(example.path)
        start_s, end_s = example.span_s(len(samples) / SAMPLE_RATE_HZ)
        if end_s - start_s < MIN_CLIP_S:
            raise InputError(example.origin, f"is shorter than {MIN_CLIP_S} s", "Remove it, or lengthen it")
        part = samples[round(start_s * SAMPLE_RATE_HZ) : round(end_s * SAMPLE_RATE_HZ)].copy()
        clips.append(Clip(part, example.label, example.label, example.group, example.origin))
    return clips
