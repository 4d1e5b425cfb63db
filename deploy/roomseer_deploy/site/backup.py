"""A site as one file: a header line, a salt, a nonce, and its files as JSON under ChaCha20-Poly1305."""

import base64
import datetime
import os
import unicodedata
from pathlib import Path, PurePosixPath

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from roomseer_deploy.site.creation import complete, hide_from_git
from roomseer_deploy.site.folder import CA_FILE, SITE_FILE, Site
from roomseer_deploy.site.mosquitto import DATA
from roomseer_deploy.site.storage import write_private
from roomseer_edge.config.strict import Table
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import check_writable, write_atomically

MIN_PASSPHRASE_LENGTH = 8
SCRYPT_COST = 2**17
_MAGIC = b"roomseer backup "
_HEADER = _MAGIC + b"1\n"
_SALT_BYTES, _NONCE_BYTES = 16, 12
_PRIVATE = ("secrets/**/*", "broker/**/*", "devices/**/*", "known_hosts", "*.csv")
_PUBLIC = ("rules/**/*", CA_FILE, SITE_FILE)


class _Contents(Table):
    date: datetime.date
    private: dict[str, str]
    """Path in the site's folder -> content in base64."""
    public: dict[str, str]


def write_backup(site: Site, path: Path, passphrase: str) -> None:
    if len(passphrase) < MIN_PASSPHRASE_LENGTH:
        cause = f"is shorter than {MIN_PASSPHRASE_LENGTH} characters"
        raise InputError("The passphrase", cause, "Choose several words")
    if path.exists() and not _first_line(path).startswith(_MAGIC):
        raise InputError(path, "is there already, and is no backup", "Choose another name")
    site.signer()  # a backup that lacks a key must not replace one that has it
    if not site.settings.existing_broker:
        site.authority()
    contents = _Contents(
        date=datetime.date.today(), private=_gather(site, _PRIVATE), public=_gather(site, _PUBLIC)
    )
    write_atomically(path, encrypted(contents.model_dump_json().encode(), passphrase), 0o600)


def restore_backup(path: Path, folder: Path, passphrase: str) -> Site:
    """Unpack a backup into a folder. It overwrites nothing."""
    if (folder / SITE_FILE).exists():
        raise InputError(folder.absolute(), "already holds a site", "Choose another folder with --site")
    check_writable(folder)
    contents = _Contents.model_validate_json(_decrypted(path, passphrase))
    files = {name: base64.b64decode(text) for name, text in (contents.private | contents.public).items()}
    for name, content in files.items():
        target = folder / name
        if ".." in PurePosixPath(name).parts or not target.resolve().is_relative_to(folder.resolve()):
            raise InputError(path, f"holds {name!r}, which lies outside the site", "Use another backup")
        if target.exists() and not (target.is_file() and target.read_bytes() == content):
            raise InputError(target, "would be overwritten", "Choose an empty folder with --site")

    hide_from_git(folder)
    for name in sorted(files, key=lambda name: name == SITE_FILE):  # last, so a restore can be repeated
        (write_private if name in contents.private else write_atomically)(folder / name, files[name])
    site = Site.open(folder)
    site.update(restored_from=contents.date)
    complete(site)
    return site


def encrypted(content: bytes, passphrase: str) -> bytes:
    salt, nonce = os.urandom(_SALT_BYTES), os.urandom(_NONCE_BYTES)
    return _HEADER + salt + nonce + _cipher(passphrase, salt).encrypt(nonce, content, _HEADER)


def _decrypted(path: Path, passphrase: str) -> bytes:
    if not (header := _first_line(path)).startswith(_MAGIC):
        raise InputError(path, "is no backup of a site", "Name a file that `roomseer site backup` wrote")
    if header != _HEADER:
        raise InputError(path, "was written by a newer roomseer", "Upgrade this one")
    with path.open("rb") as file:
        _, salt, nonce, sealed = (file.read(size) for size in (len(_HEADER), _SALT_BYTES, _NONCE_BYTES, -1))
    try:
        return _cipher(passphrase, salt).decrypt(nonce, sealed, _HEADER)
    except (InvalidTag, ValueError):
        raise InputError(path, "the passphrase is wrong, or the file is damaged", "Check both") from None


def _first_line(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.readline(2 * len(_HEADER))
    except OSError as error:
        raise InputError(path, f"cannot read the file ({error.strerror})", "Check the path") from None


def _cipher(passphrase: str, salt: bytes) -> ChaCha20Poly1305:
    typed = unicodedata.normalize("NFKC", passphrase).encode()  # keyboards compose accents differently
    return ChaCha20Poly1305(Scrypt(salt, 32, n=SCRYPT_COST, r=8, p=1).derive(typed))


def _gather(site: Site, patterns: tuple[str, ...]) -> dict[str, str]:
    return {
        path.relative_to(site.folder).as_posix(): base64.b64encode(path.read_bytes()).decode()
        for pattern in patterns
        for path in site.folder.glob(pattern)
        if path.is_file() and not path.is_relative_to(site.broker_folder / DATA)
    }
