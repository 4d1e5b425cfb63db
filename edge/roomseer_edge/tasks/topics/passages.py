"""Cut sound into passages that are worth recognising."""

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ

BLOCK_SAMPLES = SAMPLE_RATE_HZ // 10
MIN_BLOCKS, MAX_BLOCKS = 80, 100
MIN_SWING = 3.0
"""Speech swings in level by more than this factor. Silence and a fan do not."""


class Passages:
    """Gathers blocks of sound into passages.

    Each lasts 8 to 10 s and ends at its quietest, so that few words are cut in two.
    """

    def __init__(self) -> None:
        self._pieces: list[Array] = []
        self._count = 0

    def add(self, samples: Array) -> Array | None:
        self._pieces.append(samples)
        self._count += len(samples)
        if self._count < MAX_BLOCKS * BLOCK_SAMPLES:
            return None
        sound = np.concatenate(self._pieces)
        levels = sound[: MAX_BLOCKS * BLOCK_SAMPLES].reshape(MAX_BLOCKS, -1).std(axis=1)
        end = (MIN_BLOCKS + int(levels[MIN_BLOCKS:].argmin())) * BLOCK_SAMPLES
        self._pieces, self._count = [sound[end:].copy()], len(sound) - end
        quiet, loud = np.percentile(levels, [10, 95])
        return sound[:end] if loud > MIN_SWING * quiet else None
