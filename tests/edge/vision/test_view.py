"""Zones, masks, and a camera that cannot see."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from roomseer_deploy.installer.trial import _problem_count
from roomseer_edge.config.device import Config
from roomseer_edge.core.chunks import Frame
from roomseer_edge.pipeline.pipeline import Pipeline
from roomseer_edge.pipeline.watcher import Watcher
from roomseer_edge.vision.lens import Lens, shrink
from roomseer_edge.vision.masks import Masks
from support.media import drawn_room, visit
from support.pipelines import Rig, filmed, history, messages, on

LEFT, RIGHT = [0, 0, 0.6, 1], [0.6, 0, 1, 1]
FURNISHED = np.min([drawn_room(seed) for seed in range(3)], axis=0)


def test_people_are_counted_in_their_zone_and_its_rule_fires(starter):
    rules = [{"name": side, "state": "occupied", "zone": side} for side in ("left", "right")]
    sent = messages(starter, filmed([visit(3, 10)], 13), zones={"left": LEFT, "right": RIGHT}, rules=rules)
    assert [tuple(zones.values()) for zones in history("zones", sent)] == [
        (None, None),
        (0, 0),
        (1, 0),
        (0, 0),
    ]
    assert [(alert["rule"], alert["zone"]) for alert in on("alerts", sent)] == [("left", "left")]


def test_a_screen_under_an_ignore_mask_is_not_a_person_and_hides_nobody_else(starter):
    def with_video(image, time_s):
        centre = (260 + round(20 * np.sin(3 * time_s)), 60)
        return cv2.circle(image, centre, 20, (20, 20, 200), cv2.FILLED)

    frames, masks = list(filmed([visit(5, 11)], 14, with_video)), {"screen": [0.65, 0.15, 0.97, 0.5]}
    assert history("occupied", messages(starter, frames[:45]))[-1] is True
    assert history("occupied", messages(starter, frames, ignore_masks=masks)) == [None, False, True, False]


def test_no_model_and_no_observer_gets_a_pixel_from_under_a_privacy_mask(starter, monkeypatch):
    given = []
    push = Watcher.push
    monkeypatch.setattr(Watcher, "push", lambda watcher, frame: given.append(frame) or push(watcher, frame))
    observer = SimpleNamespace(add_frame=given.append, add_moment=lambda *_: None)
    frames = [Frame(frame.time_s, frame.image, frame.image[::2, ::2]) for frame in filmed([visit(3, 8)], 8)]
    sent = messages(starter, frames, observers=[observer], privacy_masks={"desk": LEFT})
    assert len(given) == 2 * len(frames)
    for picture in (picture for frame in given for picture in (frame.image, frame.overview)):
        edge = round(0.6 * picture.shape[1])
        assert not picture[:, :edge].any()
        assert picture[:, edge + 2 :].all()
    assert history("occupied", sent) == [None, False]


def test_overlapping_privacy_masks_leave_no_hole():
    squares = tuple(((a, a), (b, a), (b, b), (a, b)) for a, b in [(0.1, 0.6), (0.4, 0.9)])
    assert not Masks(privacy=squares).blanked_image(drawn_room())[72:108, 128:192].any()


def test_a_face_under_an_ignore_mask_is_not_counted(starter, data):
    portrait = cv2.resize(cv2.imread(str(data / "london-neutral-smiling/images/001_neutral.jpg")), (150, 150))

    def with_poster(image, time_s):
        image[10:160, 160:310] = portrait
        return image

    frames, tasks = list(filmed([], 3, with_poster)), ["faces"]
    assert history("faces", messages(starter, frames, tasks))[-1] == 1
    assert history("faces", messages(starter, frames, tasks, ignore_masks={"poster": RIGHT})) == [0]


def behind_paper(image):
    return np.broadcast_to(np.linspace(110, 190, image.shape[1])[:, None], image.shape).astype(np.uint8)


@pytest.mark.parametrize(
    ("spoil", "status"), [(lambda image: image // 100, "dark"), (behind_paper, "covered")]
)
def test_a_dark_or_covered_lens_is_reported_and_unknown_rather_than_empty(starter, spoil, status):
    frames = filmed([], 10, lambda image, time_s: spoil(image) if 3 < time_s < 8 else image)
    rule = {"name": "covered", "state": "camera", "equals": ["covered", "dark"], "min_duration_s": 3}
    sent = messages(starter, frames, rules=[rule], privacy_masks={"window": [0, 0, 0.3, 0.3]})
    assert history("camera", sent) == ["ok", status, "ok"]
    assert history("occupied", sent) == [None, False, None, False]
    assert [(alert["rule"], round(alert["t"])) for alert in on("alerts", sent)] == [("covered", 6)]


def mostly(levels):
    """Over the left four fifths."""
    return lambda image: np.hstack([np.full_like(image[:, :256], levels), image[:, 256:]])


def seen_through(starter, spoil, from_s, visits=()):
    rig = Rig(starter, ["presence"], [Frame])
    rig.push(*filmed(visits, 7, lambda image, time_s: spoil(image) if time_s >= from_s else image, FURNISHED))
    return rig


@pytest.mark.parametrize(("levels", "from_s"), [(180, 0), (180, 3), (10, 3)])
def test_a_mostly_covered_lens_is_unknown_and_fails_no_upgrade(starter, levels, from_s):
    rig = seen_through(starter, mostly(levels), from_s)
    assert history("camera", rig.sent) == ["ok", "covered"][not from_s :]
    assert history("occupied", rig.sent) == ([None, False, None] if from_s else [None])
    assert "Uncover" in rig.status.line()
    assert _problem_count({"StatusText": rig.status.line()}) == 0


def test_an_unlit_room_beside_a_lit_doorway_is_dark_unless_somebody_is_seen_there(starter):
    def unlit(image):
        return np.hstack([image[:, :80], image[:, 80:] // 40])

    rig = seen_through(starter, unlit, 3)
    assert (history("camera", rig.sent), history("occupied", rig.sent)[-1]) == (["ok", "dark"], None)
    rig = seen_through(starter, unlit, 0, [visit(3, 20, (-0.12, 0.12, -0.12))])
    assert history("occupied", rig.sent) == [None, True]


def last_view(*pictures):
    """What the lens makes of these, a second apart and with a sensor's noise."""
    lens, rng = Lens(), np.random.default_rng(0)
    for time_s, picture in enumerate(pictures):
        image = (picture + rng.integers(-2, 3, picture.shape)).round().clip(0, 255).astype(np.uint8)
        status = lens.status(Frame(time_s, image), shrink(image), np.ones((90, 160), bool))
    return lens.cover.view if status == "ok" else status


