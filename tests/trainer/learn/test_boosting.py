import numpy as np
import pytest

from roomseer_trainer.learn.boosting import Stage, TableCascade

TELLING = [3, 7]


def samples(count, is_positive, rng):
    """Random codes. Two features lean, bit by bit, towards the class; the last copies one of them."""
    codes = rng.integers(0, 256, (12, count), np.uint8)
    bits = rng.random((len(TELLING), count, 8)) < (0.7 if is_positive else 0.3)
    codes[TELLING] = np.packbits(bits, axis=-1)[..., 0]
    codes[-1] = codes[TELLING[0]]
    return codes


def fitted(stages, count=3000):
    cascade, rng = TableCascade(), np.random.default_rng(0)
    for stage in stages:
        drawn = [cascade.survivors(samples(count, side, rng)) for side in (True, False, True)]
        cascade = cascade.extended(stage, *drawn, rng)
    return cascade


def pass_rate(cascade, is_positive):
    return np.isfinite(cascade.totals(samples(20_000, is_positive, np.random.default_rng(1)))).mean()


def test_a_feature_that_repeats_another_is_passed_over():
    first, second = fitted([Stage(2, learning_rate=1.5)]).features
    assert {TELLING[0] if feature == 11 else feature for feature in (first, second)} == set(TELLING)


def test_it_comes_near_the_best_possible_rule():
    # Counting the 16 telling bits is optimal: at least 9 set passes 92.6% of positives and 2.6% of negatives.
    cascade = fitted([Stage(8, recall=0.926)])
    assert pass_rate(cascade, True) == pytest.approx(0.926, abs=0.02)
    assert pass_rate(cascade, False) < 0.04


def test_each_stage_keeps_its_recall_and_rejects_more():
    stages = [Stage(1, recall=0.98), Stage(6, recall=0.98)]
    one, two = fitted(stages[:1]), fitted(stages)
    assert pass_rate(two, True) == pytest.approx(0.98**2, abs=0.015)
    assert pass_rate(two, False) < pass_rate(one, False) / 2


def test_sharing_between_like_codes_helps_with_few_samples():
    shared, alone = (fitted([Stage(4, recall=0.9, smoothing=share)], count=150) for share in (0.2, 0.0))
    assert pass_rate(shared, False) < pass_rate(alone, False) / 2
