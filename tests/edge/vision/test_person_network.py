"""YOLOX under presence, on real clips."""

import json
from dataclasses import replace
from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest

import roomseer
from roomseer_edge.bundle.graph import Graph
from roomseer_edge.bundle.networks import YOLOX
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.core.chunks import Frame
from roomseer_edge.samples.sample import feature_space
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.presence.classifier import LABELS
from roomseer_edge.vision.people.detectors import uses_network
from roomseer_edge.vision.people.looks import PIXELS_PER_S, SAVED_S, WIDE_PX
from roomseer_export.fitted import FittedTask
from support.pipelines import Rig, filmed, history, messages, on

VISIT = "intel-indoor/one-by-one.mp4"


@pytest.fixture
def clip(data):
    return lambda name, duration_s: pictures(data / name, round(10 * duration_s))


@cache
def pictures(path, count):
    return [frame.image for frame in islice(Recording(path).frames(), count)]


def played(images, edit=lambda image, time_s: image):
    return [Frame(index / 10, edit(image, index / 10)) for index, image in enumerate(images)]


@pytest.fixture
def shown(yamnet_starter, monkeypatch):
    """The pictures that the network is given."""
    graph, run, given = yamnet_starter.graph(YOLOX), Graph.__call__, []

    def spy(self, **inputs):
        given.extend([inputs["images"][0]] if self is graph else [])
        return run(self, **inputs)

    monkeypatch.setattr(Graph, "__call__", spy)
    return given


@pytest.mark.parametrize("swing", [0, 0.3])
def test_a_visit_is_followed_closely_whether_or_not_the_exposure_hunts(each_starter, clip, swing):
    def hunting(image, time_s):
        return cv2.convertScaleAbs(image[::2, ::2], alpha=1 + swing * np.sin(2 * np.pi * time_s))

    sent = messages(each_starter, played(clip(VISIT, 22.5), hunting))
    assert history("occupied", sent) == [None, False, True, False]
    occupied_s = [state["t"] for state in on("state", sent) if state["occupied"]]
    assert (occupied_s[0], on("state", sent)[-1]["t"]) == pytest.approx((6.1, 20), abs=1.2)
    assert [len(on(f"events/{name}", sent)) for name in ("arrival", "departure")] == [2, 2]


def test_somebody_seated_from_the_start_is_found_and_did_not_arrive(yamnet_starter, clip):
    sent = messages(yamnet_starter, played(clip("sbi-indoor/composed-still.mp4", 10)))
    assert (history("people", sent), on("events/arrival", sent)) == ([None, 1], [])


def test_the_first_to_come_through_a_door_arrives(each_starter, clip):
    sent = messages(each_starter, played(clip("cdnet-office/composed-door.mp4", 18)))
    assert [len(on(f"events/{name}", sent)) for name in ("arrival", "departure")] == [2, 2]


def test_whoever_is_there_when_the_light_returns_is_never_an_empty_room_and_has_arrived(each_starter, clip):
    sent = messages(each_starter, played(clip(VISIT, 11), lambda image, time_s: image * (not 3 < time_s < 7)))
    assert history("occupied", sent) == [None, False, None, True]
    assert on("events/arrival", sent)


def test_a_class_is_counted(yamnet_starter, clip):
    assert history("people", messages(yamnet_starter, played(clip("intel-indoor/classroom.mp4", 3))))[-1] == 4


@pytest.mark.parametrize("name", ["screen", "lights"])
def test_traffic_on_a_screen_and_changing_light_are_nobody(yamnet_starter, clip, name):
    sent = messages(yamnet_starter, played(clip(f"cdnet-office/composed-{name}.mp4", 18)))
    assert history("occupied", sent) == [None, False]


def test_somebody_who_lies_on_the_floor_stays(yamnet_starter, clip):
    images = clip("gmdcsa24-falls/s1_fall_15.mp4", 6)
    assert history("occupied", messages(yamnet_starter, played(images + images[-1:] * 150))) == [None, True]


