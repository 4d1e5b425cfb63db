"""When the network is asked to look: at the whole frame, and at somebody who may have left."""

import numpy as np

from roomseer_edge.core.chunks import Frame
from roomseer_edge.vision.background import Background
from roomseer_edge.vision.detections import Detections
from roomseer_edge.vision.lens import shrink
from roomseer_edge.vision.people.patches import Patches
from roomseer_edge.vision.people.person import Person
from roomseer_edge.vision.people.survey import Survey
from support.media import drawn_room

ROOM = drawn_room()


def compared(background, image, time_s):
    small = shrink(image)
    return background.compare(small, np.ones(small.shape[:2], bool), time_s)


def with_figure(left_px):
    image = ROOM.copy()
    image[40:140, left_px : left_px + 30] = 0
    return image


def box_xywh(left_px):
    return np.array([left_px, 40, 30, 100]) / np.tile(ROOM.shape[1::-1], 2)


def surveyed_s(picture_at, people_lefts_px=()):
    """Of a frame each second. The network finds the same people every time."""
    background, survey, people, done_s = Background(), Survey(), [], []
    patches = Patches(background)
    boxes_xywh = np.reshape([box_xywh(each) for each in people_lefts_px], (-1, 4))
    for time_s in range(21):
        changes = compared(background, image := picture_at(time_s), time_s)
        people = people or [Person(Frame(time_s, image), changes, each, 0.9) for each in boxes_xywh]
        for person in people:
            person.shows_face = True
        survey.watch(time_s, changes, patches.update(changes), people)
        if survey.is_due(time_s):
            survey.note(time_s, changes, Detections.upright(boxes_xywh, np.ones(len(people))))
            done_s.append(time_s)
    return done_s


def test_a_still_room_is_surveyed_seldom():
    assert surveyed_s(lambda _: ROOM) == [0, 10, 20]


def test_the_wait_doubles_while_only_known_people_move():
    done_s = surveyed_s(lambda time_s: with_figure(60 + time_s % 2 * 4) if time_s else ROOM, [62])
    assert done_s == [0, 1, 3, 7, 11, 15, 19]


def test_what_moves_away_from_everybody_is_surveyed_at_once():
    assert 5 in surveyed_s(lambda time_s: with_figure(200) if time_s >= 5 else ROOM, [62])


def test_a_box_that_was_carried_onto_a_still_wall_is_doubted():
    changes = compared(Background(), ROOM, 0.0)
    person = Person(Frame(0.0, ROOM), changes, box_xywh(60), 0.9)
    assert not person.could_have_left(changes)
    person.box_xywh = box_xywh(200)
    assert person.could_have_left(changes)
