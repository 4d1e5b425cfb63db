from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame
from roomseer_edge.pipeline.watcher import Watcher
from roomseer_edge.tasks.faces.confidence import Confidence
from roomseer_edge.tasks.faces.detector import FaceDetector
from roomseer_edge.tasks.faces.tracker import _may_have_strayed
from roomseer_edge.vision.detections import Detections, overlaps
from roomseer_edge.vision.people.tracker import Scan
from support.cascades import drawn_bundle, wall, with_face

ROOM = wall(240, 160)
BOX = np.array([60.0, 50, 44, 44])
HAIR = cv2.resize(np.random.default_rng(0).integers(0, 70, (6, 12, 1), np.uint8).repeat(3, axis=2), (48, 48))


@pytest.fixture(scope="module", params=["cascade alone", "with BlazeFace"])
def bundle(request):
    return drawn_bundle(request.getfixturevalue("networks") if "Blaze" in request.param else {})


def play(bundle, scene, duration_s, fps=10, people_at=None):
    """The tracks at each time, for `scene(time_s)` seen through a noisy sensor.

    The people are the foreground's, unless `people_at(time_s)` gives their boxes in pixels.
    """
    watcher, rng = Watcher(bundle, ["faces"]), np.random.default_rng(0)
    if people_at:

        def scan(frame, *_):
            boxes_xywh = np.array(people_at(frame.time_s)) / np.tile(frame.image.shape[1::-1], 2)
            return Scan(Detections.upright(boxes_xywh, np.ones(len(boxes_xywh))))

        watcher._detector = SimpleNamespace(scan=scan)
    seen = {}
    for time_s in (np.arange(round(duration_s * fps)) / fps).tolist():
        image = scene(time_s)
        noisy = cv2.add(image, rng.normal(0, 3, image.shape), dtype=cv2.CV_8U)
        seen[time_s] = watcher.push(Frame(time_s, noisy)).tracks
    return seen


def walking(time_s):
    return BOX + np.array([40 * time_s, 0, 0, 0])


def test_a_new_face_is_confirmed_soon_and_followed(bundle):
    seen = play(bundle, lambda time_s: with_face(ROOM, walking(time_s)) if time_s >= 0.5 else ROOM, 2.5)
    assert not any(tracks for time_s, tracks in seen.items() if time_s <= 0.5)
    for time_s in (time_s for time_s in seen if time_s >= 0.9):
        (track,) = seen[time_s]
        assert track.id == 1
        assert overlaps(track.box_xywh[None], walking(time_s)[None]) > 0.5
    assert seen[1.5][0].has_moved


@pytest.mark.parametrize("fps", [5, 10])
def test_a_track_outlives_a_short_loss_and_not_a_long_one(bundle, fps):
    def scene(time_s):
        return ROOM if 1.6 <= time_s < 2.4 or time_s >= 3 else with_face(ROOM, BOX)

    seen = play(bundle, scene, 5, fps)
    states = {time_s: [(track.id, track.seen) for track in seen[time_s]] for time_s in (1.0, 2.2, 2.8, 4.8)}
    assert states == {1.0: [(1, True)], 2.2: [(1, False)], 2.8: [(1, True)], 4.8: []}


def test_a_face_in_a_single_frame_is_never_reported(bundle):
    assert not any(play(bundle, lambda time_s: ROOM if time_s else with_face(ROOM, BOX), 1).values())


def test_a_poster_never_moves_through_noise_dimming_and_a_passer_by(bundle):
    def scene(time_s):
        image = cv2.convertScaleAbs(with_face(ROOM, BOX), alpha=1 if time_s < 1 else 0.6)
        left = round(120 * (time_s - 2))
        return cv2.rectangle(image, (left, 0), (left + 30, 160), (40, 40, 40), cv2.FILLED)

    seen = play(bundle, scene, 4)
    assert seen[3.9]
    assert not any(track.has_moved for tracks in seen.values() for track in tracks)


