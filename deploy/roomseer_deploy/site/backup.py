"""A site as one encrypted file: an index with the verdicts, and then each file that the index names."""

import base64
import datetime
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePosixPath

import tomlkit

from roomseer_deploy.history.verdicts import VerdictRow, add_verdict_rows, verdict_rows
from roomseer_deploy.site.backup_file import MAX_RECORD_BYTES, BackupFile, is_backup, write_records
from roomseer_deploy.site.creation import complete, hide_from_git
from roomseer_deploy.site.folder import CA_FILE, SITE_FILE, Site
from roomseer_deploy.site.mosquitto import DATA
from roomseer_deploy.site.routes_file import ROUTES_FILE, WEBHOOK_FILE
from roomseer_deploy.site.settings import SiteSettings
from roomseer_deploy.site.storage import write_private
from roomseer_edge.config.strict import Table
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import check_writable, write_atomically

MIN_PASSPHRASE_LENGTH = 8
_KEYS_AND_SETTINGS = ("secrets/**/*", "broker/**/*", "devices/**/*", "known_hosts", "*.csv")
_DESTINATIONS = (ROUTES_FILE, WEBHOOK_FILE)
_MODELS_AND_LESSONS = ("bundles/**/*", "retrained/**/*", "samples/**/*")
_PUBLIC = ("rules/**/*", CA_FILE, SITE_FILE)


class _Entry(Table):
    name: str
    """Its path in the site's folder."""
    is_private: bool
    modified_ns: int | None = None
    """Samples expire by it, and it tells whether a bundle was pushed since the devices were last asked."""


class _Index(Table):
    date: datetime.date
    files: list[_Entry]
    verdicts: list[VerdictRow]


class _FirstVersion(Table):
    """The only record of such a backup. Contents are in base64, by path."""

    date: datetime.date
    private: dict[str, str]
    public: dict[str, str]


def write_backup(site: Site, path: Path, passphrase: str) -> None:
    if len(passphrase) < MIN_PASSPHRASE_LENGTH:
        cause = f"is shorter than {MIN_PASSPHRASE_LENGTH} characters"
        raise InputError("The passphrase", cause, "Choose several words")
    if path.exists() and not is_backup(path):
        raise InputError(path, "is there already, and is no backup", "Choose another name")
    site.signer()  # a backup that lacks a key must not replace one that has it
    if not site.settings.existing_broker:
        site.authority()
    files = [
        _Entry(
            name=file.relative_to(site.folder).as_posix(),
            is_private=pattern not in _PUBLIC,
            modified_ns=file.stat().st_mtime_ns,
        )
        for pattern in (*_KEYS_AND_SETTINGS, *_DESTINATIONS, *_MODELS_AND_LESSONS, *_PUBLIC)
        for file in site.folder.glob(pattern)
        if file.is_file() and not file.is_relative_to(site.broker_folder / DATA)
    ]
    index = _Index(date=datetime.date.today(), files=files, verdicts=verdict_rows(site))
    contents = (_content(site.folder / entry.name) for entry in files)
    write_records(path, passphrase, chain([index.model_dump_json().encode()], contents))


def restore_backup(path: Path, folder: Path, passphrase: str) -> Site:
    """Unpack a backup into a folder. It overwrites nothing, and writes nothing unless all of it is sound."""
    if (folder / SITE_FILE).exists():
        raise InputError(folder.absolute(), "already holds a site", "Choose another folder with --site")
    check_writable(folder)
    backup = BackupFile(path, passphrase)
    index, contents = _unpacked(backup)
    for entry, content in zip(index.files, contents, strict=False):
        target = folder / entry.name
        if ".." in PurePosixPath(entry.name).parts or not target.resolve().is_relative_to(folder.resolve()):
            raise InputError(path, f"holds {entry.name!r}, which lies outside the site", "Use another backup")
        if target.exists() and not (target.is_file() and target.read_bytes() == content):
            raise InputError(target, "would be overwritten", "Choose an empty folder with --site")

    hide_from_git(folder)
    for entry, content in zip(index.files, _unpacked(backup)[1], strict=False):
        if entry.name == SITE_FILE:  # it comes last, so a restore that is cut short can be repeated
            settings = SiteSettings.checked(tomlkit.parse(content).unwrap(), path)
            add_verdict_rows(Site(folder, settings), index.verdicts)
        (write_private if entry.is_private else write_atomically)(folder / entry.name, content)
        if entry.modified_ns is not None:
            os.utime(folder / entry.name, ns=(entry.modified_ns, entry.modified_ns))
    site = Site.open(folder)
    site.update(restored_from=index.date)
    complete(site)
    return site


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_RECORD_BYTES:
            raise InputError(path, f"is over {MAX_RECORD_BYTES >> 20} MB", "Move it out of the site's folder")
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            path, f"cannot read the file ({error.strerror})", "Mend that, or move it away"
        ) from error


def _unpacked(backup: BackupFile) -> tuple[_Index, Iterator[bytes]]:
    """The index, and its files' contents in order."""
    records = backup.records()
    if not backup.is_first_version:
        return _Index.model_validate_json(next(records)), records
    whole = _FirstVersion.model_validate_json(next(records))
    texts = whole.private | whole.public
    files = [_Entry(name=name, is_private=name in whole.private) for name in texts]
    return _Index(date=whole.date, files=files, verdicts=[]), map(base64.b64decode, texts.values())
