"""A bundle lies on the broker once for the whole site, in retained chunks that each device fetches.

Chunks are encrypted under the bundle's hash, which only a device's own instruction holds. So a device
cannot read another room's bundle, and an altered chunk is noticed at once.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Protocol

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from roomseer_edge.updates.instructions import Parcel, RefusedError

CHUNK_BYTES = 96_000
WINDOW_CHUNKS = 6
ASK_AGAIN_S = 5.0
MAX_ASKS = 12


class Fetcher(Protocol):
    """What a download needs of the MQTT client: to read a retained message."""

    @property
    def is_up(self) -> bool: ...

    def fetch(self, topic: str, receive: Callable[[bytes], None]) -> None: ...


def shelf_topic(site: str) -> str:
    """Outside `roomseer/`, so that nobody who subscribes to all of that is sent megabytes."""
    return f"roomseer-bundles/{site}/"


def chunk_count(parcel: Parcel) -> int:
    return math.ceil(parcel.size_bytes / CHUNK_BYTES)


def encrypted_chunks(parcel: Parcel, content: bytes) -> Iterator[bytes]:
    for index in range(chunk_count(parcel)):
        yield _cipher(parcel).encrypt(_nonce(index), content[index * CHUNK_BYTES :][:CHUNK_BYTES], None)


class Download:
    """The download of one bundle, chunk by chunk.

    It resumes from whatever an earlier run left in its file.
    """

    def __init__(self, site: str, parcel: Parcel, path: Path, fetcher: Fetcher) -> None:
        self._topic = f"{shelf_topic(site)}{parcel.id}/"
        self._parcel, self._path, self._fetcher = parcel, path, fetcher
        self._count = chunk_count(parcel)
        self._begin(min(path.stat().st_size // CHUNK_BYTES, self._count - 1) if path.exists() else 0)

    @property
    def percent(self) -> int:
        return 100 * self._saved // self._count

    def advance(self) -> bool:
        """True once the whole file is there and has the right hash."""
        while self._saved in self._arrived:
            self._save(self._arrived.pop(self._saved))
        if self._saved < self._count:
            self._ask()
            return False
        if hashlib.sha256(self._path.read_bytes()).hexdigest() == self._parcel.sha256:
            return True
        if not self._is_resumed:
            raise RefusedError("the bundle does not have the hash that was signed")
        self._begin(0)  # a power cut can spoil what was not yet synced
        return False

    def _begin(self, saved: int) -> None:
        with self._path.open("ab") as file:
            file.truncate(saved * CHUNK_BYTES)
        self._saved = self._asked = saved
        self._is_resumed = saved > 0
        self._arrived: dict[int, bytes] = {}
        self._wait_afresh()

    def _save(self, chunk: bytes) -> None:
        try:
            content = _cipher(self._parcel).decrypt(_nonce(self._saved), chunk, None)
        except InvalidTag:
            raise RefusedError(f"chunk {self._saved} of the bundle is altered or truncated") from None
        if len(content) != min(CHUNK_BYTES, self._parcel.size_bytes - self._saved * CHUNK_BYTES):
            raise RefusedError("the bundle does not have the size that was signed")
        with self._path.open("ab") as file:
            file.write(content)
        self._saved += 1
        self._wait_afresh()

    def _wait_afresh(self, asks: int = 0) -> None:
        self._asks, self._ask_again_s = asks, time.monotonic() + ASK_AGAIN_S

    def _ask(self) -> None:
        if not self._fetcher.is_up:  # an outage is no reason to give up
            self._asked = self._saved
            self._wait_afresh()
            return
        if time.monotonic() > self._ask_again_s:
            self._asked = self._saved
            self._wait_afresh(asks=self._asks + 1)
        if self._asks >= MAX_ASKS:
            raise RefusedError(f"the bundle is truncated: the broker does not have chunk {self._saved}")
        end = min(self._saved + WINDOW_CHUNKS, self._count)
        for index in range(max(self._asked, self._saved), end):
            self._fetcher.fetch(f"{self._topic}{index}", partial(self._arrived.__setitem__, index))
        self._asked = end


def _cipher(parcel: Parcel) -> ChaCha20Poly1305:
    return ChaCha20Poly1305(bytes.fromhex(parcel.sha256))


def _nonce(index: int) -> bytes:
    """A key only ever encrypts one content, so a chunk's number will do."""
    return index.to_bytes(12, "big")
