"""The bundles that a site has pushed and flashed. Their copies in `bundles/` are what it builds on next."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.storage import write_private
from roomseer_edge.bundle.manifest import Manifest
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.strict import Table
from roomseer_edge.core.errors import InputError
from roomseer_edge.updates.instructions import Parcel, digest

Histories = Mapping[str, list[Parcel]]
"""By device: what it was pushed and has not given up, oldest first."""
_RECORD, _FLASHED = "pushed.json", "flashed"


class _Record(Table):
    v: Literal[1] = 1
    histories: dict[str, list[Parcel]]


def parcel_of(path: Path) -> Parcel:
    return parcel_for(path.read_bytes(), Bundle.read(path).manifest)


def parcel_for(content: bytes, manifest: Manifest) -> Parcel:
    return Parcel(
        sha256=hashlib.sha256(content).hexdigest(),
        size_bytes=len(content),
        format_version=manifest.format_version,
        version=manifest.version,
        room=manifest.room,
    )


def pushed_path(site: Site, bundle_id: str) -> Path:
    return site.bundles_folder / f"{bundle_id}.zip"


def pushed_paths(site: Site) -> list[Path]:
    """Oldest first."""
    return sorted(site.bundles_folder.glob("[!.]*.zip"), key=lambda path: path.stat().st_mtime)


def read_histories(site: Site) -> Histories:
    """As they stood when a command last asked the broker."""
    path = site.bundles_folder / _RECORD
    try:
        return _Record.model_validate_json(path.read_bytes()).histories
    except FileNotFoundError:
        return {}
    except ValidationError:
        raise InputError(path, "is damaged, or from a newer roomseer", "Delete it") from None


def write_histories(site: Site, histories: Histories) -> None:
    write_private(site.bundles_folder / _RECORD, _Record(histories=dict(histories)).model_dump_json())


def newest_parcel(site: Site, room: str | None = None) -> Parcel | None:
    """The last push for all rooms, unless this room has an adaptation of its own.

    Without a record, as in a site of roomseer 0.1.0, the newest copy counts as the last push.
    """
    if not (histories := read_histories(site)):
        parcels = map(parcel_of, reversed(pushed_paths(site)))
        return next((parcel for parcel in parcels if parcel.room in (None, room)), None)
    if (own := histories.get(room or "")) and own[-1].room:
        return own[-1]
    shared = (parcel for history in histories.values() for parcel in history if not parcel.room)
    return max(shared, key=lambda parcel: parcel.serial, default=None)


def note_flash(site: Site, room: str, bundle: Path) -> None:
    """Rooms share a copy, which a small file of each names."""
    content, folder = bundle.read_bytes(), site.bundles_folder / _FLASHED
    write_private(folder / f"{digest(content)}.zip", content)
    write_private(folder / f"{room}.txt", digest(content))


def flashed_path(site: Site, room: str) -> Path | None:
    note = site.bundles_folder / _FLASHED / f"{room}.txt"
    path = note.with_name(f"{note.read_text()}.zip") if note.is_file() else None
    return path if path and path.is_file() else None
