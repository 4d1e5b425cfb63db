"""Network cameras, against a real MediaMTX."""

import logging
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame, Outage, Sound, Waiting
from roomseer_edge.pipeline.sensor_status import SensorStatuses
from roomseer_edge.sources.drivers import rtsp
from roomseer_edge.sources.drivers.timing import RemoteClock
from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.opening import open_source
from roomseer_edge.sources.wire import SensorError
from support.certificates import Authority
from support.needs import need
from support.network_camera import MEDIAMTX, RED_BGR, NetworkCamera
from support.sensors import HASTY, descendants, hasty_source, next_of, of_kind, read_until


@pytest.fixture
def camera(tmp_path):
    need(MEDIAMTX, "needs mediamtx")
    camera = NetworkCamera(tmp_path)
    yield camera
    camera.stop()


def is_red(chunk):
    return isinstance(chunk, Frame) and np.allclose(chunk.image, RED_BGR, atol=8)


def test_a_network_camera_drops_and_returns(camera, caplog):
    caplog.set_level(logging.DEBUG)
    camera.start()
    with closing(iter(hasty_source(camera.url, True))) as chunks:
        assert read_until(chunks, is_red)[-1].image.shape == (180, 330, 3)
        before = next_of(Sound, chunks)
        command_lines = [Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants()]
        camera.stop()
        outages = [next_of(Outage, chunks, sensor=sensor) for sensor in ("camera", "microphone")]
        outages += read_until(chunks, lambda chunk: "refused" in getattr(chunk, "cause", ""))
        camera.start()
        read_until(chunks, is_red)
        assert next_of(Sound, chunks).time_s > outages[0].time_s > before.time_s
    assert f"rtsp://127.0.0.1:{camera.port}) is lost" in caplog.text
    assert "hunter2" not in f"{caplog.text} {outages} {command_lines}"


def test_sound_dies_while_the_picture_goes_on(camera):
    camera.start()
    with closing(iter(hasty_source(camera.url, True))) as chunks:
        next_of(Frame, chunks)
        next_of(Sound, chunks)
        camera.is_sound_dead = True
        outage = next_of(Outage, chunks, sensor="microphone")
        assert outage.cause == "it gives no sound"
        read_until(chunks, lambda chunk: isinstance(chunk, Frame) and chunk.time_s > outage.time_s)
        camera.is_sound_dead = False
        next_of(Sound, chunks)


def test_a_flash_and_its_beep_share_one_clock(camera):
    camera.start()
    with closing(iter(open_source(camera.url, True))) as chunks:
        next_of(Frame, chunks)
        start_s = next_of(Sound, chunks).time_s
        read = read_until(chunks, lambda chunk: chunk.time_s > start_s + 1.6)
    flashes_s = [frame.time_s for frame in of_kind(Frame, read) if frame.image.min() > 200]
    beeps_s = np.concatenate(
        [sound.time_s + np.flatnonzero(sound.samples > 0.3) / 16_000 for sound in of_kind(Sound, read)]
    )
    assert min(np.abs(beeps_s - flash_s).min() for flash_s in flashes_s) < 0.1


def test_a_stream_without_sound_has_an_absent_microphone(camera):
    camera.start(has_sound=False)
    source = open_source(camera.url, True)
    found = source.probe()
    assert found["camera"].size == (330, 180)
    assert (found["microphone"].cause, found["microphone"].is_optional) == ("it has no audio to give", True)


def test_a_camera_that_refuses_tcp_is_read_over_udp(camera):
    camera.start(transports=["udp"])
    with closing(iter(open_source(camera.url, True))) as chunks:
        read_until(chunks, is_red)
        next_of(Sound, chunks)


def test_a_stream_without_a_key_frame_is_waited_for_and_named(camera):
    camera.start(has_sound=False)
    camera.holds_key_frames = True
    source = LiveSource(open_source(camera.url, False).captures, replace(HASTY, stall_s=0.6))
    found = source.probe(is_patient=False)["camera"]
    assert (found.is_pending, found.cause) == (True, "it waits for a key frame")
    statuses = SensorStatuses(source)
    with closing(iter(source)) as chunks:
        statuses.note(next_of(Waiting, chunks))
        (problem,) = statuses.problems
        assert statuses.statuses["camera"] == "opening"
        assert "waits for a key frame; shorten the camera's I-frame interval" in problem
        camera.holds_key_frames = False
        statuses.note(next_of(Frame, chunks))
    assert (statuses.statuses["camera"], statuses.problems) == ("ok", [])


