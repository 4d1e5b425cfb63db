"""Runs a whole process on one core, and reads what it cost."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomseer_edge.bundle.networks import YUNET
from roomseer_edge.bundle.reader import Bundle

ROUNDS = 3
ROOMSEER = Path(sys.executable).with_name("roomseer")
_REPOSITORY = Path(__file__).parents[2]


@dataclass(frozen=True)
class Run:
    """What one process cost, and what it printed."""

    cpu_s: float
    peak_mb: float
    lines: list[tuple[float, Any]]
    """Each line of JSON that it printed, with the seconds since it was started."""

    def messages(self, topic: str) -> list[tuple[float, Any]]:
        return [(at_s, line["payload"]) for at_s, line in self.lines if line["topic"].endswith(f"/{topic}")]


@dataclass(frozen=True)
class Bench:
    """The files that the speed benchmarks share, and the commands that they measure."""

    data: Path
    peers_python: Path
    scratch: Path

    @property
    def bundle_path(self) -> Path:
        return self.scratch / "starter.zip"

    @property
    def avdiar(self) -> Path:
        return self.data / "avdiar-clip/seq21.mp4"

    def roomseer(self, clip: Path, *flags: str) -> Run:
        return self.run(ROOMSEER, "run", clip, "--jsonl", *flags)

    def decoding(self, clip: Path) -> Run:
        return self.peer("decoding", clip, python=Path(sys.executable))

    def yunet_alone(self, clip: Path) -> Run:
        network = self.scratch / "yunet.onnx"
        network.write_bytes(Bundle.read(self.bundle_path).members[f"{YUNET}.onnx"])
        return self.run(sys.executable, Path(__file__).with_name("yunet_alone.py"), network, clip)

    def peer(self, name: str, *words: str | Path, python: Path | None = None) -> Run:
        return self.run(python or self.peers_python, Path(__file__).with_name("peers.py"), name, *words)

    def run(self, *command: str | Path) -> Run:
        # A child of this process would start with this one's peak memory, so GNU time stands between.
        costs, core = self.scratch / "costs.txt", str(min(os.sched_getaffinity(0)))
        measured = ["time", "--format=%U %S %M", f"--output={costs}", "taskset", "-c", core, *command]
        settings = {"PYTHONPATH": str(_REPOSITORY / "edge"), "XDG_STATE_HOME": str(self.scratch)}
        settings |= {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1", "GLOG_minloglevel": "2"}
        # Byte code is cached, as it is in an install.
        settings |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(self.scratch)}
        started_s = time.monotonic()
        with subprocess.Popen(measured, stdout=subprocess.PIPE, env=os.environ | settings) as process:
            assert process.stdout
            lines = [
                (time.monotonic() - started_s, json.loads(line))
                for line in process.stdout
                if line[:1] == b"{"
            ]
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        user_s, system_s, peak_kib = map(float, costs.read_text().split())
        return Run(user_s + system_s, peak_kib * 1024 / 1e6, lines)


def median_run(runs: list[Run]) -> Run:
    return sorted(runs, key=lambda run: run.cpu_s)[len(runs) // 2]
