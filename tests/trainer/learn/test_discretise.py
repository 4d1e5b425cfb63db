import numpy as np
import pytest
from scipy.stats import entropy

from roomseer_trainer.learn.discretise import MISSING, category_cuts, entropy_cuts, remembered_cuts, to_bins


def naive_cuts(values, labels):
    """The rule as published: recursive, in bits, trying every cut."""

    def bits(part):
        return entropy(np.unique(part, return_counts=True)[1], base=2)

    def bits_after(cut):
        return sum(side.mean() * bits(labels[side]) for side in (values <= cut, values > cut))

    levels = np.unique(values)
    if len(levels) < 2:
        return []
    cut = min((levels[:-1] + levels[1:]) / 2, key=bits_after)
    low = values <= cut
    whole, left, right = (len(set(part)) * bits(part) for part in (labels, labels[low], labels[~low]))
    cost = np.log2(len(values) - 1) + np.log2(3 ** len(set(labels)) - 2) - (whole - left - right)
    if bits(labels) - bits_after(cut) <= cost / len(values):
        return []
    return [*naive_cuts(values[low], labels[low]), cut, *naive_cuts(values[~low], labels[~low])]


@pytest.mark.parametrize("seed", range(4))
def test_cuts_match_the_published_rule(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=400)
    values = np.round(labels + rng.normal(0, 0.5, 400), 1)
    expected = naive_cuts(values, labels)
    assert len(expected) >= 3
    np.testing.assert_allclose(entropy_cuts(values, labels), expected, atol=1e-6)


def test_noise_constants_and_nans_get_no_cut():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=500)
    for values in (rng.normal(size=500), np.ones(500), np.full(500, np.nan)):
        assert entropy_cuts(values, labels).size == 0


def test_a_limit_keeps_the_most_useful_cut():
    values = np.repeat([0.0, 1.0, 2.0, np.nan], [20, 100, 100, 50])
    labels = np.repeat(["a", "b", "c", "a"], [20, 100, 100, 50])
    assert entropy_cuts(values, labels).tolist() == [0.5, 1.5]
    assert entropy_cuts(values, labels, max_cuts=1).tolist() == [1.5]


def test_neighbouring_floats_get_different_bins():
    values = np.float32(1) + np.arange(4, dtype=np.float32) * np.finfo(np.float32).eps
    bins = to_bins(np.append(values, [np.nan])[:, None], [category_cuts(values)])
    assert bins.ravel().tolist() == [0, 1, 2, 3, MISSING]


def test_remembered_cuts_are_those_of_the_same_values_classes_and_limit():
    values = np.arange(90)
    for scale, width, limit in [(1, 30, None), (2, 30, None), (1, 45, None), (1, 30, 1)] * 2:
        rows = scale * values, values // width, limit
        cuts = remembered_cuts(*rows)
        assert cuts.tolist() == entropy_cuts(*rows).tolist()
        cuts += 1