def test_a_wrong_password_is_named_and_not_shown(camera, capfd):
    camera.start()
    source = open_source(camera.url.replace("hunter2", "hunter3"), False)
    found = source.probe()["camera"]
    assert found.cause == "it refuses the user or password"
    assert "hunter" not in f"{found} {source.captures} {capfd.readouterr()}"


@pytest.mark.skipif(
    av.library_versions["libavformat"] < rtsp.FIRST_VERIFYING_LIBAVFORMAT, reason="this PyAV refuses rtsps://"
)
def test_rtsps_opens_only_with_a_trusted_certificate_for_its_host(camera, tmp_path, monkeypatch):
    authority, stranger = Authority(tmp_path), Authority(tmp_path, "stranger")
    camera.start(has_sound=False, certificate_and_key=authority.issue("camera"))

    def first_picture(url, trusted):
        monkeypatch.setenv("SSL_CERT_FILE", str(trusted.certificate))
        with closing(rtsp.capture(url, "video")) as pictures:
            return next(pictures)

    assert first_picture(camera.tls_url, authority).width == 330
    for url, trusted in [
        (camera.tls_url, stranger),
        (camera.tls_url.replace("127.0.0.1", "localhost"), authority),
    ]:
        with pytest.raises(SensorError, match="no trusted certificate"):
            first_picture(url, trusted)


def test_rtsps_is_refused_where_ffmpeg_would_silently_verify_nothing(camera, monkeypatch):
    monkeypatch.setattr(av, "library_versions", {"libavformat": (61, 7, 100)})
    with pytest.raises(SensorError, match="cannot verify"):
        next(rtsp.capture(camera.tls_url, "video"))


def test_network_delay_moves_no_timestamp_and_a_reset_clock_is_followed():
    clock, stamps_s = RemoteClock(), np.arange(0, 60, 0.04)
    delays_s = np.random.default_rng(0).exponential(0.02, len(stamps_s))
    arrivals_s = 100 + stamps_s * 1.001 + delays_s
    arrivals_s[500:550] = arrivals_s[550]  # two seconds of packets come in one burst
    for stamp_s, arrival_s in zip(stamps_s, arrivals_s, strict=True):
        clock.note(stamp_s, arrival_s)
        assert stamp_s + clock.offset_s == pytest.approx(100 + stamp_s * 1.001, abs=0.04)
    clock.note(0, 161)
    assert clock.offset_s == 161


@pytest.mark.parametrize("step_s", [0.03, 0.2, 0.9])
@pytest.mark.parametrize("form", ["at once", "with B-frames", "by standing still"])
def test_a_small_backward_step_of_the_clock_leaves_no_lag(step_s, form):
    clock, taken_s = RemoteClock(), np.arange(0, 8, 0.04)
    stamps_s = taken_s - step_s * (taken_s >= 5)
    if form == "by standing still":  # as a relay passes a step on
        stamps_s = np.maximum.accumulate(stamps_s)
    if form == "with B-frames":
        stamps_s = stamps_s.reshape(-1, 2)[:, ::-1].ravel() - 0.04
    for stamp_s, arrival_s in zip(stamps_s, 100 + taken_s, strict=True):
        clock.note(stamp_s, arrival_s, has_b_frames=form == "with B-frames")
        assert not clock.is_overwhelmed
    assert clock.offset_s == pytest.approx(100 + step_s)


@pytest.mark.parametrize(("decoding_s", "is_overwhelmed"), [(0.02, False), (0.044, True)])
def test_only_a_reader_that_stays_behind_is_overwhelmed(decoding_s, is_overwhelmed):
    clock, read_s, verdicts = RemoteClock(), 0.0, set()
    for stamp_s in np.arange(0, 20, 0.04):
        arrival_s = 8 if 4 < stamp_s < 8 else stamp_s  # the network stalls
        read_s = max(arrival_s, read_s + decoding_s)
        clock.note(stamp_s, read_s, decoding_s)
        verdicts.add(clock.is_overwhelmed)
    assert any(verdicts) == is_overwhelmed
    assert is_overwhelmed or clock.offset_s < 0.1
