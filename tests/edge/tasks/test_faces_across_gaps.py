"""YuNet follows a real face, though most frames are skipped."""

from itertools import islice

import cv2
import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame
from roomseer_edge.pipeline.watcher import Watcher
from roomseer_edge.sources.recordings import Recording

FIGURE = np.s_[110:, 120:232]
"""A man who faces the camera, in the clip's first frame."""


def left_px_at(time_s):
    """He sways, and then walks out of the picture, which he has left at 6 s."""
    return np.interp(time_s, [4, 6], [200, 480]) + 3 * np.sin(2 * time_s)


@pytest.fixture(scope="module")
def tracks(yamnet_starter, data):
    """At each tick."""
    figure = next(Recording(data / "avdiar-clip/seq21.mp4").frames()).image[FIGURE]
    room = cv2.resize(next(Recording(data / "intel-indoor/one-by-one.mp4").frames()).image, (480, 360))
    watcher = Watcher(yamnet_starter, ["faces"])

    def frame_at(time_s):
        shift = np.array([[1, 0, left_px_at(time_s)], [0, 1, 20]])
        image = cv2.warpAffine(figure, shift, (480, 360), room.copy(), borderMode=cv2.BORDER_TRANSPARENT)
        return Frame(time_s, image)

    return [watcher.push(frame_at(tick / 10)).tracks for tick in range(70)]


def test_a_face_keeps_its_track_while_frames_are_skipped(tracks):
    followed = tracks[10:54]
    assert {tuple(track.id for track in each) for each in followed} == {(1,)}
    lefts_px = [each[0].box_xywh[0] for each in followed]
    assert len(set(lefts_px)) < 0.6 * len(followed)
    assert lefts_px[-1] - lefts_px[0] > 140


def test_a_face_that_walks_out_is_not_put_back_on_the_box_that_its_person_left(tracks):
    assert not any(tracks[62:])


def test_a_box_that_slips_onto_the_sofa_is_not_followed_there(yamnet_starter, data):
    """One of two men gets up from it at 17 s."""
    watcher = Watcher(yamnet_starter, ["faces"])
    frames = islice(Recording(data / "avdiar-clip/seq21.mp4").frames(), 220)
    seen = [watcher.push(Frame(tick / 10, frame.image[2:, 3:].copy())) for tick, frame in enumerate(frames)]
    assert {len(each.tracks) for each in seen[200:]} == {2}
