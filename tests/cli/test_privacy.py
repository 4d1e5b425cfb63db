"""What a run does to the outside world, as the kernel sees it."""

import json
import re
import shutil
import subprocess
from itertools import islice
from pathlib import Path

import pytest

from roomseer_edge.sources.recordings import Recording, read_samples
from roomseer_trainer.compose.video_file import write_video
from support.broker import wait_until
from support.command import COMMAND, payloads
from support.media import RATE, mixed, smoke_alarm
from support.needs import need

TRACED = "%network,open,openat,creat,mkdir,mkdirat,mknod,mknodat,rename,renameat,renameat2,link,linkat"


@pytest.fixture
def conversation(data, tmp_path):
    """Six seconds of two people talking, and an alarm."""
    path = data / "avdiar-clip" / "seq21.mp4"
    sound = mixed(read_samples(path)[: 6 * RATE], (3, 3 * smoke_alarm()))
    write_video(tmp_path / "talk.mp4", (frame.image for frame in islice(Recording(path).frames(), 60)), sound)
    return tmp_path / "talk.mp4"


def numbers(value):
    if isinstance(value, dict | list):
        return sum(map(numbers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float)


def test_no_picture_sound_or_landmark_reaches_the_disk_or_the_broker(
    conversation, networks, mosquitto, tmp_path
):
    need(shutil.which("strace"), "strace is not installed")
    mosquitto.start()
    received, trace, state = mosquitto.subscribe(), tmp_path / "trace", tmp_path / "outbox"
    subprocess.run([*COMMAND, "export", "--version", "1", "--out", tmp_path / "all.zip"], check=True)
    arguments = [
        conversation,
        "--bundle",
        tmp_path / "all.zip",
        "--broker",
        mosquitto.url,
        "--state-dir",
        state,
    ]
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-s", "4096", "-e", f"trace={TRACED}", "-o", trace]
    subprocess.run([*strace, COMMAND[0], "-B", *COMMAND[1:], "run", *arguments, "--quiet"], check=True)
    wait_until(lambda: "offline" in payloads(received(), "availability"))
    messages, calls = received(), trace.read_text().splitlines()
    assert any(
        state["expressions"] and any(state["expressions"].values()) for state in payloads(messages, "state")
    )
    assert payloads(messages, "alerts")

    # A face mesh alone is 1,404 numbers, and a tenth of a second of sound is 1,600.
    assert max(numbers(payload) for _, payload in messages) < 40
    assert max(len(word) for _, payload in messages for word in json.dumps(payload).split()) < 60
    sent_bytes = sum(int(match[1]) for call in calls if (match := re.search(r"sendto.* = (\d+)$", call)))
    assert sum(len(json.dumps(payload)) for _, payload in messages) < sent_bytes < 25_000

    addresses = set(re.findall(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]+)"', "\n".join(calls)))
    assert addresses - {("0", "0.0.0.0")} == {(str(mosquitto.port), "127.0.0.1")}  # less its own end
    assert not [call for call in calls if re.match(r"\d+ +listen\(", call)]

    writes = [call for call in calls if re.search(r"O_WRONLY|O_RDWR|^\d+ +(creat|mk|rename|link)", call)]
    written = {Path(path) for call in writes for path in re.findall(r'"([^"]+)"', call)}
    assert {path for path in written if not path.is_relative_to(state)} == set()
    assert {path.name.partition(".")[0] for path in written - {state}} == {"outbox", "health", "preview"}
    assert sum(path.stat().st_size for path in state.iterdir()) < 50_000
