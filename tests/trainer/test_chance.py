"""A report says when its held-out result is no better than chance."""

import numpy as np
import pytest

from roomseer_trainer.report import HeldOut, Report
from roomseer_trainer.report.page import write_report

CLASSES = ["a", "b", "c"]


def report(truths, answers, groups=None):
    scores = np.eye(len(CLASSES))[answers]
    return Report(notes=["A note."], held_out=HeldOut(CLASSES, np.take(CLASSES, truths), scores, "", groups))


def with_recalls(sizes, recalls):
    """Truths and answers. A wrong answer names the next class."""
    truths = np.repeat(np.arange(len(sizes)), sizes)
    is_right = np.concatenate([np.arange(n) < n * recall for n, recall in zip(sizes, recalls, strict=True)])
    return truths, np.where(is_right, truths, (truths + 1) % len(sizes))


@pytest.mark.parametrize(
    ("sizes", "recalls"),
    [
        pytest.param([5, 5], [1, 1], id="small"),
        pytest.param([1, 1], [1, 1], id="tiny"),
        pytest.param([980, 20], [0.9, 0.9], id="imbalanced"),
        pytest.param([200] * 3, [0.45] * 3, id="weak but sure"),
        pytest.param([10], [1], id="nothing to guess"),
    ],
)
def test_what_was_learned_passes(sizes, recalls):
    assert report(*with_recalls(sizes, recalls)).failure is None


def test_a_report_without_an_accuracy_passes():
    assert Report().failure is None


@pytest.mark.parametrize(
    ("answers", "passes"), [([0, 2, 2, 1, 2, 2], True), ([2] * 6, True), ([1, 1, 2, 0, 0, 2], False)]
)
def test_an_answer_of_cannot_tell_is_no_wrong_guess(answers, passes):
    held_out = HeldOut(CLASSES, list("aaabbb"), np.eye(3)[answers], "", abstention="c")
    assert (Report(held_out=held_out).failure is None) == passes


def test_always_answering_the_commonest_class_fails():
    failure = report(*with_recalls([10, 90], [0, 1])).failure
    assert "accuracy is 90.0%, which is no better than chance: always answering `b` gives 90.0%" in failure


def test_more_frames_of_the_same_clips_are_no_more_evidence():
    truths, answers, clips = np.repeat([*with_recalls([8] * 3, [3 / 8, 3 / 8, 4 / 8]), range(24)], 40, axis=1)
    assert report(truths, answers).failure is None
    assert "luck explains the gap" in report(truths, answers, clips).failure


def test_labels_that_are_shuffled_among_clips_seldom_pass():
    rng, clips = np.random.default_rng(0), np.repeat(np.arange(24), 20)
    answers = np.where(rng.random(len(clips)) < 0.8, clips % 3, rng.integers(3, size=len(clips)))
    shuffles = (rng.permutation(24)[clips] % 3 for _ in range(300))
    assert np.mean([report(truths, answers, clips).failure is None for truths in shuffles]) < 0.03


def test_the_page_opens_with_the_failure(tmp_path):
    page = write_report(tmp_path / "page.html", "", report(*with_recalls([4, 4], [0.5, 0.5]))).read_text()
    assert page.index("no better than chance") < page.index("A note.")
