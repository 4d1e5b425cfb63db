"""A camera on its side or upside down, and a microphone that is off or dead, through the commands."""

import numpy as np
import pytest

from roomseer import analyse
from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from roomseer_edge.device import orientation
from roomseer_edge.device.preview import Preview, previews
from roomseer_edge.device.sensor_checks import SensorChecks
from roomseer_edge.sources import live
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.sources.replay import Replay
from roomseer_edge.sources.rotation import turned
from roomseer_trainer.compose.video_file import write_video
from support.device import running
from support.drawn_faces import draw_face
from support.media import RATE, drawn_room, room_noise, write_wav

SCENE = np.hstack([draw_face("neutral", 1)[:180], drawn_room()[:, :128]])
REMEDY = "Unless they are lying down, set `rotation = 90`"


@pytest.fixture(scope="module")
def sideways(tmp_path_factory):
    """It needs `rotation = 90`, and its microphone is stuck."""
    path = tmp_path_factory.mktemp("clip") / "sideways.mp4"
    images = (turned(np.roll(SCENE, shift, axis=1), -90) for shift in range(12))
    write_video(path, images, np.zeros(2 * RATE))
    return path


def states(source, **config):
    return [each.payload for each in analyse(source, STARTER_PATH, config) if each.topic == "state"]


def checked(bundle, **settings):
    checks = SensorChecks(Config(**settings))
    return {found.check: found for found in [*checks.sensors(), *checks.orientation(bundle)]}


def test_the_picture_is_turned_before_masks_and_models(sideways):
    def faces(**config):
        return max(state["faces"] or 0 for state in states(sideways, tasks=["faces"], **config))

    assert faces() == 0
    assert faces(rotation=90, privacy_masks={"right": [0.7, 0, 1, 1]}) == 1
    assert faces(rotation=90, privacy_masks={"left": [0, 0, 0.7, 1]}) == 0


def test_preview_is_turned_and_follows_an_edit(sideways):
    shown = next(previews(Config(source=str(sideways), rotation=90), from_service=False))
    assert np.abs(shown.picture.astype(int) - SCENE).mean() < 5
    edited = Preview(shown.picture, places_xy=[(0.25, 0)], rotation_deg=90).under(180)
    assert np.array_equal(edited.picture, np.rot90(shown.picture, -1))
    assert edited.places_xy == [(1, 0.25)]


@pytest.mark.parametrize(("rotation", "remedy"), [(0, REMEDY), (180, REMEDY), (90, "")])
def test_doctor_suggests_the_rotation_under_which_people_are_upright(sideways, starter, rotation, remedy):
    found = checked(starter, source=str(sideways), rotation=rotation)
    assert found["picture"].remedy == remedy
    assert found["microphone"].detail.endswith("its samples never vary")


def test_doctor_sees_nobody_under_a_privacy_mask(sideways, starter):
    found = checked(starter, source=str(sideways), privacy_masks={"all": [0, 0, 1, 1]})
    assert "nobody" in found["picture"].detail


def test_doctor_opens_no_paused_camera(starter, tmp_path, monkeypatch):
    (tmp_path / "paused").touch()
    for opener in ("probe", "__iter__"):
        monkeypatch.delattr(live.LiveSource, opener)
    assert checked(starter, source="/dev/video99", state_dir=tmp_path).keys() == {"camera", "microphone"}


def test_doctor_asks_a_running_device_which_way_is_up(sideways, starter, mosquitto, tmp_path, monkeypatch):
    mosquitto.start()
    monkeypatch.setattr(orientation, "ROUNDS", orientation.MIN_VOTES)
    source = Replay(Recording(sideways, rotation_deg=180, with_sound=False), realtime=True, loop=True)
    settings = {"broker": mosquitto.url, "microphone": False, "state_dir": tmp_path}
    with running(starter, source, **settings) as device:
        device.wait_for("health", lambda health: health["sensors"]["camera"] == "ok")
        found = checked(starter, **settings)
    assert found["picture"].remedy == REMEDY
    assert found["microphone"].detail == "turned off"
    assert not any(health["preview"] for health in device.on("health"))


def test_a_microphone_that_is_off_hears_no_file(sideways, tmp_path):
    assert states(sideways)[-1]["sound"]
    assert {(state["sound"], state["microphone"]) for state in states(sideways, microphone=False)} == {
        (None, "absent")
    }
    with pytest.raises(InputError, match="the microphone is off"):
        states(write_wav(tmp_path / "a.wav", room_noise(1)), microphone=False)
