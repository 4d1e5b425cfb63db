"""Child processes, for work that may crash, hang or take much memory without harm to the parent."""

import os
import resource
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO


def start_child(
    module: str,
    *arguments: str | Path,
    stdin: int | IO[bytes] = subprocess.DEVNULL,
    stdout: int = subprocess.DEVNULL,
    pass_fds: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """Run a module as `python -m` does, from the same code as this process. Paths are made absolute."""
    import_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
    whole_arguments = [each.absolute() if isinstance(each, Path) else each for each in arguments]
    return subprocess.Popen(
        [sys.executable, "-m", module, *whole_arguments],
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,  # libraries print passwords there, and might quote what was said
        pass_fds=pass_fds,
        cwd="/",  # -m imports from the working folder
        env={**os.environ, "PYTHONPATH": import_path, "OPENBLAS_NUM_THREADS": "1"},
        start_new_session=True,  # out of reach of the terminal's Ctrl-C
    )


def forbid_core_dumps() -> None:
    """For a child that holds pictures or sound, which a dump would put on the disk. Its own inherit this."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):  # a crash reporter that is piped the dump may ignore the limit
        Path("/proc/self/coredump_filter").write_text("0")