def with_head(image, box_xywh, turned):
    """A portrait that fades into the back of a head, of streaked hair, as `turned` goes from 0 to 1."""
    x, y, side, _ = np.asarray(box_xywh, float)
    to_frame = np.array([[side / 32, 0, x - side / 4], [0, side / 32, y - side / 4]])
    back = cv2.warpAffine(HAIR, to_frame, image.shape[1::-1], image.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    turned = float(np.clip(turned, 0, 1))
    return cv2.addWeighted(back, turned, with_face(image, box_xywh), 1 - turned, 0)


def turning_away(time_s):
    return with_head(ROOM, walking(time_s), (time_s - 1) / 0.8)


def test_a_head_is_followed_from_behind_until_it_leaves_the_frame(bundle):
    seen = play(bundle, turning_away, 4.8)
    for time_s in (2.5, 3.0, 3.6):
        (track,) = seen[time_s]
        assert (track.id, track.seen) == (1, False)
        assert overlaps(track.box_xywh[None], walking(time_s)[None]) > 0.5
    assert not any(tracks for time_s, tracks in seen.items() if time_s >= 4.2)  # half out at 3.95 s


def test_a_box_that_never_stirs_is_dropped_long_before_a_swaying_head(bundle):
    def tracks_at_the_end(sway_px):
        def scene(time_s):
            box = walking(min(time_s, 1.5)) + np.array([sway_px * np.sin(3 * time_s), 0, 0, 0])
            return with_head(ROOM, box, (time_s - 1) / 0.8)

        return len(play(bundle, scene, 6.2, fps=5)[6.0])

    assert (tracks_at_the_end(0), tracks_at_the_end(4)) == (0, 1)


def test_a_face_that_outruns_its_track_counts_once(bundle):
    seen = play(
        bundle, lambda time_s: with_face(ROOM, walking(time_s) if time_s < 1 else [185, 90, 44, 44]), 2
    )
    assert max(map(len, seen.values())) == 1
    assert [track.seen for track in seen[1.9]] == [True]


def test_a_box_that_slipped_off_its_face_gives_way_to_it(bundle):
    def scene(time_s):
        beside = walking(time_s) - np.array([100, 0, 0, 0])
        return with_face(turning_away(time_s), beside) if time_s >= 2.5 else turning_away(time_s)

    seen = play(bundle, scene, 3.5)
    assert [[track.seen for track in seen[time_s]] for time_s in (2.5, 3.4)] == [[False], [True]]


def test_a_small_box_may_have_slipped_as_far_as_a_larger_face_allows():
    confidence = SimpleNamespace(is_held=True, is_seen=False)
    box = SimpleNamespace(
        confidence=confidence, has_moved=True, box_xywh=[0, 0, 20, 20], faces_from=lambda _: 4
    )
    assert [_may_have_strayed(box, [80, 0, side, side]) for side in (20, 40)] == [False, True]


@pytest.mark.parametrize("turns", [False, True])
def test_a_poster_and_a_head_that_crosses_it_keep_their_own_tracks(bundle, turns):
    poster = np.array([150.0, 60, 44, 44])

    def scene(time_s):
        head = [70 * time_s - 10, 52, 48, 48]
        return with_head(with_face(wall(320, 160), poster, 51), head, turns * (time_s - 0.9) / 0.6)

    seen = play(bundle, scene, 5.2)
    for track in (track for tracks in seen.values() for track in tracks if track.id == seen[0.8][0].id):
        assert not track.has_moved
        assert overlaps(track.box_xywh[None], poster[None]) > 0.2
    assert [track.has_moved for track in seen[5.1]] == [False]


@pytest.mark.parametrize(
    ("scores", "is_convincing"), [([0.9, 0.9], True), ([0.6, 0.3] * 3, False), ([0.99], False)]
)
def test_a_new_face_needs_repeated_and_ample_evidence(scores, is_convincing):
    confidence = Confidence(0.0)
    for step, score in enumerate(scores):
        confidence.advance(step / 10, is_followed=False)
        confidence.sight(score)
    assert confidence.is_convincing == is_convincing


@pytest.mark.parametrize(("left_px", "count"), [(60, 1), (180, 2)])
def test_a_doubtful_small_face_counts_only_away_from_a_chest(monkeypatch, left_px, count):
    faces = Detections.upright(np.array([[50.0, 10, 44, 44], [left_px, 110, 26, 26]]), np.array([0.99, 0.9]))
    monkeypatch.setattr(FaceDetector, "search", lambda *_: faces)
    monkeypatch.setattr(
        FaceDetector, "follow", lambda _, __, box, ___: faces[overlaps(faces.boxes_xywh, box[None])[:, 0] > 0]
    )
    assert (
        len(play(drawn_bundle(), lambda time_s: ROOM, 0.6, people_at=lambda _: [[30, 0, 90, 160]])[0.5])
        == count
    )


def test_a_track_that_is_left_on_a_long_hidden_poster_stops_counting_as_moved():
    def scene(time_s):
        return turning_away(time_s) if time_s < 2.5 else with_face(ROOM, walking(2.5), 51)

    seen = play(drawn_bundle(), scene, 8.2, fps=5)
    assert [[(track.id, track.has_moved) for track in seen[time_s]] for time_s in (2.4, 8.0)] == [
        [(1, True)],
        [(1, False)],
    ]


def test_a_slight_sway_is_life_and_is_remembered(bundle):
    def scene(time_s):
        return with_face(ROOM, BOX + np.array([2 * (0.5 < time_s < 1.2), 0, 0, 0]))

    seen = play(bundle, scene, 2)
    assert [seen[time_s][0].has_moved for time_s in (0.5, 1.1, 1.9)] == [False, True, True]


def test_a_sway_between_two_looks_is_life():
    def scene(time_s):
        return with_face(ROOM, BOX + np.array([1.2 * (0.55 < time_s < 0.85), 0, 0, 0]))

    assert play(drawn_bundle(), scene, 1.2)[1.1][0].has_moved


def test_a_face_that_comes_with_the_light_is_found():
    dim, lit = cv2.convertScaleAbs(ROOM, alpha=0.4), with_face(ROOM, BOX)
    assert len(play(drawn_bundle(), lambda time_s: lit if time_s >= 1 else dim, 1.4)[1.3]) == 1


def test_a_face_is_found_again_when_the_frame_changes_size():
    image = with_face(ROOM, BOX)
    larger = cv2.resize(image, (480, 320))
    (track,) = play(drawn_bundle(), lambda time_s: larger if time_s >= 0.5 else image, 0.8)[0.7]
    assert overlaps(track.box_xywh[None], 2 * BOX[None]) > 0.5


def test_a_face_of_the_background_is_found_again_after_being_hidden():
    def scene(time_s):
        image = with_face(ROOM, BOX + np.array([2 * (0.3 < time_s < 1), 0, 0, 0]))
        return cv2.rectangle(image, (55, 45), (110, 100), (40, 40, 40), -1) if 1.2 < time_s < 5.9 else image

    seen = play(drawn_bundle(), scene, 6.6, fps=5)
    assert [len(seen[time_s]) for time_s in (1.0, 5.8, 6.4)] == [1, 0, 1]


def test_a_face_may_fill_a_small_frame(bundle):
    image = with_face(wall(176, 144), [25, 10, 125, 125])
    assert len(play(bundle, lambda time_s: image, 0.5)[0.4]) == 1


def test_a_steady_face_is_carried_by_the_flow_between_looks(monkeypatch):
    looks, follow = [], FaceDetector.follow
    monkeypatch.setattr(FaceDetector, "follow", lambda *arguments: looks.append(1) or follow(*arguments))
    seen = play(drawn_bundle(), lambda time_s: with_face(ROOM, walking(time_s)), 3)
    assert all(track.seen for time_s in seen if time_s >= 0.3 for (track,) in [seen[time_s]])
    assert len(looks) < len(seen) / 2


@pytest.mark.parametrize(("left_px", "count"), [(20, 1), (130, 2)])
def test_a_faceless_box_is_dropped_from_another_persons_body(left_px, count):
    def scene(time_s):
        upper = with_face(wall(320, 240), walking(time_s) + np.array([-40, -35, 0, 0]))
        return with_head(upper, [left_px + 40 * time_s, 150, 44, 44], (time_s - 1) / 0.8)

    seen = play(drawn_bundle(), scene, 3.8, people_at=lambda time_s: [[40 * time_s, 0, 90, 240]])
    assert (len(seen[1.0]), len(seen[3.7])) == (2, count)
