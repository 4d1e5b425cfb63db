"""The tracker of head and hands."""

import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame
from roomseer_edge.tasks.reactions.blobs import BlobTracker, spread_matrices
from roomseer_edge.tasks.reactions.pair import PairWatcher
from support.gestures import HANDS_DOWN, drawn_people, face_xywh, hands_at, moment_with_faces


def tracked(*hands_by_step, expected=None, **look):
    tracker = BlobTracker(face_xywh(0))
    blobs = [tracker.update(drawn_people(hands, **look), face_xywh(0), expected) for hands in hands_by_step]
    return blobs[-1].reshape(3, 5)


@pytest.mark.parametrize("skin_bgr", [(190, 205, 240), (130, 160, 210), (35, 50, 80)])
def test_blobs_take_the_place_and_size_of_head_and_hands(skin_bgr):
    blobs = tracked(((-2, 1), (1, 3)), skin_bgr=skin_bgr)
    np.testing.assert_allclose(blobs[:, :2], [(0, 0), (-2, 1), (1, 3)], atol=0.1)
    np.testing.assert_allclose(spread_matrices(blobs[1]), 0.19 * np.eye(2), atol=0.03)


def test_hands_part_again_after_a_clap():
    together = [((-0.8, 4), (0.8, 4))] + [((-0.2, 3), (0.2, 3))] * 3
    np.testing.assert_allclose(tracked(HANDS_DOWN, *together)[1:, 1], 3, atol=0.1)
    np.testing.assert_allclose(tracked(HANDS_DOWN, *together, HANDS_DOWN)[1:, :2], HANDS_DOWN, atol=0.1)


def test_a_hidden_hand_stays_where_it_was_or_goes_where_it_is_expected():
    before = tracked(hands_at(2))
    np.testing.assert_allclose(tracked(hands_at(2), HANDS_DOWN[:1])[2], before[2])
    before[2, 1] = 1.2
    assert tracked(hands_at(2), HANDS_DOWN[:1], expected=before.ravel())[2, 1] == 1.2


def test_a_picture_without_skin_leaves_every_blob_finite():
    assert np.isfinite(tracked(HANDS_DOWN, HANDS_DOWN, skin_bgr=(90, 90, 90))).all()


def test_a_late_moment_is_measured_on_its_own_frame():
    watcher = PairWatcher()
    for step, height in enumerate((4, 3, 2)):
        watcher.add_frame(Frame(step / 10, drawn_people(hands_at(height))))
    first, second = watcher.measure(moment_with_faces(0.1, 1)).reshape(2, 3, 5)
    assert first[2, 1] == pytest.approx(3, abs=0.1)
    assert np.isnan(second).all()
