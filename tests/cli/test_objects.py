"""`objects`, from training to events, on drawn things in a drawn room."""

import json
from dataclasses import replace
from importlib.resources import files

import cv2
import jsonschema
import numpy as np
import pytest

from roomseer_edge.bundle.reader import STARTER_PATH, Bundle
from roomseer_edge.core.chunks import Frame, Outage
from roomseer_edge.core.errors import CommandError, InputError
from roomseer_edge.core.messages import Command
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.tasks.objects.enrolment import without_faces
from roomseer_edge.tasks.objects.measurements import BINS, SALIENCE
from roomseer_edge.tasks.objects.pictures import Picture
from roomseer_edge.tasks.objects.recogniser import GRAPH
from roomseer_edge.tasks.objects.search import Search
from roomseer_edge.tasks.objects.smoothing import Belief
from roomseer_edge.tasks.objects.views import trained_objects
from roomseer_edge.vision.detections import Detections
from roomseer_export.tasks.objects import EXCESS_COST, STRAY_SHARE
from roomseer_trainer.compose.video_file import write_video
from support.drawn_faces import draw_face
from support.in_process import json_lines, refusal, roomseer
from support.media import drawn_room
from support.pipelines import Rig, messages, on
from support.purity import impurities

# The two reds have the same colours in the same amounts, so only the derivatives tell them apart.
THINGS = {
    "broad": ((30, 30, 220), (30, 30, 120), 44),
    "fine": ((30, 30, 220), (30, 30, 120), 4),
    "green": ((40, 200, 40), (20, 220, 230), 11),
    "blue": ((220, 80, 20), (200, 40, 160), 11),
}
TRAINED = ["broad", "fine", "green"]


