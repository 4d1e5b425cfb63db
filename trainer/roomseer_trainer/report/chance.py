"""Whether held-out answers are better than guessing."""

import numpy as np

from roomseer_edge.core.arrays import Array

SURE_AGREEMENT = 2.5
"""In standard errors. Shuffled labels reach it about one time in a hundred."""


def why_no_better_than_chance(truths: Array, answers: Array, groups: Array) -> str | None:
    """None if the answers show that something was learned, or if there is only one class to guess.

    They show it by being right more often than the commonest class is, and by more than luck explains.
    A few samples cannot rule luck out, and a very common class is hard to beat, so it is also enough
    for the classes' mean recall to come halfway from guessing to perfect.
    """
    classes, class_of, sizes = np.unique(truths, return_inverse=True, return_counts=True)
    hits = answers == truths
    if len(classes) < 2 or np.mean(np.bincount(class_of, hits) / sizes) >= (1 + 1 / len(classes)) / 2:
        return None
    guessing = f"always answering `{classes[sizes.argmax()]}` gives {sizes.max() / len(truths):.1%}"
    figures = f"Held-out accuracy is {hits.mean():.1%}, which is no better than chance: {guessing}"
    remedy = (
        "Check the labels, and add examples from more subjects or recordings, or drop look-alike classes."
    )
    if hits.sum() <= sizes.max():
        return f"{figures}. {remedy}"
    if _agreement(class_of, answers[:, None] == classes, groups) < SURE_AGREEMENT:
        return f"{figures}, and with so few independent examples, luck explains the gap. {remedy}"
    return None


def _agreement(class_of: Array, is_answer: Array, groups: Array) -> float:
    """How far the answers agree with the labels, in standard errors of labels that were dealt at random.

    One group's samples of one class are alike, so together they are one case, which gets one label.
    The mean and variance over all such deals are exact (Hoeffding's combinatorial central limit theorem).
    """
    class_count = is_answer.shape[1]
    group_of = np.unique(groups, return_inverse=True)[1]
    cases, case_of = np.unique(group_of * class_count + class_of, return_inverse=True)
    labels = cases % class_count
    shares = np.column_stack([np.bincount(case_of, own) / np.bincount(case_of) for own in is_answer.T])
    priors = np.bincount(labels) / len(cases)
    excess = shares - shares.mean(axis=0)
    excess -= (excess @ priors)[:, None]
    variance = np.sum(excess**2 @ priors) * len(cases) / (len(cases) - 1)
    return float(excess[np.arange(len(cases)), labels].sum() / np.sqrt(max(variance, 1e-12)))
