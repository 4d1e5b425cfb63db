from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame
from roomseer_edge.tasks.expressions.reader import MESH_PASSES_PER_S, SAVED_S, ExpressionReader
from roomseer_export.bundle import build_bundle
from roomseer_trainer.tasks import TrainOptions
from roomseer_trainer.tasks.expressions import train
from support.drawn_faces import BOX_XYWH, SIZE, draw_face, write_portraits

NEUTRAL, SMILE = draw_face("neutral", 20), draw_face("smile", 20)


@pytest.fixture(scope="module")
def bundle(networks, tmp_path_factory):
    data = write_portraits(tmp_path_factory.mktemp("faces"), ["neutral", "smile"], range(16))
    return build_bundle("1", [train(data, TrainOptions(build_bundle("0", [], networks)))], networks)


@pytest.fixture
def reader(bundle):
    return ExpressionReader(bundle)


def track(track_id=1, place=0, seen=True):
    return SimpleNamespace(id=track_id, box_xywh=BOX_XYWH + np.array([place * SIZE, 0, 0, 0]), seen=seen)


def play(reader, images, tracks, start_s=0.0):
    return [reader.update(Frame(start_s + n / 10, image), tracks) for n, image in enumerate(images)]


def test_still_pictures(reader):
    assert reader.read(NEUTRAL, BOX_XYWH) == "neutral"
    assert reader.read(SMILE, BOX_XYWH) == "smile"
    assert reader.read(np.zeros_like(SMILE), BOX_XYWH) is None
    assert reader.read(cv2.resize(SMILE, None, fx=0.22, fy=0.22), BOX_XYWH * 0.22) is None


def test_each_track_has_its_own_expression(reader):
    answers = play(reader, [np.hstack([NEUTRAL, SMILE])] * 3, [track(7, place=0), track(9, place=1)])
    assert answers[-1] == {7: "neutral", 9: "smile"}


def test_a_flicker_is_ignored_and_a_lasting_smile_is_not(reader):
    images = [NEUTRAL] * 10 + [SMILE] * 2 + [NEUTRAL] * 8 + [SMILE] * 10
    answers = [answer[1] for answer in play(reader, images, [track()])]
    assert set(answers[:20]) == {"neutral"}
    assert set(answers[26:]) == {"smile"}


def test_an_expression_is_held_briefly_after_the_face_is_lost(reader):
    play(reader, [SMILE], [track()])
    answers = play(reader, [SMILE] * 15, [track(seen=False)], start_s=0.1)
    assert (answers[5], answers[-1]) == ({1: "smile"}, {1: None})


def test_state_dies_with_its_track(reader):
    play(reader, [SMILE], [track()])
    assert play(reader, [SMILE], [], start_s=0.1) == [{}]
    assert play(reader, [SMILE], [track(seen=False)], start_s=0.2) == [{1: None}]


@pytest.mark.parametrize("faces", [1, 8])
def test_the_mesh_is_rationed_and_every_face_gets_a_turn(reader, faces):
    answers = play(reader, [np.hstack([SMILE] * faces)] * 100, [track(n, place=n) for n in range(faces)])
    assert reader._mesh.passes <= MESH_PASSES_PER_S * (SAVED_S + 10) + 2
    assert all(answer == dict.fromkeys(range(faces), "smile") for answer in answers[50:])


def test_a_face_that_has_moved_since_its_last_turn_takes_one_pass(reader):
    play(reader, [np.hstack([SMILE, NEUTRAL])], [track(place=0)])
    passes = reader._mesh.passes
    assert play(reader, [np.hstack([NEUTRAL, SMILE])], [track(place=1)], start_s=3) == [{1: "smile"}]
    assert reader._mesh.passes == passes + 1
