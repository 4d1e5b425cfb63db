"""Live sources, with fakes in place of the hardware."""

import time
from itertools import count, islice

import numpy as np
import pytest

from roomseer_edge.sources import live
from roomseer_edge.sources.chunks import Frame, Outage, Sound
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.webcam import capture_webcam
from roomseer_trainer.compose.video_file import write_video
from support.media import drawn_room


def camera():
    for number in count():
        time.sleep(0.02)
        yield np.array(number)


def microphone():
    for number in count():
        time.sleep(0.05)
        yield np.full((1, 800), number, np.float32)


def test_a_slow_reader_loses_frames_and_no_sound():
    frames, blocks = [], []
    for chunk in LiveSource({"camera": camera, "microphone": microphone}):
        if isinstance(chunk, Sound):
            blocks.append(chunk.samples[0])
        else:
            frames.append(chunk)
            time.sleep(0.4)
        if len(frames) == 4:
            break
    assert len(blocks) > 10
    assert blocks == list(range(len(blocks)))
    assert frames[-1].time_s - frames[0].time_s > 1


def test_a_lost_camera_is_reported_and_reopened(monkeypatch):
    monkeypatch.setattr(live, "OUTAGE_AFTER_S", 0.3)
    attempts = count()

    def unplugged_once():
        if next(attempts) == 0:
            raise OSError("unplugged")
        yield from camera()

    chunks = iter(LiveSource({"camera": unplugged_once}))
    assert isinstance(next(chunks), Outage)
    assert any(isinstance(chunk, Frame) for chunk in islice(chunks, 30))


def test_opencv_capture_yields_pictures_until_the_device_ends(tmp_path):
    write_video(tmp_path / "a.mp4", [drawn_room()] * 3)
    pictures = capture_webcam(str(tmp_path / "a.mp4"))
    assert [picture.shape for picture in islice(pictures, 3)] == [(180, 320, 3)] * 3
    with pytest.raises(OSError, match="no picture"):
        next(pictures)
