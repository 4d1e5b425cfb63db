"""Supervision, with real capture processes round a fake driver."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pytest

from roomseer_edge.core.chunks import Frame, Idle, Outage, Sound, Waiting
from roomseer_edge.pipeline import sensor_status
from roomseer_edge.sources import buffer, process, supervisor
from roomseer_edge.sources.live import PATIENCE, LiveSource
from roomseer_edge.sources.unpacking import Unpacker
from roomseer_edge.sources.wire import Samples
from support.fake_sensor import FakeSensor
from support.sensors import HASTY, is_running, next_of, of_kind, read_until
from support.waiting import wait_until


@pytest.fixture(autouse=True)
def short_closing(monkeypatch):
    monkeypatch.setattr(process, "CLOSING_S", 0.3)


@pytest.fixture
def camera(tmp_path):
    return FakeSensor(tmp_path, "camera")


@pytest.fixture
def microphone(tmp_path):
    return FakeSensor(tmp_path, "microphone")


def source_of(*sensors, **patience):
    return LiveSource({each.capture.name: each.capture for each in sensors}, replace(HASTY, **patience))


def is_unbroken(sounds):
    return all(later.samples[0] == earlier.samples[0] + 1 for earlier, later in pairwise(sounds))


def test_a_slow_reader_loses_frames_and_no_sound(camera, microphone):
    with closing(iter(source_of(camera, microphone, outage_s=30))) as chunks:
        read = read_until(chunks, lambda chunk: isinstance(chunk, Sound))
        read += read_until(chunks, lambda chunk: isinstance(chunk, Frame))
        first = read[-1]
        time.sleep(0.6)
        read += read_until(
            chunks, lambda chunk: isinstance(chunk, Frame) and chunk.time_s > first.time_s + 0.6
        )
    serials = [int(frame.image[0, 0, 0]) for frame in of_kind(Frame, read)]
    assert len(serials) < serials[-1] - serials[0]
    assert len(of_kind(Sound, read)) > 3
    assert is_unbroken(of_kind(Sound, read))


def test_a_live_picture_is_turned(camera):
    source = LiveSource({"camera": camera.capture}, rotation_deg=270).limited_to({"camera"})
    with closing(iter(source)) as chunks:
        assert next_of(Frame, chunks).image.shape == (4, 2, 3)


def test_a_capture_call_blocks_for_good(camera):
    source = source_of(camera, stall_s=0.4)
    with closing(iter(source)) as chunks:
        next_of(Frame, chunks)
        camera.set("blocked")
        wait_until(lambda: camera.is_blocked)
        blocked_pid = camera.pids[-1]
        camera.set("working")
        next_of(Outage, chunks, sensor="camera", cause="it gives no picture")
        next_of(Frame, chunks)
        assert not is_running(blocked_pid)


@pytest.mark.parametrize(("state", "cause"), [("unplugged", "unplugged"), ("crashing", "status -6")])
def test_a_lost_camera_is_reported_and_reopened_while_sound_runs_on(camera, microphone, state, cause, caplog):
    with closing(iter(source_of(camera, microphone))) as chunks:
        next_of(Frame, chunks)
        camera.set(state)
        read = read_until(chunks, lambda chunk: isinstance(chunk, Outage) and cause in chunk.cause)
        read += read_until(chunks, lambda _: len(camera.pids) > 2)
        camera.set("working")
        read += read_until(chunks, lambda chunk: isinstance(chunk, Frame))
        read += read_until(chunks, lambda chunk: isinstance(chunk, Sound))
    assert is_unbroken(of_kind(Sound, read))
    assert len(microphone.pids) == 1
    assert caplog.text.count(cause) == 1


def test_by_default_any_failure_is_reported_within_30_s():
    assert max(PATIENCE.opening_s, PATIENCE.outage_s) < 30


def test_an_unkillable_capture_blocks_nothing_and_gets_no_twin(camera, monkeypatch):
    monkeypatch.setattr(subprocess.Popen, "kill", lambda _: None)
    with closing(iter(source_of(camera, stall_s=0.3))) as chunks:
        next_of(Frame, chunks)
        camera.set("blocked")
        wait_until(lambda: camera.is_blocked)
        pids = camera.pids
        next_of(Outage, chunks, cause=supervisor.UNKILLABLE)
        assert camera.pids == pids
        camera.set("working")
        os.kill(pids[-1], signal.SIGKILL)
        next_of(Frame, chunks)


def test_a_camera_missing_at_boot_has_its_grace_and_again_after_a_pause(camera):
    camera.set("unplugged")
    source = source_of(camera, opening_s=0.5)
    with closing(iter(source)) as chunks:
        *idle, outage = read_until(chunks, lambda chunk: not isinstance(chunk, Idle))
        assert outage.time_s >= 0.5
        assert idle
        source.set_paused(True)
        paused = next(chunks)
        source.set_paused(False)
        assert next_of(Outage, chunks).time_s >= paused.time_s + 0.5


def test_a_pause_closes_the_sensors_and_discards_what_they_gave(camera, microphone):
    source = source_of(camera, microphone)
    source.set_paused(True)
    with closing(iter(source)) as chunks:
        assert {type(chunk) for chunk in islice(chunks, 3)} == {Idle}
        assert camera.pids == microphone.pids == []
        source.set_paused(False)
        next_of(Frame, chunks)
        next_of(Sound, chunks)
        time.sleep(0.2)
        source.set_paused(True)
        paused = read_until(chunks, lambda _: not any(map(is_running, camera.pids + microphone.pids)))
        assert {type(chunk) for chunk in paused} == {Idle}
        source.set_paused(False)
        assert next_of(Sound, chunks).time_s > paused[-1].time_s
    assert not any(map(is_running, camera.pids + microphone.pids))


def test_a_default_microphone_is_absent_until_it_has_worked(microphone, caplog):
    microphone.set("unplugged")
    source = LiveSource({"microphone": replace(microphone.capture, is_optional=True)}, HASTY)
    with closing(iter(source)) as chunks:
        assert {type(chunk) for chunk in read_until(chunks, lambda _: len(microphone.pids) > 2)} == {Idle}
        assert source.absent_sensors == {"microphone"}
        assert len(caplog.records) == 1
        microphone.set("working")
        next_of(Sound, chunks)
        assert not source.absent_sensors
        microphone.set("unplugged")
        next_of(Outage, chunks, cause="it is unplugged")


def test_pending_data_is_waited_for_up_to_a_bound_and_its_capture_is_kept_beyond(camera):
    with closing(iter(source_of(camera, stall_s=0.6, outage_s=0.7, pending_s=1.3))) as chunks:
        next_of(Frame, chunks)
        camera.set("pending")
        *before, outage = read_until(chunks, lambda chunk: isinstance(chunk, Outage))
        assert {chunk.cause for chunk in of_kind(Waiting, before)} == {outage.cause} == {"it warms up; wait"}
        camera.set("working")
        next_of(Frame, chunks)
    assert len(camera.pids) == 1


@pytest.mark.parametrize("state", ["muted", "stuck"])
def test_samples_that_never_vary_mark_a_microphone_as_muted(microphone, state, monkeypatch):
    def is_muted_by(chunk):
        statuses.note(chunk)
        return statuses.statuses["microphone"] == "muted"

    monkeypatch.setattr(sensor_status, "MUTED_S", 0.3)
    microphone.set(state)
    source = source_of(microphone)
    assert source.probe()["microphone"].is_muted
    statuses = sensor_status.SensorStatuses(source)
    with closing(iter(source)) as chunks:
        read_until(chunks, is_muted_by)
        microphone.set("working")
        read_until(chunks, lambda chunk: not is_muted_by(chunk))


def test_a_probe_gives_what_it_found_or_a_remedy(camera, microphone):
    microphone.set("unplugged")
    found = source_of(camera, microphone).probe()
    assert (found["camera"].size, found["camera"].cause) == ((4, 2), "")
    assert (found["microphone"].cause, found["microphone"].remedy) == ("it is unplugged", "Plug it in")
    assert not is_running(camera.pids[0])


def test_a_blocked_capture_dumps_no_core_ignores_ctrl_c_and_dies_with_the_runtime(camera):
    camera.set("blocked")
    script = f"""
