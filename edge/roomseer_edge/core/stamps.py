"""A cheap way to notice that a file has changed, without reading it."""

import os
from pathlib import Path

Stamp = tuple[int, int, int] | None


def stamp_of(path: str | Path) -> Stamp:
    """It changes with the file's contents or mode, and is None if there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116  making a thousand `Path`s takes longer than this
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