def taped(image, where_yx=np.s_[:, :256]):
    opacity = np.zeros(image.shape, np.float32)
    opacity[where_yx] = 1
    opacity = cv2.GaussianBlur(opacity, (0, 0), 5)
    return image * (1 - opacity) + 12 * opacity


BY_A_DOORWAY = FURNISHED * np.where(np.arange(320) < 60, 1, 0.03)[:, None]
BY_A_WINDOW = FURNISHED * np.where(np.arange(320) < 256, 0.4, 1)[:, None]
VIEWS = {
    "tape from the start": ([], taped(FURNISHED), "covered"),
    "tape on the middle": ([FURNISHED], taped(FURNISHED, np.s_[12:-12, 21:-21]), "covered"),
    "tape on the middle from the start": ([], taped(FURNISHED, np.s_[12:-12, 21:-21]), "covered"),
    "tape, and the exposure rises": ([BY_A_WINDOW], taped(1.6 * BY_A_WINDOW), "covered"),
    "tape since twilight": (2 * [taped(FURNISHED / 7)], taped(FURNISHED), "covered"),
    "tape on half": ([FURNISHED], taped(FURNISHED, np.s_[:, :160]), "clear"),
    "a dim red cover": ([FURNISHED], np.full_like(FURNISHED, (30, 40, 100)), "covered"),
    "a doorway from the start": ([], BY_A_DOORWAY, "mostly dark"),
    "a doorway at a high gain": ([FURNISHED], BY_A_DOORWAY + 45, "mostly dark"),
    "lights off at a high gain": ([FURNISHED], 0.03 * FURNISHED + 45, "dark"),
    "a high gain from the start": ([], np.full_like(FURNISHED, (69, 60, 66)), "dark"),
}