def test_a_portrait_on_the_wall_is_nobody(yamnet_starter, data):
    portrait = cv2.resize(cv2.imread(str(data / "london-neutral-smiling/images/001_neutral.jpg")), (150, 150))

    def with_poster(image, time_s):
        image[10:160, 160:310] = portrait
        return image

    frames = list(filmed([], 6, with_poster))
    assert (
        history("occupied", messages(yamnet_starter, frames, ["presence"]))[-1] is True
    )  # it passes for one
    assert history("occupied", messages(yamnet_starter, frames, ["faces", "presence"])) == [None, False]


def test_a_video_call_is_learned_and_its_suggested_mask_hides_it_but_no_visitor(yamnet_starter, clip):
    call = clip("cdnet-office/composed-video-call.mp4", 18)
    rig = Rig(yamnet_starter, ["presence"], [Frame])
    rig.push(*played(call))
    (region,), (problem,) = rig.pipeline.sensors.screens, rig.pipeline.sensors.problems
    assert history("people", rig.sent)[-1] == 0
    name, written = problem.split("`")[1].split(" = ")
    assert json.loads(written) == region
    masks = {"ignore_masks": {name: region}}
    assert history("people", messages(yamnet_starter, played(call), **masks)) == [None, 0]
    visit = played(clip("cdnet-office/composed-door.mp4", 13))
    assert history("people", messages(yamnet_starter, visit, **masks)) == [None, 0, 1]


def test_a_call_is_learned_when_its_first_caller_goes(yamnet_starter, clip):
    call = clip("cdnet-office/composed-video-call.mp4", 6)
    assert history("people", messages(yamnet_starter, played(call), ["faces", "presence"]))[-1] == 0


def test_a_television_is_reported_by_its_looks_but_hides_nobody(yamnet_starter, clip):
    def on_the_wall(image, time_s):
        room = clip(VISIT, 1)[0].copy()
        room[26:169, 166:414] = 20
        room[30:165, 170:410] = cv2.resize(image, (240, 135), interpolation=cv2.INTER_AREA)
        return room

    rig = Rig(yamnet_starter, ["presence"], [Frame])
    talk = clip("grid-talking/s1/bbaf2n.mp4", 3)
    rig.push(*played((talk + talk[::-1]) * 2, on_the_wall))
    assert history("people", rig.sent) == [None, 1]
    assert rig.pipeline.sensors.screens == [pytest.approx([0.22, 0.06, 0.54, 0.39], abs=0.05)]


def test_the_network_never_sees_under_a_privacy_mask(yamnet_starter, clip, shown):
    def marked(image, time_s):
        return cv2.rectangle(image // 2, (0, 0, image.shape[1] // 3, len(image)), (255, 0, 255), cv2.FILLED)

    frames = played(clip("intel-indoor/classroom.mp4", 3), marked)
    messages(yamnet_starter, frames)
    assert max(picture.max() for picture in shown) == 255
    shown.clear()
    messages(yamnet_starter, frames, privacy_masks={"left": [0, 0, 0.34, 1]})
    assert 0 < max(picture.max() for picture in shown) <= 128


def test_the_network_keeps_to_its_budget_and_rests_in_a_calm_room(yamnet_starter, clip, shown):
    messages(yamnet_starter, played(clip("sbi-indoor/whiteboard.mp4", 11) * 2))
    assert sum(picture[0].size for picture in shown) <= PIXELS_PER_S * (22 + SAVED_S) + WIDE_PX**2
    shown.clear()
    messages(yamnet_starter, filmed([], 25))
    assert len(shown) <= 10


@pytest.mark.usefixtures("quick_zips")
@pytest.mark.parametrize("labels", [["nobody"], list(LABELS)])
def test_a_presence_that_was_fitted_without_the_network_goes_on_without_it(
    yamnet_starter, released_starter, labels, tmp_path, caplog
):
    old = FittedTask.from_bundle(released_starter, "presence")
    replace(old, entry=old.entry.model_copy(update={"labels": labels})).save(tmp_path / "fitted")
    exported = Bundle.read(roomseer.export(tmp_path / "fitted", version="2", out=tmp_path / "2.zip"))
    assert uses_network(yamnet_starter) and not uses_network(exported)
    assert "trained without the person detector" in caplog.text


def test_samples_of_the_foregrounds_counts_do_not_suit_the_networks(
    yamnet_starter, starter, released_starter
):
    network, plain, released = (
        feature_space(each, "presence") for each in (yamnet_starter, starter, released_starter)
    )
    assert network != plain == released
