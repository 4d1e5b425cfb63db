"""Runs a command as a whole process, and notes what it cost."""

import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from support.command import COMMAND
from support.dashboard import request

REQUESTING_S = 0.5


@dataclass(frozen=True)
class Cost:
    """What one command or request took. A request has only its CPU."""

    cpu_s: float
    peak_mb: float | None = None
    silence_s: float | None = None
    """By the clock, until its first output."""


@dataclass(frozen=True)
class Stopwatch:
    """The costs of one part of the benchmark at one size, with the folder in which its commands run."""

    data: Path
    folder: Path
    times: int
    """How many times the small input this one is."""
    costs: dict[str, Cost] = field(default_factory=dict)

    def roomseer(self, name: str, *words: object, is_endless: bool = False) -> None:
        """An endless command is interrupted at its first output."""
        self.run(name, [*COMMAND, *words], is_endless)

    def run(self, name: str, command: list[object], is_endless: bool = False) -> None:
        # A child of this process would start with this one's peak memory, so GNU time stands between.
        costs, core = self.folder / "costs.txt", min(os.sched_getaffinity(0))
        measured = ["time", "--quiet", "--format=%U %S %M", f"--output={costs}", "taskset", "-c", core]
        started_s = time.monotonic()
        with subprocess.Popen(
            [str(word) for word in (*measured, *command)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self.folder,
            env=os.environ | {"ROOMSEER_FEATURE_CACHE": tempfile.mkdtemp(dir=self.folder)},
            start_new_session=is_endless,
            text=True,
        ) as process:
            output, silence_s = process.stdout.readline(), time.monotonic() - started_s
            if is_endless:
                os.killpg(process.pid, signal.SIGINT)  # GNU time ignores it
            output += process.stdout.read()
        if process.returncode not in (0, 130):
            raise RuntimeError(f"{name} failed:\n{output}")
        user_s, system_s, peak_kib = map(float, costs.read_text().split())
        self.costs[name] = Cost(user_s + system_s, peak_kib * 1024 / 1e6, silence_s)

    def request(self, name: str, pid: int, url: str, path: str, body: object = None) -> None:
        """The server's mean CPU over as many as fit in `REQUESTING_S`, its other work included."""
        server, count = psutil.Process(pid), 0
        before_s, until_s = sum(server.cpu_times()[:2]), time.monotonic() + REQUESTING_S
        while time.monotonic() < until_s:
            answer, count = request(url, path, body), count + 1
            assert answer.status == 200, answer.text
        self.costs[name] = Cost((sum(server.cpu_times()[:2]) - before_s) / count)
