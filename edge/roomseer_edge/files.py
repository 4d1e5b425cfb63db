"""The cache folder, and writing files so that a failure never costs the old one."""

import os
from pathlib import Path

from roomseer_edge.errors import InputError


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(path, f"cannot write ({error.strerror})", "Choose another place") from error


def cache_dir() -> Path:
    """The folder for what can be fetched or built again. It may not exist yet."""
    if named := os.environ.get("ROOMSEER_CACHE"):
        return Path(named)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "roomseer"
