"""A witness of whatever a piece of code asks of the system."""

import gc
import os
import sys
from contextlib import contextmanager

_IMPURE_MODULES = {"posix", "time", "_io", "io", "_socket", "_posixsubprocess", "_thread"}


@contextmanager
def system_calls():
    """Gathers the names of this thread's calls for a clock, a file, a process, a socket or true chance."""
    calls = set()

    def note(frame, event, function):
        if event == "c_call" and function is not os.fspath:
            is_clock = function.__qualname__ in ("datetime.now", "datetime.utcnow")
            if is_clock or function.__module__ in _IMPURE_MODULES:
                calls.add(function.__qualname__)

    gc.disable()  # a collection runs others' code, such as the timer of Hypothesis
    sys.setprofile(note)
    try:
        yield calls
    finally:
        sys.setprofile(None)
        gc.enable()


def impurities(rig, chunks):
    """The system calls that the pipeline itself makes for these chunks. Its feeds are served unwatched."""
    found = set()
    for chunk in chunks:
        rig.feeds.serve(chunk)
        with system_calls() as calls:
            output = rig.pipeline.push(chunk)
        rig.take(output)
        found |= calls
    return found
