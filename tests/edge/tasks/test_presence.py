from itertools import groupby

import cv2
import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame
from roomseer_edge.pipeline import frame_schedule
from roomseer_edge.pipeline.senses import Senses
from roomseer_edge.pipeline.watcher import Watcher
from roomseer_edge.vision.appearance import Look
from roomseer_edge.vision.background import Background
from roomseer_edge.vision.lens import shrink
from roomseer_export.bundle import build_bundle
from roomseer_trainer.compose.camera import film
from roomseer_trainer.tasks.scenes import perceive
from support.media import drawn_room, visit
from support.pipelines import Rig, filmed, history, messages, on


def people(bundle, frames):
    eye = Watcher(bundle, ["presence"])
    readings = [eye.push(frame).presence for frame in frames]
    return [reading and reading.people for reading in readings]


def changes(counts):
    return [count for count, _ in groupby(counts)]


def test_the_room_starts_unknown_and_follows_a_visit(starter):
    assert changes(people(starter, filmed([visit(3, 10)], 13))) == [None, 0, 1, 0]


def test_two_people_are_counted(starter):
    assert people(starter, filmed([visit(3, 20), visit(3, 20, (1.12, 0.7, 1.12))], 10))[-1] == 2


def test_stillness_alone_does_not_end_occupancy(starter):
    frames = list(filmed([visit(3, 20)], 8))
    frozen = [Frame(8 + tick * 0.3, frames[-1].image) for tick in range(1200)]
    assert changes(people(starter, frames + frozen)) == [None, 0, 1]


def test_someone_who_was_there_at_the_start_leaves_no_ghost(starter):
    assert changes(people(starter, filmed([visit(-5, 4)], 9))) == [None, 1, 0]


def test_a_light_switch_is_not_a_person_and_does_not_hide_one(starter):
    def dim_twice(image, time_s):
        uneven = np.linspace(0.3, 0.55, image.shape[1])[:, None]
        return (image * uneven).astype(np.uint8) if 3 < time_s < 5 or 11 < time_s < 13 else image

    assert changes(people(starter, filmed([visit(7, 19)], 23, dim_twice))) == [None, 0, 1, 0]


def test_a_bag_left_behind_is_not_a_person(starter):
    def with_bag(image, time_s):
        return cv2.rectangle(image, (128, 140, 35, 30), (30, 30, 120), cv2.FILLED) if time_s > 6 else image

    assert changes(people(starter, filmed([visit(3, 10)], 14, with_bag))) == [None, 0, 1, 0]


def test_infrared_coming_on_is_not_a_person_and_does_not_hide_one(starter):
    def infrared(image, time_s):
        is_on = 3 < time_s < 5 or time_s > 11
        return np.repeat((255 * (image[..., 2:] / 255) ** 2).astype(np.uint8), 3, axis=2) if is_on else image

    assert changes(people(starter, filmed([visit(7, 19)], 23, infrared))) == [None, 0, 1, 0]


def test_a_poster_is_no_occupant_and_someone_reading_quietly_beside_it_stays_one(starter, data):
    portrait = cv2.resize(cv2.imread(str(data / "london-neutral-smiling/images/001_neutral.jpg")), (110, 110))
    room = drawn_room()
    room[10:120, 200:310] = portrait
    frames = list(film(room, [visit(5, 30)], 10, np.random.default_rng(0)))
    grain = np.random.default_rng(1).normal(0, 2, (7, *room.shape))
    reading = [Frame(10 + s, cv2.add(frames[-1].image, grain[s % 7], dtype=cv2.CV_8U)) for s in range(400)]
    watcher = Watcher(starter, ["faces", "presence"])
    seen = [watcher.push(frame) for frame in frames + reading]
    assert len(seen[40].tracks) == 1
    assert changes(each.presence and each.presence.people for each in seen) == [None, 0, 1]


def test_the_look_of_a_room_is_nothing_until_its_colours_change():
    look, room = Look(), drawn_room()
    assert not look.update(room, 0).any()
    assert not look.update(room, 0.1).any()
    room[40:120, 60:200] = (0, 90, 255)
    assert look.update(room, 0.1)[0] > 1  # the reds and oranges


def test_an_empty_room_is_analysed_once_a_second_and_a_visitor_at_once(starter, monkeypatch):
    compared_s, compare = [], Background.compare
    monkeypatch.setattr(Background, "compare", lambda *given: compared_s.append(given[3]) or compare(*given))
    frames = list(filmed([visit(8, 20)], 11))
    counts = people(starter, frames)
    assert sum(3 <= time_s < 8 for time_s in compared_s) == 5
    monkeypatch.setattr(frame_schedule, "SETTLED_EVERY_S", 0)
    assert counts[-1] == 1
    assert counts == people(starter, frames)


@pytest.mark.parametrize(("gain", "is_changing"), [(1.0, False), (0.9, True)])
def test_a_change_of_light_is_noticed(gain, is_changing):
    background, room = Background(), shrink(drawn_room())
    watched = np.ones(room.shape[:2], bool)
    background.compare(room, watched, 0)
    assert background.compare(room * np.float32(gain), watched, 0.1).is_light_changing == is_changing


def test_occupants_are_counted_for_a_bundle_whose_presence_is_yet_to_be_trained():
    senses = Senses(build_bundle("none", [], {}), ["presence"], has_video=True, has_sound=False)
    last = perceive(senses, filmed([visit(3, 20)], 7))[-1]
    assert (last.seen.occupants.count, last.presence) == (1, None)


def across(image):
    return np.linspace(-1, 1, image.shape[1])[:, None]


LIGHTS = {
    "a gain that hunts": lambda image, time_s: 1 + 0.3 * np.sin(2 * np.pi * time_s),
    "a side light that swells": lambda image, time_s: 1 + 0.4 * np.sin(2 * time_s) * across(image),
    "half the lights blinking": lambda image, time_s: 1 - 0.4 * (time_s % 1.4 < 0.7) * (across(image) > 0.2),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_restless_light_costs_neither_occupancy_nor_an_arrival(starter, light):
    def lit(image, time_s):
        return cv2.convertScaleAbs(image * LIGHTS[light](image, time_s))

    sent = messages(starter, filmed([visit(4, 12)], 17, lit))
    assert history("occupied", sent) == [None, False, True, False]
    assert [
        [event["phase"] for event in on(f"events/{name}", sent)] for name in ("arrival", "departure")
    ] == [["start", "end"]] * 2


def wildly_lit(image, time_s):
    patches = np.random.default_rng(round(10 * time_s)).uniform(0.2, 1.1, (9, 16, 3))
    return cv2.convertScaleAbs(
        image * cv2.resize(patches, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    )


def test_a_picture_too_unsteady_to_read_is_unknown_and_a_problem(starter):
    frames = list(
        filmed([], 12, lambda image, time_s: wildly_lit(image, time_s) if 3 < time_s < 8 else image)
    )
    rig = Rig(starter, ["presence"], [Frame])
    rig.push(*frames[:70])
    assert history("occupied", rig.sent) == [None, False, None]
    assert "brightness changes too wildly" in rig.pipeline.sensors.problems[0]
    rig.push(*frames[70:])
    assert (history("occupied", rig.sent)[3:], rig.pipeline.sensors.problems) == ([False], [])


def test_a_moments_blindness_costs_no_arrival(starter):
    sent = messages(starter, filmed([visit(4, 20)], 10, lambda image, time_s: image * (not 4.2 < time_s < 5)))
    assert None in history("occupied", sent)[1:]
    assert len(on("events/arrival", sent)) == 2
