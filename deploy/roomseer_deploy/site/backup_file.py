"""A backup's encryption: a header line, a salt, and records under ChaCha20-Poly1305.

In version 2 each record follows its length, and its nonce is its number, so none can be moved or left out.
Only one is in memory at a time. Version 1 has a single record, which follows a random nonce.
"""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import write_atomically

SCRYPT_COST = 2**17
_MAGIC = b"roomseer backup "
_HEADER, _FIRST_HEADER = _MAGIC + b"2\n", _MAGIC + b"1\n"
_SALT_BYTES, _NONCE_BYTES, _LENGTH_BYTES = 16, 12, 4
MAX_RECORD_BYTES = 2**28


def is_backup(path: Path) -> bool:
    return _first_line(path).startswith(_MAGIC)


def write_records(path: Path, passphrase: str, records: Iterable[bytes]) -> None:
    write_atomically(path, _sealed(records, passphrase), 0o600)


def _sealed(records: Iterable[bytes], passphrase: str) -> Iterator[bytes]:
    salt = os.urandom(_SALT_BYTES)
    cipher = _cipher(passphrase, salt)
    yield _HEADER + salt
    for number, record in enumerate(records):
        sealed = cipher.encrypt(_nonce(number), record, _HEADER)
        yield from (len(sealed).to_bytes(_LENGTH_BYTES, "big"), sealed)


class BackupFile:
    """A backup that is to be read, with the key that its passphrase gives."""

    def __init__(self, path: Path, passphrase: str) -> None:
        if not (header := _first_line(path)).startswith(_MAGIC):
            raise InputError(path, "is no backup of a site", "Name a file that `roomseer site backup` wrote")
        if header not in (_HEADER, _FIRST_HEADER):
            raise InputError(path, "was written by a newer roomseer", "Upgrade this one")
        self.path, self.is_first_version = path, header == _FIRST_HEADER
        with path.open("rb") as file:
            file.seek(len(header))
            self._cipher = _cipher(passphrase, file.read(_SALT_BYTES))

    def records(self) -> Iterator[bytes]:
        """The caller knows how many there are. To ask for one that is not there finds the file damaged."""
        with self.path.open("rb") as file:
            file.seek(len(_HEADER) + _SALT_BYTES)
            try:
                if self.is_first_version:
                    yield self._cipher.decrypt(file.read(_NONCE_BYTES), file.read(), _FIRST_HEADER)
                for number in count():
                    size_bytes = min(int.from_bytes(file.read(_LENGTH_BYTES), "big"), 2 * MAX_RECORD_BYTES)
                    yield self._cipher.decrypt(_nonce(number), file.read(size_bytes), _HEADER)
            except (InvalidTag, ValueError):
                cause = "the passphrase is wrong, or the file is damaged"
                raise InputError(self.path, cause, "Check both") from None


def _first_line(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.readline(2 * len(_HEADER))
    except OSError as error:
        raise InputError(path, f"cannot read the file ({error.strerror})", "Check the path") from None


def _cipher(passphrase: str, salt: bytes) -> ChaCha20Poly1305:
    typed = unicodedata.normalize("NFKC", passphrase).encode()  # keyboards compose accents differently
    return ChaCha20Poly1305(Scrypt(salt, 32, n=SCRYPT_COST, r=8, p=1).derive(typed))


def _nonce(number: int) -> bytes:
    """Each backup has a salt, and so a key, of its own."""
    return number.to_bytes(_NONCE_BYTES, "big")
