"""What a run does to the outside world, as the kernel sees it."""

import json
import os
import re
import shutil
import signal
import subprocess
from itertools import islice
from pathlib import Path

import pytest

from roomseer_edge.bundle.reader import STARTER_PATH
from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_trainer.compose.video_file import write_video
from support.command import COMMAND, payloads
from support.in_process import roomseer
from support.media import RATE, mixed, smoke_alarm
from support.needs import need
from support.network_camera import MEDIAMTX, NetworkCamera
from support.sensors import descendants
from support.waiting import wait_until

TRACED = "%network,open,openat,creat,mkdir,mkdirat,mknod,mknodat,rename,renameat,renameat2,link,linkat"
NOT_ON_DISK = {Path(os.devnull), Path("/proc/self/coredump_filter")}


@pytest.fixture
def conversation(data, tmp_path):
    """Six seconds of two people talking, and an alarm."""
    path = data / "avdiar-clip" / "seq21.mp4"
    sound = mixed(read_samples(path)[: 6 * RATE], (3, 3 * smoke_alarm()))
    write_video(tmp_path / "talk.mp4", (frame.image for frame in islice(Recording(path).frames(), 60)), sound)
    return tmp_path / "talk.mp4"


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def numbers(value):
    if isinstance(value, dict | list):
        return sum(map(numbers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float)


def traced_run(tmp_path, *arguments):
    """The command line. Its calls, and those of its children, go to `trace`."""
    need(shutil.which("strace"), "strace is not installed")
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s256", f"-etrace={TRACED}", "-o", tmp_path / "trace"]
    return [*strace, *COMMAND, "run", *arguments, "--state-dir", tmp_path / "outbox", "--quiet"]


def called_ports(calls):
    """Of loopback, with port 0 of no address, which is a connection's own end, left out."""
    addresses = set(re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"', "\n".join(calls))) - {
        ("0", "0.0.0.0")
    }
    assert {host for _, host in addresses} == {"127.0.0.1"}
    assert not [call for call in calls if re.match(r"\d+ +listen\(", call)]
    return {int(port) for call in calls for port in re.findall(r"connect\(.*?htons\((\d+)", call)}


def check_disk(calls, state):
    writes = [call for call in calls if re.search(r"O_WRONLY|O_RDWR|^\d+ +(creat|mk|rename|link)", call)]
    written = {Path(path) for call in writes for path in re.findall(r'"([^"]+)"', call)} - NOT_ON_DISK
    assert {path for path in written if not path.is_relative_to(state)} == set()
    pipes = {Path(path) for call in calls if "S_IFIFO" in call for path in re.findall(r'"([^"]+)"', call)}
    assert {path.name for path in pipes} == {"health.pipe", "orientation.pipe", "preview.pipe"}
    assert {path.name.partition(".")[0] for path in written - pipes - {state}} == {"outbox"}
    assert sum(path.stat().st_size for path in state.iterdir()) < 50_000


@pytest.mark.usefixtures("quick_zips")
def test_no_picture_sound_or_landmark_reaches_the_disk_or_the_broker(
    conversation, networks, mosquitto, tmp_path
):
    mosquitto.start()
    received, bundle = mosquitto.subscribe(), tmp_path / "all.zip"
    roomseer("export", "--version", "1", "--out", bundle)
    subprocess.run(
        traced_run(tmp_path, conversation, "--bundle", bundle, "--broker", mosquitto.url), check=True
    )
    wait_until(lambda: "offline" in payloads(received(), "availability"))
    messages, calls = received(), (tmp_path / "trace").read_text().splitlines()
    assert any(
        state["expressions"] and any(state["expressions"].values()) for state in payloads(messages, "state")
    )
    assert payloads(messages, "alerts")

    # A face mesh alone is 1,404 numbers, and a tenth of a second of sound is 1,600.
    assert max(numbers(payload) for _, payload in messages) < 40
    assert max(len(word) for _, payload in messages for word in json.dumps(payload).split()) < 60
    sent_bytes = sum(int(match[1]) for call in calls if (match := re.search(r"sendto.* = (\d+)$", call)))
    assert sum(len(json.dumps(payload)) for _, payload in messages) < sent_bytes < 25_000
    assert called_ports(calls) == {mosquitto.port}
    check_disk(calls, tmp_path / "outbox")


def test_a_live_device_and_its_capture_processes_call_only_the_broker_and_the_camera(mosquitto, tmp_path):
    need(MEDIAMTX, "needs mediamtx")
    mosquitto.start()
    received, camera = mosquitto.subscribe(), NetworkCamera(tmp_path)
    camera.start()
    command = traced_run(tmp_path, camera.url, "--bundle", STARTER_PATH, "--broker", mosquitto.url)
    with subprocess.Popen(command) as strace:
        try:
            wait_until(
                lambda: any(
                    state["sound"] and state["camera"] != "opening" for state in payloads(received(), "state")
                ),
                60,
            )
        finally:
            os.kill(descendants(strace.pid)[0], signal.SIGTERM)
            strace.wait()
            camera.stop()
    calls = (tmp_path / "trace").read_text().splitlines()
    assert called_ports(calls) == {mosquitto.port, camera.port}
    check_disk(calls, tmp_path / "outbox")
