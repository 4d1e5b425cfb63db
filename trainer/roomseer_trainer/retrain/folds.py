"""Hold out days, rooms or episodes, so that a model is never judged on an occasion that it learned from."""

from collections import Counter
from collections.abc import Hashable, Sequence

from roomseer_edge.samples.pooler import AFTER_S, BEFORE_S
from roomseer_edge.samples.sample import Sample

FOLDS = 5
MAX_GROUP_SHARE = 2 / 3
"""Holding out a day or a room that has more of the samples would leave too little to learn from."""


def deal(samples: Sequence[Sample]) -> tuple[str, list[int]]:
    """What is held out, in a word, and each sample's fold."""
    days, rooms = [each.time[:10] for each in samples], [each.device for each in samples]
    for unit, groups in (("days", days), ("rooms", rooms)):
        if max(Counter(groups).values()) <= MAX_GROUP_SHARE * len(samples):
            return unit, _dealt(groups)
    return "episodes", _dealt(_episodes(samples))


def _episodes(samples: Sequence[Sample]) -> list[tuple[str, str, float]]:
    """Samples that overlap in time are one episode, named by its first."""
    places = [(each.device, each.stream, each.t) for each in samples]
    episodes, first = {}, min(places)
    for place in sorted(places):
        if place[:2] != first[:2] or place[2] - first[2] > BEFORE_S + AFTER_S:
            first = place
        episodes[place] = first
    return [episodes[place] for place in places]


def _dealt(groups: Sequence[Hashable]) -> list[int]:
    folds = {group: index % FOLDS for index, group in enumerate(dict.fromkeys(groups))}
    return [folds[group] for group in groups]
