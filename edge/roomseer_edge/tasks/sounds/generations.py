"""Classes that were added to a bank, and why they cannot take a sound from those that were there before.

The classes that were first trained together are generation 0, and those that one export adds are the next.
A class is scored only against its own generation and the earlier ones. So its score, and every event and
rule that reads it, stays exactly as it was, whatever is added later. Only the naming of a sound weighs all
classes, and there the newest have the first claim.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from roomseer_edge.bundle.manifest import TaskEntry
from roomseer_edge.core.arrays import Array
from roomseer_edge.tasks.banks import posteriors

GENERATIONS = "generations"
"""The setting that lists them."""
Generations = Mapping[str, int]
"""By class. One that is not listed is of generation 0."""


def generations_of(entry: TaskEntry) -> Generations:
    generations: Generations = entry.settings.get(GENERATIONS, {})
    return generations


def model_scores(log_likelihoods: Array, classes: Sequence[str], generations: Generations) -> Array:
    """(ticks, models): each model's posterior among those that are no newer. `classes` are the models'."""
    scores = posteriors(log_likelihoods)
    if generations:
        numbers = np.array([generations.get(label, 0) for label in classes])
        for number in np.unique(numbers)[:-1]:
            rivals = numbers <= number
            scores[:, numbers == number] = posteriors(log_likelihoods[:, rivals])[
                :, numbers[rivals] == number
            ]
    return scores


def namings(scores: Mapping[str, float], generations: Generations) -> list[dict[str, float]]:
    """Shares that sum to one: of all classes first, and then as the bank gave them before each addition."""
    found: list[dict[str, float]] = []
    shares: dict[str, float] = {}
    for number in sorted({0, *generations.values()}):
        own = {label: score for label, score in scores.items() if generations.get(label, 0) == number}
        left = max(1 - sum(own.values()), 0.0)
        shares = {label: share * left for label, share in shares.items()} | own
        found.insert(0, shares)
    return found
