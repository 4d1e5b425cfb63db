"""Local cameras: picamera2 against a fake, real GStreamer with its test source, and OpenCV on a file."""

import os
import shutil
import signal
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame
from roomseer_edge.core.errors import InputError
from roomseer_edge.sources.drivers import webcam
from roomseer_edge.sources.drivers.timing import Pacer
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.opening import is_live, open_source
from roomseer_edge.sources.wire import SensorError
from roomseer_trainer.compose.video_file import write_video
from support.fake_libraries.picamera2 import QUARTERS_RGB
from support.media import drawn_room
from support.needs import need
from support.sensors import FAKE_LIBRARIES, descendants, is_running, next_of
from support.waiting import wait_until


def jetson(source):
    need(shutil.which("gst-launch-1.0"), "needs gstreamer1.0-tools and gstreamer1.0-plugins-base")
    capture = open_source("jetson", False).captures["camera"]
    return LiveSource({"camera": replace(capture, arguments={**capture.arguments, "source": source})})


def test_a_pi_camera_gives_both_streams_in_their_true_colours(monkeypatch):
    monkeypatch.syspath_prepend(FAKE_LIBRARIES)
    with closing(iter(open_source("picamera", False))) as chunks:
        *_, frame = [next_of(Frame, chunks) for _ in range(4)]  # more than it has buffers
    assert (frame.image.shape, frame.overview.shape) == ((960, 1280, 3), (240, 320, 3))
    for picture in (frame.image, frame.overview):
        corners = picture[np.ix_([0, -1], [0, -1])]
        np.testing.assert_allclose(corners[..., ::-1], QUARTERS_RGB, atol=3)


@pytest.mark.parametrize(
    ("state", "cause"),
    [("missing", "libcamera finds 0 camera(s)"), ("busy", "it is busy"), ("loose", "it gives no picture")],
)
def test_a_pi_camera_names_its_fault(monkeypatch, state, cause):
    monkeypatch.syspath_prepend(FAKE_LIBRARIES)
    monkeypatch.setenv("FAKE_CAMERA", state)
    assert open_source("picamera", False).probe()["camera"].cause == cause


def test_gstreamer_gives_frames_and_does_not_outlive_its_capture():
    source = jetson("videotestsrc is-live=true pattern=red ! video/x-raw,colorimetry=bt601 ! identity")
    others = set(descendants())
    with closing(iter(source)) as chunks:
        frame = next_of(Frame, chunks)
        capture_pid, gstreamer_pid = [pid for pid in descendants() if pid not in others]
        os.kill(gstreamer_pid, signal.SIGSTOP)
        os.kill(capture_pid, signal.SIGKILL)
        wait_until(lambda: not is_running(gstreamer_pid))
    assert frame.image.shape == (720, 1280, 3)
    assert np.allclose(frame.image, (0, 0, 255), atol=3)


def test_gstreamer_s_complaint_is_passed_on():
    assert 'no element "nosuchsrc"' in jetson("nosuchsrc").probe()["camera"].cause


def test_opencv_gives_pictures_until_the_device_ends(tmp_path):
    write_video(tmp_path / "a.mp4", [drawn_room()] * 3)
    pictures = webcam.capture(str(tmp_path / "a.mp4"))
    assert next(pictures).data.shape == (180, 320, 3)
    with pytest.raises(SensorError, match="no picture"):
        list(pictures)


def test_a_missing_webcam_is_accepted_and_its_probe_says_why():
    found = open_source("/dev/video99", False).probe()["camera"]
    assert "No such file" in found.cause
    assert "`video`" in found.remedy


@pytest.mark.parametrize("fps", [10, 15, 25, 30, 60])
def test_ten_frames_a_second_cross_from_a_jittery_camera(fps):
    times_s = np.arange(20 * fps) / fps + np.random.default_rng(0).uniform(0, 0.01, 20 * fps)
    assert sum(map(Pacer().admits, times_s)) == pytest.approx(200, abs=2)


def test_live_names_are_told_from_files():
    assert all(map(is_live, ["0", "/dev/v4l/by-id/usb-cam", "picamera:1", "jetson", "RTSPS://cam/a", "none"]))
    assert not any(map(is_live, ["0.mp4", "picamera.mp4", "./none"]))


@pytest.mark.parametrize(
    ("name", "microphone"),
    [
        ("rtsp://me:hunter2/x@127.0.0.1/a", True),
        ("rtsp://me:12#hunter2@127.0.0.1/a", True),
        ("rtsp:/me:hunter2@127.0.0.1/a", True),
        ("rtsp://me:hunter2", True),
        ("http://me:hunter2@127.0.0.1/a", True),
        ("picamera:left", True),
        ("none", False),
        ("none", "hw:1,0"),
        ("none", "2"),
        ("none", ""),
    ],
)
def test_a_bad_name_is_refused_without_its_password(name, microphone):
    with pytest.raises(InputError) as refusal:
        open_source(name, microphone)
    assert "hunter2" not in str(refusal.value)