from roomseer_edge.sources.live import Capture, LiveSource
for _ in LiveSource(dict(camera=Capture("", "support.fake_sensor", {camera.capture.arguments!r}))): pass
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as runtime:
        try:
            wait_until(lambda: camera.is_blocked)
            pid = camera.pids[0]
            assert os.getsid(pid) != os.getsid(runtime.pid)
            assert resource.prlimit(pid, resource.RLIMIT_CORE) == (0, 0)
            assert "numpy" not in Path(f"/proc/{pid}/maps").read_text()
        finally:
            runtime.kill()
    wait_until(lambda: not is_running(pid))


def test_a_stuck_reader_holds_a_bounded_amount_of_sound(caplog):
    waiting = buffer.ChunkBuffer()
    for time_s in range(buffer.MAX_SOUND_BLOCKS + 5):
        waiting.put(Sound(time_s, np.zeros(1)))
    assert waiting.take(timeout_s=0)[0].time_s == 5
    assert "oldest sound was lost" in caplog.text


@pytest.mark.parametrize("error_ppm", [-300, 300])
def test_a_sound_card_that_drifts_stays_on_the_clock_without_a_gap(error_ppm):
    unpacker, block = Unpacker(origin_s=0), memoryview(np.ones(1600, np.float32))
    times_s = np.arange(4000) * 0.1 * (1 + error_ppm / 1e6)
    sounds = [unpacker.unpack(Samples(time_s, 16_000, 1, block)) for time_s in times_s]
    assert all(later.time_s == earlier.end_s for earlier, later in pairwise(sounds))
    assert sounds[-1].time_s == pytest.approx(times_s[-1], abs=0.035)