def thing(name, turn_deg=0):
    """A striped ball before black."""
    first, second, stripe_px = THINGS[name]
    y, x = np.mgrid[-48:48, -48:48]
    across = x * np.cos(np.radians(turn_deg)) + y * np.sin(np.radians(turn_deg))
    stripes = np.where((across // stripe_px % 2)[..., None], first, second)
    shading = (np.hypot(x, y) < 44) * (1 - (x**2 + y**2) / 6000)
    return cv2.GaussianBlur((stripes * shading[..., None]).astype(np.uint8), (0, 0), 1)


def write_things(folder, names, turns_deg):
    for name in names:
        (folder / name).mkdir(parents=True)
        for turn_deg in turns_deg:
            cv2.imwrite(str(folder / name / f"{turn_deg}.png"), thing(name, turn_deg))
    return folder


def scene(*shots):
    """Frames of a room, from pairs of what is in it and for how many frames."""
    images = []
    for name, count in shots:
        room = drawn_room()
        if name:
            np.copyto(
                room[40:136, 180:276], thing(name, 10), where=thing(name, 10).max(2, keepdims=True) > 40
            )
        images += [room] * count
    return [Frame(index / 10, image) for index, image in enumerate(images)]


@pytest.fixture(scope="module")
def bundle_path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    data, base = write_things(folder / "data", TRAINED, (0, 30, 60)), ("--base", STARTER_PATH)
    roomseer("train", "objects", data, "--out", folder, "--jobs", 1, *base)
    roomseer("export", folder, "--version", "1", "--out", folder / "b.zip", *base)
    return folder / "b.zip"


@pytest.fixture(scope="module")
def bundle(bundle_path):
    return Bundle.read(bundle_path)


@pytest.fixture
def device(bundle_path, tmp_path):
    return "--bundle", bundle_path, "--state-dir", tmp_path


@pytest.fixture
def events(bundle, tmp_path):
    """Each call is a fresh start of the device."""
    return lambda chunks, **settings: on(
        "events/object", messages(bundle, chunks, ["objects"], state_dir=tmp_path, **settings)
    )


def test_other_angles_are_recognised_and_a_stranger_is_rejected(bundle_path, tmp_path):
    data = write_things(tmp_path, THINGS, (15, 135))
    (figures,) = json_lines("evaluate", bundle_path, "objects", data, "--json", "--jobs", 1)
    assert (figures["accuracy"], figures["unknown_examples"], figures["unknown_accepted"]) == (1, 2, 0)


def test_the_graph_is_histogram_intersection_and_the_likelihood_of_each_measurement(bundle):
    views, rng = trained_objects(bundle)["green"].graph_inputs(), np.random.default_rng(0)
    dense = np.array([np.bincount(*pair, BINS) for pair in zip(views["bins"], views["counts"], strict=True)])
    measured = rng.choice(views["bins"].ravel(), 500)
    seen = np.bincount(measured, minlength=BINS).astype(np.float32)
    matches, log_likelihoods = bundle.graph(GRAPH)(window=seen, sample=seen, **views)
    mixture = (1 - STRAY_SHARE) * dense / dense.sum(axis=1, keepdims=True) + STRAY_SHARE / BINS
    weights = SALIENCE * (dense > 0) / np.sqrt(dense + 1)
    whole, shared, excess = (
        (weights * part).sum(axis=1) for part in (dense, np.minimum(dense, seen), (seen - dense).clip(0))
    )
    assert matches == pytest.approx(shared / (whole + EXCESS_COST * excess), rel=1e-4)
    assert log_likelihoods == pytest.approx(
        np.log(mixture[:, measured] * BINS / STRAY_SHARE).sum(1), rel=1e-4
    )


def test_one_look_after_a_long_wait_moves_the_belief_by_a_third():
    belief = Belief()
    belief.update(3600, 1.0)
    assert belief.probability == pytest.approx(1 / 3)


def test_a_stay_is_one_event_that_carries_the_note_and_survives_being_passed(events, device):
    note = '=1+1 <b>"Grüße" {object}'
    roomseer("objects", "associate", "Green", "--note", note, *device)
    roomseer("objects", "associate", "green", "--clip", "how to.mp4", *device)
    start, end = events(scene((None, 5), ("green", 10), (None, 10), ("green", 5), (None, 35), ("green", 1)))
    assert (start["object"], start["note"], start["clip"]) == ("green", note, "how to.mp4")
    assert (start["phase"], end["phase"], start["id"]) == ("start", "end", end["id"])
    assert (start["t"], end["duration_s"]) == pytest.approx((0.5, 2.4), abs=0.21)
    for name in ("event", "object"):
        schema = json.loads((files("roomseer_edge") / f"schemas/{name}.json").read_text())
        jsonschema.validate(start | {"time": "2027-01-01T00:00:00Z"}, schema)


def test_the_search_takes_in_both_ends_of_a_long_object(bundle):
    room = drawn_room()
    room[100:120, 100:200] = np.hstack([thing("green")[38:58, 23:73]] * 2)
    centre_xy, side_px = Search(room).squares(trained_objects(bundle)["green"].colours())[0]
    assert (*centre_xy, side_px) == pytest.approx((150, 110, 100), abs=6)


def test_an_empty_room_a_stranger_and_a_glimpse_raise_nothing(events):
    assert not events(scene((None, 10), ("blue", 10), ("green", 2), (None, 5)))


@pytest.mark.parametrize("masks", ["privacy_masks", "ignore_masks"])
def test_nothing_is_seen_under_a_mask(events, masks):
    assert not events(scene(("green", 10)), **{masks: {"desk": [0.5, 0, 1, 1]}})


def test_the_pipeline_leaves_the_disk_to_the_feed_and_makes_the_same_ids_again(bundle, events, tmp_path):
    first, rig = events(scene(("green", 10))), Rig(bundle, ["objects"], state_dir=tmp_path)
    assert impurities(rig, scene(("green", 10))) == set()
    assert on("events/object", rig.sent) == first[:1] != []


def test_the_event_ends_when_the_camera_fails(bundle, tmp_path):
    rig = Rig(bundle, ["objects"], state_dir=tmp_path)
    rig.push(*scene(("green", 10)), Outage(5, "camera"))
    assert [event["phase"] for event in on("events/object", rig.sent)] == ["start", "end"]


def test_a_running_device_takes_up_what_is_recorded_from_its_camera(bundle, device, tmp_path):
    rig = Rig(bundle, ["objects"], state_dir=tmp_path)
    rig.push(*scene(("blue", 10)))
    assert not on("events/object", rig.sent)
    write_video(tmp_path / "camera.mp4", [np.hstack([drawn_room()[:96, :96], thing("blue", 10)])] * 5)
    write_video(tmp_path / "later.mp4", [frame.image for frame in scene(("blue", 10))])
    config = tmp_path / "device.toml"
    config.write_text('source = "camera.mp4"\ntasks = ["objects"]\n[zones]\ntray = [0.5, 0, 1, 1]')
    roomseer("objects", "record", "blue", "--zone", "tray", "--views", 2, "--config", config, *device)
    later = [replace(frame, time_s=frame.time_s + 1) for frame in Recording(tmp_path / "later.mp4")]
    rig.push(*later)
    assert [event["object"] for event in on("events/object", rig.sent)] == ["blue"]
    assert set(np.load(tmp_path / "blue.object.npz")) == {"version", "features", "bins", "counts"}


def test_discard_removes_a_recorded_object_and_hides_a_trained_one(events, device, tmp_path):
    roomseer("objects", "record", "blue", write_things(tmp_path, ["blue"], [0]) / "blue/0.png", *device)
    for name in ("blue", "green"):
        roomseer("objects", "associate", name, "--note", "secret", *device)
        assert events(scene((name, 10)))
        roomseer("objects", "discard", name, *device)
        assert not events(scene((name, 10)))
    assert [row["object"] for row in json_lines("objects", "list", "--json", *device)[0]] == ["broad", "fine"]
    assert [b"secret" in path.read_bytes() for path in tmp_path.glob("*.object.*")] == [False]


def test_notes_can_be_sent_over_mqtt(bundle, events, tmp_path):
    feeds = Rig(bundle, ["objects"], state_dir=tmp_path).feeds
    assert feeds.obey(Command("associate", b'{"object": "green", "note": "Hi"}')) == {"object": "green"}
    for payload in (b"", b'{"object": "../green", "note": "x"}', b'{"object": "green", "note": []}'):
        with pytest.raises(CommandError):
            feeds.obey(Command("associate", payload))
    assert events(scene(("green", 10)))[0]["note"] == "Hi"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["green", "--note", "x" * 201], "over 200 characters"),
        (["green", "--note", "\x1b[2J"], "control character"),
        (["green", "--clip", "../clip.mp4"], "not a plain file name"),
        (["gren", "--note", "x"], "Write green"),
        (["green"], "nothing to associate"),
    ],
)
def test_a_bad_association_is_refused(device, arguments, cause):
    assert cause in refusal("objects", "associate", *arguments, *device)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (draw_face("neutral"), "enrols no faces"),
        (np.rot90(draw_face("neutral")), "enrols no faces"),
        (np.zeros((96, 96, 3), np.uint8), "nothing large enough"),
        (np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8), "no plain backdrop"),
    ],
)
def test_a_bad_picture_is_refused_and_nothing_is_stored(device, tmp_path, picture, cause):
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    assert cause in refusal("objects", "record", "it", tmp_path / "a.png", *device)
    assert not list(tmp_path.glob("*.object.*"))


