"""Try a new bundle in a process of its own, so that one which crashes or hangs costs the device nothing."""

import os
import subprocess
import sys
import time
from pathlib import Path

from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.device import Config
from roomseer_edge.core.children import start_child
from roomseer_edge.core.chunks import ANALYSED_FPS
from roomseer_edge.core.errors import InputError
from roomseer_edge.device.pace import measure_fps
from roomseer_edge.pipeline.selection import runnable_tasks
from roomseer_edge.updates.instructions import RefusedError

LIMIT_S, GPU_LIMIT_S = 180.0, 1800.0
MAX_SLOWDOWN = 2.0
"""Allowed on a board that does not reach the full frame rate with the new bundle."""
_SCENE_WH = (640, 360)
_REFUSED = 3


class SelfTest:
    """A child process that loads a new bundle and times it against the running one."""

    def __init__(self, new: Path, running: Bundle) -> None:
        self._deadline_s = time.monotonic() + (LIMIT_S if running.provider == "cpu" else GPU_LIMIT_S)
        self._process = start_child(__name__, new, Path(str(running.origin)), stdout=subprocess.PIPE)

    def has_passed(self) -> bool:
        """False while it goes on. Raises RefusedError if the bundle fails."""
        if self._process.poll() is None:
            if time.monotonic() > self._deadline_s:
                raise RefusedError("the bundle is too slow for this board: its self-test did not end")
            return False
        if self._process.returncode:
            said = self._process.communicate()[0].decode(errors="replace").strip()
            raise RefusedError(
                said if self._process.returncode == _REFUSED else "the bundle crashed its self-test"
            )
        return True

    def close(self) -> None:
        with self._process:
            self._process.kill()


def refusal_reason(new: Path, running: Path) -> str | None:
    """Why the new bundle must not replace the running one, if it must not."""
    try:
        fps = _fps(new)
    except InputError as error:
        return str(error.args[1])
    if fps < ANALYSED_FPS and running.is_file() and fps * MAX_SLOWDOWN < (fps_before := _fps(running)):
        return f"the bundle is too slow for this board: {fps:.1f} frames a second, against {fps_before:.1f}"
    return None


def _fps(path: Path) -> float:
    bundle = Bundle.read(path)
    bundle.self_test()
    return measure_fps(bundle, runnable_tasks(bundle), Config(), _SCENE_WH, time.process_time, scene_s=2)


if __name__ == "__main__":
    os.nice(5)
    if reason := refusal_reason(*map(Path, sys.argv[1:])):
        print(reason[:500])
        sys.exit(_REFUSED)
