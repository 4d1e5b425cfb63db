"""Labelled clips of sound, and how to draw among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_edge.core.chunks import SAMPLE_RATE_HZ
from roomseer_trainer.compose.rooms import Rng, excerpt, trimmed

MAX_TAKE_SAMPLES = 3 * SAMPLE_RATE_HZ
"""Training plays no more of a clip at a time."""


@dataclass(frozen=True)
class Clip:
    """A labelled piece of mono sound."""

    samples: Array
    label: str
    kind: str
    """A finer class, such as `cough` within `other`. Kinds share their class's takes about evenly."""
    group: str
    """The recording or speaker that the clip comes from."""
    origin: str = ""
    """The file or row to name in an error."""
    weight: float = 1.0
    """How much more often than its size suggests the clip is drawn."""
    may_ship: bool = True
    """Whether its licence allows a model that was fitted on it to be passed on."""


def draw_clips(clips: Sequence[Clip], label: str, count: int, rng: Rng) -> list[Clip]:
    """Large kinds and long clips are drawn more often, but only by the root of their size."""
    by_kind = defaultdict(list)
    for clip in clips:
        if clip.label == label:
            by_kind[clip.kind].append(clip)
    candidates, shares = [], []
    for members in by_kind.values():
        weights = np.sqrt([max(len(clip.samples), MAX_TAKE_SAMPLES) for clip in members])
        candidates += members
        shares += list(weights / np.sqrt(weights.sum()) * [clip.weight for clip in members])
    return [candidates[index] for index in rng.choice(len(candidates), count, p=shares / np.sum(shares))]


def loud_excerpt(samples: Array, length: int, rng: Rng) -> Array:
    """A part of a long clip that is not one of its pauses."""
    if len(samples) > length:
        parts = [excerpt(samples, length, rng) for _ in range(3)]
        loudest = max(part.std() for part in parts)
        samples = next(part for part in parts if part.std() >= loudest / 2)
    return trimmed(samples)
