"""Cut the labelled parts out of recordings, in one pass over each and in bounded memory."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.recordings import BLOCK_SAMPLES, stream_samples
from roomseer_trainer.examples import Example, by_file, read_examples

MIN_CLIP_S = 0.05
MAX_OVERLAP_S = 120
"""Labels that overlap by more make their file be decoded again."""


def labelled_files(data: Path) -> list[list[Example]]:
    """Each file's labelled examples, in time order."""
    return by_file([example for example in read_examples(data) if example.label])


def for_workers(examples: list[Example]) -> list[Example]:
    """One file's examples with its absolute path, since a worker has a folder of its own."""
    path = examples[0].path.absolute()
    return [replace(example, path=path, row=example.origin) for example in examples]


class Cutter:
    """Gives the sound of one file's examples, best in time order. It decodes no further than it is asked."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rewind()

    def blocks(self, example: Example) -> Iterator[Array]:
        """Raises InputError at the end, if the label does not fit the recording."""
        position = round((example.start_s or 0) * SAMPLE_RATE_HZ)
        end = math.inf if example.end_s is None else max(round(example.end_s * SAMPLE_RATE_HZ), position + 1)
        while position < end:
            number, offset = divmod(position, BLOCK_SAMPLES)
            if (block := self._block(number)) is None or offset >= len(block):
                break
            part = block[offset : int(min(offset + end - position, BLOCK_SAMPLES))]
            position += len(part)
            yield part
        start_s, end_s = example.span_s(self._decoded_samples / SAMPLE_RATE_HZ)
        if end_s - start_s < MIN_CLIP_S:
            raise InputError(example.origin, f"is shorter than {MIN_CLIP_S} s", "Remove it, or lengthen it")

    def _block(self, number: int) -> Array | None:
        """None beyond the end."""
        if number < self._decoded_blocks - len(self._latest):
            self._rewind()
        while number >= self._decoded_blocks:
            if (block := next(self._stream, None)) is None:
                return None
            self._latest.append(block)
            self._decoded_samples += len(block)
        return self._latest[number - self._decoded_blocks]

    @property
    def _decoded_blocks(self) -> int:
        return math.ceil(self._decoded_samples / BLOCK_SAMPLES)

    def _rewind(self) -> None:
        self._stream = stream_samples(self._path)
        self._latest: deque[Array] = deque(maxlen=MAX_OVERLAP_S * SAMPLE_RATE_HZ // BLOCK_SAMPLES + 1)
        self._decoded_samples = 0
