"""Reading live sources in tests."""

import time
from pathlib import Path

from roomseer_edge.sources.live import LiveSource
from roomseer_edge.sources.opening import open_source
from roomseer_edge.sources.supervisor import Patience

FAKE_LIBRARIES = Path(__file__).with_name("fake_libraries")
"""On `sys.path`, these stand in for picamera2 and sounddevice in capture processes."""
HASTY = Patience(outage_s=0.5, first_retry_s=0.1, longest_retry_s=0.3, absent_retry_s=0.3)
"""Quick to report and to retry, and as slow as ever to kill, so that a loaded machine breaks nothing."""


def hasty_source(name, microphone):
    return LiveSource(open_source(name, microphone).captures, HASTY)


def read_until(chunks, is_enough, timeout_s=30):
    """The chunks up to the first that `is_enough`."""
    deadline_s, read = time.monotonic() + timeout_s, []
    for chunk in chunks:
        read.append(chunk)
        if is_enough(chunk):
            return read
        assert time.monotonic() < deadline_s, "timed out"
    raise AssertionError("the source ended")


def next_of(kind, chunks, **fields):
    def is_wanted(chunk):
        return isinstance(chunk, kind) and all(getattr(chunk, name) == fields[name] for name in fields)

    return read_until(chunks, is_wanted)[-1]


def of_kind(kind, chunks):
    return [chunk for chunk in chunks if isinstance(chunk, kind)]


def descendants(pid="self"):
    """The ids of the running processes below one."""
    pid, found = int(Path(f"/proc/{pid}").resolve().name), []
    for folder in Path("/proc").glob("[0-9]*"):
        if (status := _status(folder.name)) and status[0] != "Z" and int(status[1]) == pid:
            found += [int(folder.name), *descendants(folder.name)]
    return found


def is_running(pid):
    return (_status(pid) or "Z")[0] != "Z"


def _status(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