@pytest.mark.parametrize(("before", "picture", "view"), VIEWS.values(), ids=VIEWS)
def test_a_cover_is_told_from_an_unlit_room(before, picture, view):
    assert last_view(*before, picture, picture) == view


def test_a_bare_wall_that_somebody_has_stood_before_is_no_cover():
    wall = mostly(180)(FURNISHED)
    with_person = wall.copy()
    with_person[40:, 90:170] = FURNISHED[:140, 90:170] // 2
    lens, watched = Lens(), np.ones((90, 160), bool)
    frames = [Frame(0, with_person), Frame(1, wall)]
    assert [lens.status(frame, shrink(frame.image), watched) for frame in frames] == ["ok", "ok"]


def test_a_frozen_lens_is_reported_and_unknown_rather_than_empty(starter):
    frames = list(filmed([], 3))
    sent = messages(starter, frames + [Frame(3 + tick, frames[-1].image) for tick in range(100)])
    assert history("camera", sent) == ["ok", "frozen"]
    assert next(state["t"] for state in on("state", sent) if state["camera"] == "frozen") < 3 + 30
    assert history("occupied", sent) == [None, False, None]
    assert [alert["rule"] for alert in on("alerts", sent)] == ["camera_frozen"]


def test_a_moved_camera_is_reported_until_it_is_put_back_and_leaves_no_phantom(starter):
    def pan(image, time_s):
        return np.roll(image, 30, axis=1) if 3 < time_s < 16 else image

    sent = messages(starter, filmed([], 26, pan, FURNISHED))
    assert history("camera", sent) == ["ok", "moved", "ok"]
    assert [state["occupied"] for state in on("state", sent) if state["camera"] == "moved"][-1] is False
    assert True not in history("occupied", sent)


def test_a_camera_that_is_moved_during_a_pause_is_reported_afterwards(starter):
    pipeline = Pipeline(
        starter, ["presence"], SimpleNamespace(has_video=True, has_sound=False), "s", Config()
    )
    sent = []
    for frame in filmed([], 14, lambda image, time_s: np.roll(image, 30 * (time_s > 3), axis=1), FURNISHED):
        if frame.time_s in (2, 5):
            sent += pipeline.set_paused(frame.time_s == 2).messages
        sent += pipeline.push(frame).messages
    assert history("camera", sent) == ["ok", "paused", "ok", "moved"]


def test_a_new_bundle_forgets_nobody_who_is_sitting_still(starter):
    pipeline = Pipeline(
        starter, ["presence"], SimpleNamespace(has_video=True, has_sound=False), "s", Config()
    )
    frames = list(filmed([visit(3, 20)], 8))
    sent = [message for frame in frames for message in pipeline.push(frame).messages]
    sent += pipeline.set_bundle(starter, ["presence"]).messages
    sent += [
        message
        for tick in range(50)
        for message in pipeline.push(Frame(8 + tick / 10, frames[-1].image)).messages
    ]
    assert history("people", sent) == [None, 0, 1]


def test_neither_people_nor_light_look_like_a_moved_camera(starter):
    crowd = [visit(2, 20, (-0.12, x, -0.12)) for x in (0.2, 0.5, 0.8)]
    frames = filmed(crowd, 18, lambda image, time_s: image // 3 if time_s > 9 else image, FURNISHED)
    assert history("camera", messages(starter, frames)) == ["ok"]
