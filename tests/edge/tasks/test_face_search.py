import numpy as np

from roomseer_edge.tasks.faces.search import SWEEP_EVERY_S, WIDE_EVERY_S, SearchSchedule

SIZE_WH = np.array([640, 432])
STILL = np.zeros((108, 160), bool)
NO_FACES, FIGURES_FACE = np.empty((0, 4)), np.array([[412.0, 88, 40, 40]])
FAR_FACE = np.array([[20.0, 88, 40, 40]])


def figure(left_cell, top_cell=20):
    mask = STILL.copy()
    mask[top_cell:100, left_cell : left_cell + 16] = True
    return mask


def searches(moving_at, duration_s, known_xywh=NO_FACES):
    """(time, search) pairs, for a scene in which all that moves is foreground."""
    schedule = SearchSchedule((432, 640, 3), STILL.shape)
    return [
        (time_s, search)
        for time_s in (np.arange(round(10 * duration_s)) / 10).tolist()
        for search in schedule.due(time_s, moving_at(time_s), moving_at(time_s), known_xywh)
    ]


def sweep_times_s(found):
    return [time_s for time_s, search in found if (search.region_xywh[2:] == SIZE_WH).all()]


def test_a_still_room_is_only_swept_and_seldom():
    found = searches(lambda _: STILL, 130)
    assert [time_s for time_s, _ in found] == sweep_times_s(found) == [0, SWEEP_EVERY_S, 120]


def test_a_room_with_a_known_face_is_swept_as_seldom():
    found = searches(lambda _: figure(100), 70, FIGURES_FACE)
    assert sweep_times_s(found) == [0, SWEEP_EVERY_S]


def test_until_a_face_is_known_a_moving_view_is_swept_ever_less_often():
    assert sweep_times_s(searches(lambda _: figure(40), 20)) == [0, 1, 2, 4, 8, 16]


def test_a_flickering_light_is_swept_ever_less_often():
    schedule, times_s = SearchSchedule((432, 640, 3), STILL.shape), []
    for time_s in range(40, 60):
        schedule.note_new_view(time_s)
        times_s += [time_s] * len(schedule.due(time_s, STILL, STILL, NO_FACES))
    assert times_s == [40, 41, 42, 44, 48, 56]


def test_a_newcomers_head_is_searched_at_once_and_thoroughly():
    time_s, search = searches(lambda time_s: figure(100) if time_s >= 2 else STILL, 3, FAR_FACE)[1]
    x, y, width, height = search.region_xywh
    assert (time_s, search.thorough) == (2, True)
    assert x < 400 < 464 < x + width < x + 120
    assert y < 80 < 144 < y + height < y + 120


def test_a_followed_person_is_left_to_the_wide_search():
    found = searches(lambda _: figure(100), 6, FIGURES_FACE)
    assert [time_s for time_s, _ in found] == [0, WIDE_EVERY_S]
    assert found[1][1].region_xywh[3] > 320


def test_a_head_that_appears_in_front_of_a_followed_person_is_searched_at_once():
    head = STILL.copy()
    head[60:70, 104:114] = True
    found = searches(lambda time_s: head if time_s == 1 else STILL, 2, FIGURES_FACE)
    assert [time_s for time_s, _ in found] == [0, 1]


def test_movement_over_a_followed_persons_shoulder_is_searched():
    head = STILL.copy()
    head[20:30, 120:124] = True
    assert len(searches(lambda _: head, 0.5, FIGURES_FACE)) > 1


def test_a_place_that_keeps_moving_is_searched_less_but_does_not_delay_another():
    found = searches(lambda time_s: figure(10) | (figure(70) if time_s >= 8 else STILL), 9, FIGURES_FACE)
    assert 3 <= sum(5 <= time_s < 8 for time_s, _ in found) <= 5
    assert next(time_s for time_s, search in found if search.region_xywh[0] > 200) <= 8.2
