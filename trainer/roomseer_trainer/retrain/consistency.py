"""Do the labels follow the samples better than shuffled ones would, and does any sample stand apart?"""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from roomseer_edge.core.arrays import Array
from roomseer_trainer.retrain.bank import Bank
from roomseer_trainer.retrain.examples import Example

SHUFFLES = 500
MAX_CHANCE = 0.05
MIN_SEPARATED = 0.8
MIN_MINORITY = 3
"""With fewer samples outside the commonest label, even true labels could not beat the shuffles."""
STRAY_DISTANCE = 1.6
"""From the nearest other sample of a topic, in units of what is usual in that topic."""


def is_stray(example: Example, examples: Sequence[Example]) -> bool:
    """Whether it is unlike the others of its topic, as a real event is that was marked wrong by a slip."""
    own = [each for each in examples if each.topic == example.topic]
    if len(own) == 1:
        return False
    gaps = [cdist(each.means, np.vstack([x.means for x in own if x is not each])).min() for each in own]
    return bool(gaps[own.index(example)] > STRAY_DISTANCE * np.median(gaps))


def scrambling(
    examples: Sequence[Example], learn: Callable[[Sequence[Example]], Bank], rng: np.random.Generator
) -> str | None:
    """Why the labels look scrambled, if they do. Verdicts are shuffled among alerts of the same class."""
    lessons = [each for each in examples if each.sample.reason == "taught"]
    alerts = [each for each in examples if each.sample.reason == "alert"]
    labellings = {"taught labels": (lessons, [each.label for each in lessons])}
    for thought in sorted({each.sample.thought or "" for each in alerts}):
        own = [each for each in alerts if each.sample.thought == thought]
        labellings[f"verdicts on {thought}"] = own, [str(each.label == thought) for each in own]
    for name, (own, labels) in labellings.items():
        if own and len(own) - max(Counter(labels).values()) >= MIN_MINORITY:
            chance = _chance(np.array([each.means.mean(axis=0) for each in own]), np.array(labels), rng)
            if chance > MAX_CHANCE and not _are_separable(own, learn):
                return (
                    f"the {len(own)} {name} look scrambled: {chance:.0%} of random shuffles "
                    "fit the samples as well. Check them, or add more"
                )
    return None


def _are_separable(examples: Sequence[Example], learn: Callable[[Sequence[Example]], Bank]) -> bool:
    """Whether a model of the wrong alerts alone silences them, and still hears the right ones.

    A few true verdicts often fail to beat the shuffles. But scrambled ones put the same sound on both sides.
    """
    wrong, right = ([each for each in examples if bool(each.denied) is side] for side in (True, False))
    if not (wrong and right):
        return False
    bank = learn(wrong)
    return all(np.mean([each.is_right(bank) for each in side]) >= MIN_SEPARATED for side in (wrong, right))


def _chance(points: Array, labels: Array, rng: np.random.Generator) -> float:
    centred = points - points.mean(axis=0)
    members = (labels == np.unique(labels)[:, None]).astype(float)

    def variance_between(order: Array) -> float:
        return float((((members @ centred[order]) ** 2).sum(axis=1) / members.sum(axis=1)).sum())

    observed = variance_between(np.arange(len(points))) * (1 - 1e-9)
    return float(
        np.mean([variance_between(rng.permutation(len(points))) >= observed for _ in range(SHUFFLES)])
    )
