"""`preview` and `doctor`, alone and beside a running device."""

import json
import re

import numpy as np
import pytest

from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.sources.recordings import Recording
from roomseer_edge.sources.replay import Replay
from roomseer_trainer.compose.video_file import write_video
from support.device import command, running
from support.in_process import refusal, roomseer
from support.media import room_noise
from support.pipelines import filmed


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "room.mp4"
    write_video(path, (frame.image for frame in filmed([], 2)), room_noise(2))
    return path


def write_config(folder, *lines):
    named = ['site = "s"', 'device = "d"', f'bundle = "{STARTER_PATH}"', 'state_dir = "state"']
    (folder / "device.toml").write_text("\n".join([*named, *lines]))
    return folder / "device.toml"


def shown_picture(text):
    """(height, width, 3) RGB, read back from the terminal's colour codes."""
    rows = [re.findall(r"38;2;(\d+);(\d+);(\d+)m\x1b\[48", line) for line in text.splitlines()]
    return np.array([row for row in rows if row], int)


def findings(*arguments, status):
    return {
        found["check"]: found for found in json.loads(roomseer("doctor", *arguments, "--json", status=status))
    }


def test_preview_draws_the_regions_on_a_grid_and_blanks_what_is_private(clip, tmp_path):
    regions = ["[zones]", "door = [0.6, 0.2, 0.9, 0.8]", "[privacy_masks]", "window = [0, 0, 0.5, 1]"]
    config = write_config(tmp_path, *regions)
    text = roomseer("preview", clip, "--config", config)
    picture = shown_picture(text)
    left, right = np.array_split(picture[1:-1, 1:], 2, axis=1)
    assert left[:, :-2].max() <= 30 < np.median(right)
    _, zone_columns = np.nonzero((picture == (60, 230, 60)).all(axis=2))
    zone_x = np.array([zone_columns.min(), zone_columns.max()]) / (picture.shape[1] - 1)
    assert zone_x == pytest.approx([0.6, 0.9], abs=0.02)
    assert text.splitlines()[0].split() == [f"{step / 10:.1f}" for step in range(11)]
    assert "door" in text
    assert list(tmp_path.iterdir()) == [config]


def test_preview_and_doctor_go_through_a_running_device_which_announces_the_preview(
    clip, starter, mosquitto, tmp_path
):
    mosquitto.start()
    config = write_config(tmp_path, 'source = "/dev/video99"', f'broker = "{mosquitto.url}"')
    source, masks = Replay(Recording(clip), realtime=True, loop=True), {"window": [0, 0, 0.5, 1]}
    with running(
        starter, source, broker=mosquitto.url, state_dir=tmp_path / "state", privacy_masks=masks
    ) as device:
        device.wait_for("health", sensors={"camera": "ok", "microphone": "ok"})
        found = findings("--config", config, status=0)
        assert found["camera"]["detail"] == "the running device reports it as ok"
        assert found["broker"]["verdict"] == "ok"
        assert float(found["frame rate"]["detail"].split()[0]) > 0
        assert not any(health["preview"] for health in device.on("health"))

        left, right = np.array_split(shown_picture(roomseer("preview", "--config", config)), 2, axis=1)
        assert np.median(left) < 10 < np.median(right)
        announced = device.wait_for("health", preview=True)
        device.wait_for("health", lambda health: health["t"] > announced["t"], preview=False)

        command(mosquitto, "pause", "ON")
        device.wait_for("state", paused=True)
        assert roomseer("preview", "--config", config).startswith("camera: paused")
    assert "paused by command" in refusal("preview", "--config", config)
    assert not any(health["problems"] for health in device.on("health"))


def test_doctor_reports_every_failure_with_a_remedy(mosquitto, tmp_path):
    (tmp_path / "state").write_text("a file is in the way")
    (tmp_path / "cut.zip").write_bytes(STARTER_PATH.read_bytes()[:5000])
    config = write_config(tmp_path, 'source = "/dev/video99"', 'microphone = "no such thing"')
    found = findings(
        "--config", config, "--bundle", tmp_path / "cut.zip", "--broker", mosquitto.url, status=1
    )
    failed = {
        check for check, finding in found.items() if finding["verdict"] == "failed" and finding["remedy"]
    }
    assert failed == {"camera", "microphone", "broker", "permissions", "bundle"}
    assert found.keys() - failed == {"clock", "swap", "frame rate"}
