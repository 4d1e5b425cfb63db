"""A recording's moments, kept compressed. As objects, an hour of them would take over 100 MB."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import overload

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.readings import TICKS_PER_S, Moment
from roomseer_trainer.extraction.encoding import decode, encode

PAGE_TICKS = 60 * TICKS_PER_S
OPEN_PAGES = 16


def pack(moments: Iterable[Moment]) -> tuple[list[Array], int]:
    """Pages of bytes, in a form that can be cached, and the number of moments."""
    remaining, pages, count = iter(moments), [], 0
    while page := list(islice(remaining, PAGE_TICKS)):
        pages.append(np.frombuffer(encode(page), np.uint8))
        count += len(page)
    return pages, count


class PackedMoments(Sequence[Moment]):
    """What `pack` gave, opened a page at a time. `kinds` are the dataclasses that the moments hold."""

    def __init__(self, pages: Sequence[Array], count: int, kinds: Sequence[type]) -> None:
        self._pages, self._count, self._kinds = [page.tobytes() for page in pages], count, tuple(kinds)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Moment]:
        for page in self._pages:
            yield from _opened(page, self._kinds)

    @overload
    def __getitem__(self, index: int) -> Moment: ...
    @overload
    def __getitem__(self, index: slice) -> list[Moment]: ...
    def __getitem__(self, index: int | slice) -> Moment | list[Moment]:
        ticks = range(self._count)
        if isinstance(index, slice):
            return [self[tick] for tick in ticks[index]]
        number, offset = divmod(ticks[index], PAGE_TICKS)
        return _opened(self._pages[number], self._kinds)[offset]


@lru_cache(maxsize=OPEN_PAGES)
def _opened(page: bytes, kinds: tuple[type, ...]) -> list[Moment]:
    moments: list[Moment] = decode(page, kinds)
    return moments
