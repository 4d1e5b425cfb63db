"""Reading, writing and locking a site's files, most of which only their owner may read."""

import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit

from roomseer_edge.config.toml import read_toml
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text, write_atomically

Files = dict[str, str | bytes | None]
"""The contents of a folder's files, by name. None is a file that must not be there."""


def holds(path: Path, content: str | bytes | None) -> bool:
    present = path.read_bytes() if path.is_file() else None
    return present == (content.encode() if isinstance(content, str) else content)


def write_files(folder: Path, files: Files) -> None:
    """Privately, and in their order. Deleting comes last, when no other file names the one that goes."""
    for name, content in sorted(files.items(), key=lambda file: file[1] is None):
        if content is None:
            (folder / name).unlink(missing_ok=True)
        else:
            write_private(folder / name, content)


def write_private(path: Path, content: str | bytes) -> bool:
    """Write a file that only its owner can ever read. Returns whether the content changed."""
    content = content.encode() if isinstance(content, str) else content
    if holds(path, content):
        path.chmod(0o600)
        return False
    make_private_folder(path.parent)
    write_atomically(path, content, 0o600)
    _give_to_folders_owner(path)
    return True


def read_private(path: Path) -> str:
    """The text of a file that holds a secret. One that others can read is refused."""
    secret = read_text(path).strip()
    if path.stat().st_mode & 0o077:
        raise InputError(path, "is open to other users", f"Run: chmod 600 {path}")
    return secret


def keep_out_of_git(folder: Path) -> None:
    """With all that it holds, whatever the site's own `.gitignore` says."""
    write_private(folder / ".gitignore", "*\n")


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(0o700)
        _give_to_folders_owner(folder)


def _give_to_folders_owner(path: Path) -> None:
    """Or a command run with sudo would leave files that the broker cannot read."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


@contextmanager
def locked_folder(folder: Path, waits: bool) -> Iterator[bool]:
    """Holds a folder's lock, and yields whether it has got it. NFS locks no folder."""
    descriptor, is_ours = os.open(folder, os.O_RDONLY), False
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            is_ours = True
        yield is_ours
    finally:
        os.close(descriptor)


def read_document(path: Path) -> tomlkit.TOMLDocument:
    """TOML with its comments and layout."""
    read_toml(path)  # for its messages, which are the same wherever the file is read
    text = read_text(path)
    return tomlkit.parse(text.removesuffix("\n") + "\n")  # or it joins a new heading to the last line


def set_values(document: tomlkit.TOMLDocument, values: Mapping[str, Any]) -> None:
    """None removes a key. What already has its value is left as it was typed."""
    for key, value in values.items():
        if value is None:
            document.pop(key, None)
        elif document.get(key) != value:
            document[key] = value
