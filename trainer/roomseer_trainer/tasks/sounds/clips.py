"""Read the labelled parts of recordings, for training. A long part is sampled."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.sources.recordings import in_blocks
from roomseer_trainer.compose.clips import Clip
from roomseer_trainer.examples import Example
from roomseer_trainer.parallel import in_parallel
from roomseer_trainer.tasks.sounds.cutting import Cutter, for_workers, labelled_files

PIECE_SAMPLES = 10 * SAMPLE_RATE_HZ
PIECES_PER_CLASS, MIN_PIECES_PER_CLIP = 60, 3
"""A clip keeps its share of ten minutes, and at least 30 s. Training would play no more of it than that."""
FADE_SAMPLES = SAMPLE_RATE_HZ // 20


def read_clips(data: Path) -> list[Clip]:
    """By file and time, however the labels are sorted."""
    files = labelled_files(data)
    counts = Counter(example.label for examples in files for example in examples)
    pieces = {label: max(PIECES_PER_CLASS // count, MIN_PIECES_PER_CLIP) for label, count in counts.items()}
    cut = in_parallel(_cut, [(for_workers(examples), pieces) for examples in files], "Reading clips")
    return [
        Clip(samples, str(example.label), str(example.label), example.group, example.origin)
        for examples, parts in zip(files, cut, strict=True)
        for example, samples in zip(examples, parts, strict=True)
    ]


def _cut(examples: Sequence[Example], pieces: Mapping[str | None, int]) -> list[Array]:
    cutter = Cutter(examples[0].path)
    return [_sampled(cutter.blocks(example), pieces[example.label]) for example in examples]


def _sampled(blocks: Iterable[Array], count: int) -> Array:
    """So many pieces from anywhere in a sound, in their order, or else all of it. Muted ones come last."""
    rng, pieces = np.random.default_rng(0), enumerate(in_blocks(blocks, PIECE_SAMPLES))
    drawn = dict(heapq.nsmallest(count, pieces, key=lambda piece: (not piece[1].any(), rng.random())))
    parts: list[Array] = []
    for number, piece in sorted(drawn.items()):
        parts.append(_faded(parts.pop(), piece) if parts and number - 1 not in drawn else piece)
    return np.concatenate(parts)


def _faded(before: Array, after: Array) -> Array:
    """One into the other at even power, since a cut would be heard as a click."""
    length = min(FADE_SAMPLES, len(after))
    rise = np.sin(np.linspace(0, np.pi / 2, length, dtype=np.float32))
    overlap = before[-length:] * rise[::-1] + after[:length] * rise
    return np.concatenate([before[:-length], overlap, after[length:]])
