"""Copy the running device's preview to standard output. The workstation sends this file to a device's Python.

It needs only the standard library and the service's pipe, so it starts at once, whatever release is there.
The service has blanked the privacy masks, and says in `health` that its pipe is being read.
Its arguments are that pipe, and the seconds within which each next packet must be asked for.
"""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

_SILENCE_S = 2.0
_RETRY_S = 0.25
_STOPPED = b'{"camera": "stopped"}\n'


def packets(path: Path) -> Iterator[bytes]:
    """The service's own, through each of its restarts, in which it makes the pipe anew."""
    while True:
        with suppress(FileNotFoundError, EOFError), _opened(path) as pipe:
            while pipe.poll(_SILENCE_S):
                yield pipe.recv_bytes()
        yield _STOPPED
        time.sleep(_RETRY_S)


def _opened(path: Path) -> Connection:
    pipe = Connection(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), writable=False)
    try:
        fcntl.flock(pipe, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit("Somebody else is looking at it. Wait until they have finished.")
    os.set_blocking(pipe.fileno(), True)
    return pipe


if __name__ == "__main__":
    root, pipe_path, lease_s = os.environ.get("ROOMSEER_ROOT", ""), sys.argv[1], int(sys.argv[2])
    workstation = Connection(sys.stdout.fileno(), readable=False)
    for packet in packets(Path(root + pipe_path)):
        signal.alarm(lease_s)  # the signal ends this process, even in a write that blocks
        workstation.send_bytes(packet)
        if not sys.stdin.buffer.read(1):
            break
        signal.alarm(0)
