"""Name the sound of a whole clip."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ, Sound
from roomseer_edge.core.readings import Heard
from roomseer_edge.tasks.sounds.generations import generations_of, namings
from roomseer_edge.tasks.sounds.listener import Listener

ONSET_TICKS = 5
"""The first instant of a sound could be anything."""


def score_clip(bundle: Bundle, samples: Array) -> dict[str, float]:
    """How well each class describes a whole clip. Loud moments count most, and its first instant least."""
    return score_blocks(bundle, [samples])


def score_blocks(bundle: Bundle, blocks: Iterable[Array]) -> dict[str, float]:
    """The same for a clip that comes block by block, and need not fit in memory."""
    entry, readings = bundle.task("sounds"), _readings(Listener(bundle), blocks)
    *_, first = islice(readings, ONSET_TICKS + 1)
    totals, total_weight = np.zeros(len(entry.labels)), 0.0
    for heard in chain([first], readings):
        shares, weight = namings(heard.scores, generations_of(entry))[0], 10 ** (heard.peak_dbfs / 10)
        totals += [weight * shares[label] for label in entry.labels]
        total_weight += weight
    return dict(zip(entry.labels, (totals / total_weight).tolist(), strict=True))


def _readings(listener: Listener, blocks: Iterable[Array]) -> Iterator[Heard]:
    heard_samples = 0
    for block in blocks:
        yield from listener.push(Sound(heard_samples / SAMPLE_RATE_HZ, block))
        heard_samples += len(block)
    yield from listener.finish()
