"""Microphones: real PortAudio on an ALSA device that reads a file, and a fake for what needs USB."""

import json
from contextlib import closing
from ctypes.util import find_library

import numpy as np
import pytest

from roomseer_edge.core.chunks import Sound
from roomseer_edge.sources.opening import open_source
from support.needs import need
from support.sensors import FAKE_LIBRARIES, hasty_source, next_of, of_kind, read_until


@pytest.fixture
def plug(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FAKE_LIBRARIES)
    monkeypatch.setenv("FAKE_CARDS", str(tmp_path / "cards"))

    def plug(**levels):
        (tmp_path / "next").write_text(json.dumps(levels))
        (tmp_path / "next").replace(tmp_path / "cards")

    return plug


@pytest.mark.parametrize("microphone", ["desk: audio (hw:5,0)", True])
def test_a_usb_microphone_changes_number(plug, microphone):
    plug(Desk=0.25, Webcam=0.5)
    with closing(iter(hasty_source("none", microphone))) as chunks:
        read = read_until(chunks, lambda chunk: isinstance(chunk, Sound))
        plug(Webcam=0.5)
        read += read_until(chunks, lambda chunk: "found: 'Webcam: Audio'" in getattr(chunk, "cause", ""))
        plug(Webcam=0.5, Desk=0.25)
        read += read_until(chunks, lambda chunk: isinstance(chunk, Sound))
    assert {round(float(np.median(sound.samples)), 2) for sound in of_kind(Sound, read)} == {0.25}


def test_a_name_that_fits_two_microphones_picks_neither(plug):
    plug(USB_A=0.25, USB_B=0.5)
    assert "'USB_A: Audio', 'USB_B: Audio'" in open_source("none", "usb").probe()["microphone"].cause


def test_only_a_default_microphone_beside_a_camera_may_be_absent():
    cases = [("0", True), ("rtsp://127.0.0.1/a", True), ("rtsp://127.0.0.1/a", "Desk"), ("none", True)]
    optional = [open_source(*case).captures["microphone"].is_optional for case in cases]
    assert optional == [True, True, False, False]


def test_portaudio_gives_both_channels_at_their_pitch(tmp_path, monkeypatch):
    need(find_library("portaudio"), "needs libportaudio2")
    tone = np.sin(2 * np.pi * 1000 * np.arange(10 * 44_100) / 44_100)
    np.outer(tone, [0.4, 0.2]).astype(np.float32).tofile(tmp_path / "tone.raw")
    (tmp_path / ".asoundrc").write_text(
        f'pcm.desk {{ type file; file /dev/null; infile "{tmp_path}/tone.raw"; slave.pcm {{ type null }} }}'
    )
    monkeypatch.setenv("HOME", str(tmp_path))
    source = open_source("none", "desk")
    assert source.probe()["microphone"].detail == "44100 Hz, stereo"
    with closing(iter(source)) as chunks:
        sound = next_of(Sound, chunks)
    assert sound.pair.max(axis=1) == pytest.approx([0.4, 0.2], abs=0.02)
    assert np.abs(np.fft.rfft(sound.samples, 16_000)).argmax() == pytest.approx(1000, abs=2)