def test_a_doubtful_view_is_left_out_and_one_certain_face_refuses_all():
    class Detector:
        def detect(self, image):
            return Detections.upright(np.zeros((1, 4)), np.array([image.max() / 100]))

    def kept(*percents):
        pictures = [Picture(np.full((2, 2, 3), percent, np.uint8), str(percent)) for percent in percents]
        return [picture.origin for picture in without_faces(pictures, Detector())]

    assert kept(1, 70, 2) == ["1", "2"]
    for percents in ((1, 100, 2), (60, 70, 2)):
        with pytest.raises(InputError, match="enrols no faces"):
            kept(*percents)


def test_a_bundle_without_the_task_says_how_to_make_one(tmp_path):
    said = refusal("objects", "record", "it", "a.png", "--bundle", STARTER_PATH, "--state-dir", tmp_path)
    assert "roomseer train objects" in said and "roomseer export" in said


def test_too_few_views_are_refused(tmp_path):
    data = write_things(tmp_path / "data", ["green"], [0])
    assert "too few" in refusal("train", "objects", data, "--out", tmp_path, "--base", STARTER_PATH)


def test_damaged_and_newer_files_are_named_and_the_other_objects_still_work(events, tmp_path, caplog):
    (tmp_path / "torn.object.npz").write_bytes(b"PK\x03\x04")
    np.savez(tmp_path / "newer.object.npz", version=2)
    (tmp_path / "green.object.json").write_text("{")
    assert events(scene(("green", 10)))[0]["object"] == "green"
    for complaint in ("torn.object.npz: is damaged", "another release", "green.object.json: is damaged"):
        assert complaint in caplog.text
