"""The report on a linear classifier's margins, beside the entropy bounds on any classifier's error."""

import math
from collections.abc import Mapping

import numpy as np

from roomseer_edge.core.arrays import Array
from roomseer_trainer.learn import bounds
from roomseer_trainer.learn.findings import Chart, Findings

_DIMENSIONS = np.geomspace(1, 1e6, 49)
_SHARES = np.linspace(0, 1, 201)
_SCORE_BINS = 4


def margin_findings(
    margins: Mapping[str, Array], width: float, held_out: tuple[Array, Array] | None
) -> Findings:
    """`margins` are the training rows', by hyperplane. `held_out` is log-probabilities and true classes."""
    bound, dimension = max(map(bounds.margin_distribution_bound, margins.values()))
    whose = "the error on new rows" if len(margins) == 1 else "each class's error against the rest"
    notes = [
        f"The margin-distribution bound puts {whose} below {bound:,.2f}, "
        f"with {bounds.CONFIDENCE:.0%} confidence."
        + " That is over 1, so it promises nothing: it needs far more rows, or wider margins."
        * (bound >= 1)
    ]
    figures = {"margin_width": width, "margin_distribution_bound": bound, "bound_dimension": float(dimension)}
    if held_out:
        note, entropy_figures = _entropy_bounds(*held_out)
        notes, figures = [*notes, note], figures | entropy_figures
    distribution = Chart(
        "Margin distribution",
        "How far the training rows lie from the hyperplane, on the unit sphere. Those below 0 are mistakes.",
        "Margin",
        "Share of rows below it",
        {name: (np.quantile(own, _SHARES), _SHARES) for name, own in margins.items()},
    )
    profile = Chart(
        "Projection profile",
        "At most this share of the rows changes sides when rows and hyperplane are projected at random to so "
        "many dimensions. The sooner it falls, the simpler the problem.",
        "Dimensions",
        "Share of rows",
        {name: (_DIMENSIONS, bounds.projection_profile(own, _DIMENSIONS)) for name, own in margins.items()},
        log_x=True,
    )
    return Findings(notes=notes, figures=figures, charts=[distribution, profile])


def _entropy_bounds(log_probabilities: Array, classes: Array) -> tuple[str, dict[str, float]]:
    class_count = log_probabilities.shape[1]
    bits = float(-log_probabilities[np.arange(len(classes)), classes].mean() / math.log(2))
    least, most = bounds.bayes_error_range(bits, class_count)
    note = (
        f"On held-out rows the model is left with {bits:.3f} bits of doubt about the class. Taken as the "
        f"class's entropy given the features, that puts the Bayes error between {least:.1%} and {most:.1%}. "
        "A better model would have less doubt, so the lower end holds only if no model is better."
    )
    figures = {"class_entropy_bits": bits, "bayes_error_at_least": least, "bayes_error_at_most": most}
    if class_count == len(np.unique(classes)) == 2:
        figures["score_error_at_least"] = floor = _least_error_of_score(
            np.diff(log_probabilities)[:, 0], classes
        )
        note += (
            f" From the entropy of the score given the class: no rule that knows only which quarter a score "
            f"lies in errs on less than {floor:.1%}, if the two classes are equally likely."
        )
    return note, figures


def _least_error_of_score(scores: Array, classes: Array) -> float:
    bins = np.searchsorted(np.quantile(scores, np.arange(1, _SCORE_BINS) / _SCORE_BINS), scores)
    counts = np.array([np.bincount(bins[classes == each], minlength=_SCORE_BINS) for each in (0, 1)])
    return bounds.least_bayes_error(counts / counts.sum(axis=1, keepdims=True))
