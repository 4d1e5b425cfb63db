"""Reading and writing users' files, with errors that they can act on."""

import os
from collections.abc import Iterable
from pathlib import Path

from roomseer_edge.core.errors import InputError


def read_text(path: Path) -> str:
    """UTF-8 only: a code page can only be guessed, and a wrong guess would spoil a name or a password."""
    remedy = 'Save it as UTF-8 (in Excel, "CSV UTF-8")'
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(path, f"cannot read the file ({error.strerror})", "Check the path") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(path, f"is not UTF-8 text (see line {line})", remedy) from error
    if "\0" in text:
        raise InputError(path, "is not UTF-8 text: it holds zero bytes, as UTF-16 does", remedy)
    return text


def write_atomically(path: Path, content: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    """A failure never costs the old file."""
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
            sync_folder(path.parent)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(path, f"cannot write ({error.strerror})", "Choose another place") from error


def sync_folder(folder: Path) -> None:
    """Until then, a power cut can undo the making, renaming or removing of a file in it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def cache_dir() -> Path:
    """The folder for what can be fetched or built again. It may not exist yet."""
    if named := os.environ.get("ROOMSEER_CACHE"):
        return Path(named)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "roomseer"


def check_writable(folder: Path) -> Path:
    """Fail before long work, rather than after it. Returns the folder, or its nearest parent that exists."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(folder, "is not a folder that can be written", "Choose another place")
    return nearest
