"""The tracker and the screens, under a detector that is told where the figures are."""

from itertools import groupby

import cv2
import numpy as np
import pytest

from roomseer_edge.vision.background import Background
from roomseer_edge.vision.detections import Detections, stacked_xywh
from roomseer_edge.vision.lens import shrink
from roomseer_edge.vision.occupancy import Occupancy, Scenery
from roomseer_edge.vision.people.person import SURE_SCORE
from roomseer_edge.vision.people.tracker import FADED_S, NEVER_STIRRED_S, UNSURE_S, Scan
from support.media import drawn_room
from support.pipelines import filmed

SIZE_XYWH = np.array([320, 180, 320, 180])
SCREEN = (180, 20, 110, 66)
ON_SCREEN = (215, 34, 40, 50)


def cloth(box_xywh, seed):
    blocks = np.random.default_rng(seed).integers(0, 160, (9, 7, 3), np.uint8)
    return cv2.resize(blocks, box_xywh[2:], interpolation=cv2.INTER_NEAREST)


def paste(image, box_xywh, seed):
    shift = np.array([[1, 0, box_xywh[0]], [0, 1, box_xywh[1]]], float)
    size_wh = image.shape[1::-1]
    return cv2.warpAffine(cloth(box_xywh, seed), shift, size_wh, image, borderMode=cv2.BORDER_TRANSPARENT)


class Room:
    """`figures_at(time_s)` gives each figure's box in pixels, its score and the seed of its clothes."""

    def __init__(
        self, figures_at, duration_s, behind=lambda image, time_s: image, step=1, is_shown=lambda time_s: True
    ):
        self.figures_at, self.scenery, self.occupants = figures_at, Scenery(), {}

        def draw(image, time_s):
            image = behind(image, time_s)
            for box_xywh, _, seed in figures_at(time_s):
                image = paste(image, box_xywh, seed)
            return image

        background = Background()
        occupancy = Occupancy(background, self.scenery)
        for frame in list(filmed([], duration_s, draw, drawn_room()))[::step]:
            if not is_shown(frame.time_s):
                continue
            small = shrink(frame.image)
            changes = background.compare(small, np.ones(small.shape[:2], bool), frame.time_s)
            occupancy.follow(frame, changes, self)
            self.occupants[frame.time_s] = occupancy.describe(frame, changes, [], with_look=False)

    def scan(self, frame, changes, patches, people):
        figures = self.figures_at(frame.time_s)
        boxes_xywh = stacked_xywh(box for box, _, _ in figures) / SIZE_XYWH
        return Scan(Detections.upright(boxes_xywh, np.array([score for _, score, _ in figures])), people)

    @property
    def counts(self):
        """Each count, with the time at which it began."""
        known = [(each.count, time_s) for time_s, each in self.occupants.items() if each]
        return [next(run) for _, run in groupby(known, key=lambda pair: pair[0])]

    @property
    def history(self):
        return [count for count, _ in self.counts]


def standing(time_s, sway_px=0.0, left_px=60):
    return (left_px + sway_px * np.sin(2 * time_s), 50, 40, 110)


def test_a_weak_figure_never_starts_a_person_but_keeps_one():
    assert Room(lambda time_s: [(standing(time_s, 3), SURE_SCORE - 0.1, 0)], 5).history == [0]
    assert Room(lambda time_s: [(standing(time_s, 3), 0.9 if time_s < 1 else 0.2, 0)], 5).history == [1]


def test_a_poster_stops_counting_without_a_departure_and_counts_again_if_it_lives():
    room = Room(lambda time_s: [(standing(time_s, 3 * (time_s > 70)), 0.9, 0)], 75, step=5)
    assert room.history == [1, 0, 1]
    dismissed_s = room.counts[1][1]
    assert dismissed_s == pytest.approx(NEVER_STIRRED_S, abs=1)
    assert room.occupants[dismissed_s].is_correction


def test_a_sway_of_a_pixel_is_life():
    assert Room(lambda time_s: [(standing(time_s, 1), 0.9, 0)], 70, step=5).history == [1]


def test_a_figure_that_is_only_weakly_seen_and_has_stopped_stirring_is_let_go():
    room = Room(
        lambda time_s: [(standing(time_s, 2 * (time_s < 2)), 0.9 if time_s < 2 else 0.4, 0)], 130, step=10
    )
    assert room.history == [1, 0]
    assert room.counts[1][1] == pytest.approx(UNSURE_S, abs=5)


def test_a_coat_that_inherits_a_visitor_is_soon_let_go():
    def figures_at(time_s):
        visitor = (standing(time_s, left_px=min(50 * time_s - 190, 70)), 0.9, 1)
        return [(standing(0), 0.4, 0), *[visitor] * (3 < time_s < 7)]

    room = Room(figures_at, 16)
    assert room.history == [0, 1, 0]
    assert room.counts[2][1] < 7 + FADED_S + 1


