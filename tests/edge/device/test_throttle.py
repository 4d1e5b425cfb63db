import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame, Sound
from roomseer_edge.device.throttle import Throttle

PICTURE, SAMPLES = np.zeros((2, 2, 3), np.uint8), np.zeros(1600, np.float32)


def analysed(throttle, start_s, end_s, frame_cost_s, sound_cost_s=0.01):
    """How many frames and blocks of sound get through."""
    counts = {Frame: 0, Sound: 0}
    for tick in range(10 * start_s, 10 * end_s):
        for chunk, cost_s in (
            (Frame(tick / 10, PICTURE), frame_cost_s),
            (Sound(tick / 10, SAMPLES), sound_cost_s),
        ):
            if throttle.admits(chunk):
                throttle.note(chunk, cost_s)
                counts[type(chunk)] += 1
    return counts[Frame], counts[Sound]


@pytest.mark.parametrize(("frame_cost_s", "fps"), [(0.06, 10), (0.1, 5), (0.25, 2.5), (3.0, 2)])
def test_the_rate_falls_to_what_the_board_can_do_and_sound_is_kept(frame_cost_s, fps):
    throttle = Throttle()
    analysed(throttle, 0, 10, frame_cost_s)
    assert analysed(throttle, 10, 30, frame_cost_s) == (20 * fps, 200)
    assert throttle.fps_limit == fps
    assert bool(throttle.problems) == (fps < 5)


def test_the_rate_returns_only_with_room_to_spare_and_each_low_is_logged_once(caplog):
    throttle = Throttle()
    limits = []
    for step, frame_cost_s in enumerate([0.1, 0.06, 0.02, 0.1]):
        analysed(throttle, 10 * step, 10 * step + 10, frame_cost_s)
        limits.append(throttle.fps_limit)
    assert limits == [5, 5, 10, 5]
    assert caplog.text.count("analyses 5 of 10 frames") == 1
