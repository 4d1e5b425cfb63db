import cv2
import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame
from roomseer_edge.pipeline.frame_schedule import CLOSE, RELAXED, WARY, FrameSchedule
from roomseer_edge.vision.masks import NO_MASKS, Masks
from support.media import drawn_room

ROOM = drawn_room()
LEFT = ((0, 0), (0.6, 0), (0.6, 1), (0, 1))


def taken(picture_at, attention, ticks=range(60), masks=NO_MASKS, is_awaited=False):
    """The ticks whose frames are analysed, once the start has settled."""
    schedule = FrameSchedule(masks)
    frames = {tick: masks.blanked(Frame(tick / 10, picture_at(tick))) for tick in ticks}
    chosen = [tick for tick, frame in frames.items() if schedule.takes(frame, attention, is_awaited)]
    return [tick for tick in chosen if tick >= 20]


def with_figure(left_px):
    return cv2.rectangle(ROOM.copy(), (left_px, 40, 30, 100), (0, 0, 0), -1)


def fidgeting(tick):
    return with_figure(60 + tick % 7)


@pytest.mark.parametrize("attention", [WARY, CLOSE, RELAXED])
@pytest.mark.parametrize("step", [1, 5])
def test_a_still_room_is_analysed_once_a_second(attention, step):
    assert set(np.diff(taken(lambda _: ROOM, attention, range(0, 60, step)))) == {10}


def test_an_awaited_frame_is_always_analysed():
    assert taken(lambda _: ROOM, RELAXED, is_awaited=True) == list(range(20, 60))


@pytest.mark.parametrize("attention", [WARY, CLOSE, RELAXED])
def test_news_is_analysed_at_once(attention):
    assert {33, 34} & set(taken(lambda tick: with_figure(60) if tick >= 33 else ROOM, attention))


@pytest.mark.parametrize(("attention", "wait_ticks"), [(WARY, 1), (CLOSE, 3), (RELAXED, 10)])
def test_a_habit_draws_attention_except_in_a_meeting(attention, wait_ticks):
    assert np.median(np.diff(taken(fidgeting, attention, range(90)))) == wait_ticks


@pytest.mark.parametrize("region", [LEFT, ((0, 0), (1, 0), (1, 1), (0, 1))])
def test_nothing_stirs_under_a_mask(region):
    assert len(taken(fidgeting, WARY, masks=Masks(ignore=(region,)))) == 4


@pytest.mark.parametrize("masks", [NO_MASKS, Masks(privacy=(LEFT,))])
def test_the_grain_of_a_dim_room_is_no_stir(masks):
    rng = np.random.default_rng(0)

    def grainy(_):
        return cv2.add(ROOM // 6, rng.normal(0, 10, ROOM.shape), dtype=cv2.CV_8U)

    assert len(taken(grainy, WARY, masks=masks)) == 4


def test_only_a_skipped_frame_vouches_that_nothing_changed():
    """An analysed frame may show motion that is too faint to stir, and that must count in full."""
    schedule = FrameSchedule(NO_MASKS)
    for tick in range(5):
        assert schedule.takes(Frame(tick / 10, ROOM), CLOSE, is_awaited=True)
    assert schedule.unchanged_s < 0
    assert not schedule.takes(Frame(0.5, ROOM), CLOSE, is_awaited=False)
    assert schedule.unchanged_s == 0.5


def test_a_frame_of_another_size_is_analysed():
    assert 33 in taken(lambda tick: ROOM[:, :200] if tick >= 33 else ROOM, CLOSE)
