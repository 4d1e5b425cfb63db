"""The machine that is being set up: its files and its programs."""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roomseer_edge.core.files import sync_folder, write_atomically

ROOT_VARIABLE = "ROOMSEER_ROOT"
"""Names a folder that stands in for /, to rehearse an install."""


class StepError(Exception):
    """A step of the install failed. The message holds no secret, since it is logged on the boot partition."""


def path(absolute: str) -> Path:
    return Path(os.environ.get(ROOT_VARIABLE, "/"), absolute.lstrip("/"))


def run(*command: str | Path, check: bool = True) -> str:
    """Returns standard output. Without `check`, the program may fail or be absent."""
    if not (check or shutil.which(command[0])):
        return ""
    result = result_of(*command)
    if check and result.returncode:
        raise StepError(f"{Path(command[0]).name} failed: {last_words(result)}")
    return result.stdout.strip()


def result_of(*command: str | Path) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C.UTF-8"}
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", env=environment
    )


def last_words(result: subprocess.CompletedProcess[str]) -> str:
    lines = (result.stderr or result.stdout).splitlines()
    return " ".join(lines[-3:]) or f"it ended with status {result.returncode}"


def holds(file: Path, content: bytes | None) -> bool:
    """`None` stands for no file."""
    return (file.read_bytes() if file.exists() else None) == content


def put(file: Path, content: bytes | None, mode: int = 0o644) -> bool:
    """Write a file, or remove it for `None`. Returns whether that changed it."""
    if holds(file, content):
        return False
    if content is None:
        remove(file)
    else:
        write_atomically(file, content, mode)
    return True


def link(name: Path, target: Path) -> None:
    name.parent.mkdir(parents=True, exist_ok=True)
    partial = name.with_name(f".{name.name}.partial")
    partial.unlink(missing_ok=True)
    partial.symlink_to(os.path.relpath(target, name.parent))
    partial.replace(name)
    sync_folder(name.parent)


def remove(entry: Path) -> None:
    if entry.is_dir() and not entry.is_symlink():
        shutil.rmtree(entry)
    elif os.path.lexists(entry):
        entry.unlink()
    else:
        return
    sync_folder(entry.parent)


def shred(file: Path) -> None:
    """Overwrite a file in place. FAT would leave its content in the freed clusters."""
    with file.open("r+b") as opened:
        opened.write(bytes(file.stat().st_size))
        opened.flush()
        os.fsync(opened.fileno())


def flush(folder: Path) -> None:
    run("sync", "--file-system", folder)


@contextmanager
def only_installer() -> Iterator[None]:
    """Waits until no other installer is at work."""
    lock = path("/run/roomseer-installer.lock")
    with open(lock, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
