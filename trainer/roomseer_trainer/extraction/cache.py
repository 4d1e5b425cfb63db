"""A private folder of bounded size, with a file for each extracted result."""

import hashlib
import logging
import os
import time
from contextlib import suppress
from pathlib import Path

from roomseer_edge.core.files import cache_dir

logger = logging.getLogger(__name__)

MAX_BYTES = 2 * 2**30
MAX_IDLE_S = 30 * 86_400
_HEADER = b"roomseer features 1\n"
_BLOCK_BYTES = 4096


class Cache:
    """The on-disk cache of extracted features, which drops the least recently used.

    An entry is the header, the SHA-256 of its content, and the content. Runs may share the folder.
    """

    def __init__(self) -> None:
        self.folder = Path(os.environ.get("ROOMSEER_FEATURE_CACHE") or cache_dir()) / "features"
        self._is_writable = True
        self._room_bytes = self._trim()

    def read(self, key: str) -> bytes | None:
        """None if it is absent or damaged."""
        path = self.folder / f"{key}.entry"
        try:
            stored = path.read_bytes()
            path.touch()
        except OSError:
            return None
        content = stored[len(_sealed(b"")) :]
        return content if stored == _sealed(content) else None

    def write(self, key: str, content: bytes) -> None:
        """There is no fsync, for thousands of entries: one that a power cut tears fails its hash."""
        if not self._is_writable:
            return
        partial = self.folder / f"{key}.{os.getpid()}.entry"
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self.folder.chmod(0o700)
            partial.write_bytes(_sealed(content))
            partial.replace(self.folder / f"{key}.entry")
        except OSError as error:
            self._is_writable = False
            logger.warning(
                "%s: cannot write (%s), so this run cannot be resumed.", self.folder, error.strerror
            )
            with suppress(OSError):
                partial.unlink()
        self._room_bytes -= len(content) + _BLOCK_BYTES
        if self._room_bytes < 0:
            self._room_bytes = self._trim()

    def _trim(self) -> float:
        """Drop the entries that were used longest ago, until a tenth is free. Returns the room left."""
        entries = []
        for path in self.folder.glob("*.entry"):
            with suppress(OSError):  # another run has just dropped it
                status = path.stat()
                entries.append((status.st_mtime, status.st_size + _BLOCK_BYTES, path))
        total_bytes = sum(size_bytes for _, size_bytes, _ in entries)
        for used_s, size_bytes, path in sorted(entries):
            if total_bytes <= 0.9 * MAX_BYTES and used_s > time.time() - MAX_IDLE_S:
                break
            total_bytes -= size_bytes
            with suppress(OSError):
                path.unlink()
        return MAX_BYTES - total_bytes


def _sealed(content: bytes) -> bytes:
    return _HEADER + hashlib.sha256(content).digest() + content
