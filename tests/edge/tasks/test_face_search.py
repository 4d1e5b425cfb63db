import numpy as np

from roomseer_edge.tasks.faces.search import SWEEP_EVERY_S, WIDE_EVERY_S, SearchSchedule
from roomseer_edge.vision.background import Changes
from roomseer_edge.vision.detections import WHOLE_XYWH, shares_inside, stacked_xywh, within
from roomseer_edge.vision.people.heads import Bodies

STILL = np.zeros((90, 160), bool)
LEFT, RIGHT = np.array([0.1, 0.2, 0.12, 0.7]), np.array([0.6, 0.2, 0.12, 0.7])


def face_of(person_xywh):
    return np.array([person_xywh[0] + 0.04, person_xywh[1] + 0.03, 0.04, 0.07])


def searches(moving_at, duration_s, people=(), faces=(), is_new_at=lambda time_s: time_s == 0):
    """For a scene in which the boxes `moving_at(time_s)` move, and are foreground."""
    schedule, moved_s, found = SearchSchedule(), np.zeros(STILL.shape), []
    bodies = Bodies(stacked_xywh(faces), stacked_xywh(people))
    for time_s in (np.arange(round(10 * duration_s)) / 10).tolist():
        mask = STILL.copy()
        for box_xywh in moving_at(time_s):
            within(mask, box_xywh)[:] = True
        moved_s[mask] = time_s
        changes = Changes(mask, mask, moved_s, ~STILL, np.empty(0), 0.1, 0.1, is_new_at(time_s))
        found += schedule.due(time_s, changes, bodies)
    return found


def sweep_times_s(found):
    return [search.time_s for search in found if (search.region_xywh == WHOLE_XYWH).all()]


def times_s_with(face_xywh, found):
    """Of the searches that would find a face, but for the sweeps."""
    holding = [each for each in found if shares_inside(face_xywh[None], each.region_xywh[None]) > 0.99]
    return [search.time_s for search in holding if search.time_s not in sweep_times_s(found)]


def test_a_still_room_is_only_swept_and_seldom():
    found = searches(lambda _: [], 130)
    assert [search.time_s for search in found] == sweep_times_s(found) == [0, SWEEP_EVERY_S, 120]


def test_a_room_with_a_known_face_is_swept_as_seldom():
    assert sweep_times_s(searches(lambda _: [RIGHT], 70, [RIGHT], [face_of(RIGHT)])) == [0, SWEEP_EVERY_S]


def test_until_a_face_is_known_a_moving_view_is_swept_ever_less_often():
    assert sweep_times_s(searches(lambda _: [LEFT], 20)) == [0, 1, 2, 4, 8, 16]


def test_a_flickering_light_is_swept_ever_less_often():
    found = searches(lambda _: [], 60, is_new_at=lambda time_s: time_s == 0 or time_s >= 40)
    assert sweep_times_s(found) == [0, 40, 41, 42, 44, 48, 56]


def test_a_newcomers_head_is_searched_at_once_and_thoroughly():
    search = searches(lambda time_s: [RIGHT] * (time_s >= 2), 3, [LEFT], [face_of(LEFT)])[1]
    assert (search.time_s, search.thorough) == (2, True)
    assert times_s_with(face_of(RIGHT), [search]) == [2]
    assert search.region_xywh[3] < RIGHT[3] / 2


def test_a_person_with_a_face_is_left_to_the_wide_search():
    found = searches(lambda _: [RIGHT], 6, [RIGHT], [face_of(RIGHT)])
    assert [search.time_s for search in found] == [0, WIDE_EVERY_S]
    assert found[1].region_xywh[3] > RIGHT[3]


def test_a_person_who_keeps_still_is_searched_once():
    assert times_s_with(face_of(RIGHT), searches(lambda _: [], 4, [RIGHT])) == [0.1]


def test_two_people_in_one_box_are_both_searched():
    both = np.array([0.1, 0.2, 0.62, 0.7])
    found = searches(lambda _: [LEFT, RIGHT], 1, [both], [face_of(LEFT)])
    assert times_s_with(face_of(RIGHT), found)[0] == 0.1


def test_a_turned_back_is_searched_ever_less_but_does_not_delay_a_newcomer():
    known = np.array([0.8, 0.2, 0.12, 0.7])
    found = searches(lambda time_s: [LEFT, *[RIGHT] * (time_s >= 8)], 9, [LEFT, known], [face_of(known)])
    assert 3 <= sum(5 <= time_s < 8 for time_s in times_s_with(face_of(LEFT), found)) <= 5
    assert times_s_with(face_of(RIGHT), found)[0] == 8