def test_a_poster_that_the_camera_shook_does_not_stay_alive():
    room = Room(lambda time_s: [(standing(0, left_px=60 + 2 * (time_s == 65)), 0.9, 0)], 72, step=5)
    assert room.history[-1] == 0


def test_a_passer_by_does_not_bring_a_doubtful_coat_to_life():
    def figures_at(time_s):
        return [
            (standing(0, left_px=140), 0.65, 0),
            *[((60 * time_s - 160, 30, 50, 140), 0.9, 1)] * (2 < time_s < 8),
        ]

    assert Room(figures_at, 12).history[-1] == 0


def test_somebody_who_stops_beside_a_doubtful_coat_does_not_bring_it_to_life():
    def figures_at(time_s):
        left_px = np.interp(time_s, [2, 4, 6, 8], [-50, 105, 105, -50])
        return [(standing(0, left_px=140), 0.65, 0), *[((left_px, 30, 50, 140), 0.9, 1)] * (2 < time_s < 8)]

    assert Room(figures_at, 11).history == [0, 1, 0]


def test_a_part_of_somebody_is_not_a_second_person():
    assert Room(lambda time_s: [(standing(time_s, 3), 0.9, 0), ((65, 55, 30, 40), 0.7, 0)], 4).history == [1]


def call(image, time_s):
    """A screen that is off for 3 s, and then shows another wall every 4 s."""
    return (
        paste(image, SCREEN, 100 + int((time_s + 1) // 4))
        if time_s >= 3
        else cv2.rectangle(image, SCREEN, 0, -1)
    )


def callers(time_s):
    x, *rest = ON_SCREEN
    return [((x + 2 * np.sin(3 * time_s), *rest), 0.9, 10 + int((time_s + 1) // 4))] * (time_s >= 3)


def test_the_people_of_a_call_are_left_out_and_their_screen_is_reported():
    room = Room(callers, 12, call)
    assert sum(bool(each and each.count) for each in room.occupants.values()) <= 1  # the frame of the cut
    (mask_xywh,) = room.scenery.screens.masks_xywh
    assert mask_xywh * SIZE_XYWH == pytest.approx(SCREEN, abs=6)


def test_a_presenter_before_a_screen_counts():
    def figures_at(time_s):
        return [*callers(time_s), *[((min(50 * time_s - 250, 180), 30, 34, 130), 0.9, 0)] * (time_s > 5)]

    room = Room(figures_at, 20, call)
    assert {each.count for time_s, each in room.occupants.items() if time_s > 6.5} == {1}


@pytest.mark.parametrize("left_px_at", [lambda time_s: min(40 * time_s, 200), lambda _: 200])
def test_somebody_small_who_walks_before_a_screen_or_sits_there_counts(left_px_at):
    room = Room(lambda time_s: [((left_px_at(time_s) + np.sin(3 * time_s), 30, 30, 50), 0.9, 0)], 16, call)
    assert room.history == [1]
    assert not room.scenery.screens.masks_xywh


def popping(time_s):
    return [((60 + np.sin(2 * time_s), 50, 30, 70), 0.9, 0)] * (time_s % 6 >= 3)


def test_a_figure_that_keeps_popping_up_is_a_picture_until_it_walks_off():
    room = Room(
        lambda time_s: popping(time_s) if time_s < 23 else [((60 + 30 * (time_s - 23), 50, 30, 70), 0.9, 0)],
        27,
    )
    assert [room.occupants[time_s].count for time_s in (5.0, 17.0, 22.0, 26.0)] == [1, 0, 0, 1]
    assert not room.scenery.screens.hold(popping(3)[0][0] / SIZE_XYWH)


def test_people_who_come_and_go_while_no_frame_arrives_make_no_screen():
    assert Room(popping, 24, is_shown=lambda time_s: time_s % 3 < 1.2).history == [1, *[0, 1] * 3]


def test_after_a_gap_somebody_may_have_sat_down_before_a_screen():
    def figures_at(time_s):
        return [((215 + np.sin(3 * time_s), 30, 30, 50), 0.9, 0)] * (time_s > 6)

    assert Room(figures_at, 14, call, is_shown=lambda time_s: not 5 < time_s < 8).history == [0, 1]


def test_a_jerky_stream_makes_no_screen():
    room = Room(lambda time_s: [(standing(int(time_s), 15), 0.9, 0)], 20)
    assert room.history == [1]


def test_a_lamp_makes_no_screen():
    def lamp(image, time_s):
        image[20:86, 180:290] //= 1 + int(time_s) % 2
        return image

    assert not Room(lambda _: [], 8, lamp).scenery.screens.hold(ON_SCREEN / SIZE_XYWH)
    assert Room(lambda _: [], 8, call).scenery.screens.hold(ON_SCREEN / SIZE_XYWH)
