"""What a Pi's and a Jetson's own sensors need, against stand-ins for their libraries and for /sys."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.opening import open_source
from roomseer_trainer.compose.video_file import write_video
from support.media import drawn_room
from support.needs import need
from support.sensors import FAKE_LIBRARIES

FOCUS = {"AfMode": 0, "LensPosition": 0.35}
JETSON_CROSSBAR = {"NVIDIA Jetson Orin Nano APE": 0.0}


@pytest.fixture(autouse=True)
def fake_libraries(monkeypatch):
    monkeypatch.syspath_prepend(FAKE_LIBRARIES)


def probed(name, **arguments):
    capture = open_source(name, False).captures["camera"]
    return LiveSource({"camera": replace(capture, arguments=capture.arguments | arguments)}).probe()["camera"]


@pytest.mark.parametrize(
    ("camera", "time_zone", "controls"),
    [
        ("imx708", "Europe/Berlin", FOCUS | {"AeFlickerMode": 1, "AeFlickerPeriod": 10_000}),
        ("imx219", "America/Chicago", {"AeFlickerMode": 1, "AeFlickerPeriod": 8333}),
        ("imx708", "Asia/Tokyo", FOCUS),
    ],
)
def test_a_pi_camera_is_focused_on_the_room_and_told_how_the_lights_flicker(
    tmp_path, monkeypatch, camera, time_zone, controls
):
    for name, value in {"FAKE_CAMERA": camera, "TZ": time_zone, "FAKE_CONTROLS": tmp_path / "given"}.items():
        monkeypatch.setenv(name, str(value))
    assert not probed("picamera").cause
    assert json.loads((tmp_path / "given").read_text()) == {"FrameDurationLimits": [50_000] * 2, **controls}


def test_a_usb_camera_that_picamera2_lists_is_read_as_a_webcam(tmp_path, monkeypatch):
    monkeypatch.setenv("FAKE_CAMERA", "usb")
    for node, port, index in [("video0", "1.1", 0), ("video2", "1.2", 0), ("video3", "1.2", 1)]:
        folder = tmp_path / "sys/class/video4linux" / node
        interface = tmp_path / f"sys/devices/usb1/1-{port}/1-{port}:1.0"
        folder.mkdir(parents=True)
        interface.mkdir(parents=True, exist_ok=True)
        (folder / "device").symlink_to(interface)
        (folder / "index").write_text(f"{index}\n")
        (interface.parent / "idVendor").write_text("046d\n")
        (interface.parent / "idProduct").write_text("0825\n")
    (tmp_path / "dev").mkdir()
    write_video(tmp_path / "film.mp4", [drawn_room()] * 3)
    (tmp_path / "film.mp4").rename(tmp_path / "dev/video2")
    found = probed("picamera", root=str(tmp_path))
    assert (found.name, found.size) == ("UVC Camera (046d:0825)", (320, 180))


def test_a_jetson_sensor_that_is_too_slow_for_30_frames_a_second_is_read(tmp_path, monkeypatch):
    need(real := shutil.which("gst-launch-1.0"), "needs gstreamer1.0-tools and gstreamer1.0-plugins-base")
    refusal = 'case "$*" in *=30/1*) echo "Frame Rate specified is greater than supported"; exit ;; esac'
    (tmp_path / "gst-launch-1.0").write_text(f'#!/bin/sh\n{refusal}\nexec {real} "$@"\n')
    (tmp_path / "gst-launch-1.0").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    source = "videotestsrc is-live=true ! video/x-raw,framerate={fps}/1 ! identity"
    assert probed("jetson", source=source).size == (1280, 720)


@pytest.mark.parametrize(
    ("cards", "chosen"),
    [
        (JETSON_CROSSBAR | {"USB": 0.5}, "USB"),
        (JETSON_CROSSBAR, "NVIDIA"),
        ({"Desk": 0.1, "USB": 0.5}, "Desk"),
    ],
)
def test_a_jetsons_unconnected_default_input_gives_way_to_a_microphone(tmp_path, monkeypatch, cards, chosen):
    (tmp_path / "cards").write_text(json.dumps(cards))
    monkeypatch.setenv("FAKE_CARDS", str(tmp_path / "cards"))
    assert open_source("none").probe()["microphone"].name.startswith(chosen)
