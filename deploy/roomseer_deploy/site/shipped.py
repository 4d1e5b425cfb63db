"""The bundles that a site has pushed and flashed. Their copies in `bundles/` are what it builds on next."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from roomseer_deploy.site.folder import Site
from roomseer_deploy.site.storage import write_private
from roomseer_edge.bundle.reader import Bundle
from roomseer_edge.config.strict import Table
from roomseer_edge.core.errors import InputError
from roomseer_edge.updates.instructions import Parcel, digest

_RECORD = "shipped.json"
_FLASHED = "flashed"


class _Record(Table):
    """Each bundle is given by its id."""

    v: Literal[1] = 1
    shared: str | None = None
    """The last one that was pushed for any room, unless that failed or was taken back."""
    adapted: dict[str, str] = Field(default_factory=dict)
    """By room, for those that were last pushed one of their own."""
    flashed: dict[str, str] = Field(default_factory=dict)


def pushed_path(site: Site, bundle_id: str) -> Path:
    return site.bundles_folder / f"{bundle_id}.zip"


def pushed_paths(site: Site) -> list[Path]:
    """Oldest first."""
    return sorted(site.bundles_folder.glob("[!.]*.zip"), key=lambda path: path.stat().st_mtime)


def last_pushed(site: Site, room: str | None = None) -> Path | None:
    """For a room, its own adaptation if it has one. The file may be missing."""
    record = _read(site)
    bundle_id = record.adapted.get(room or "", record.shared)
    return pushed_path(site, bundle_id) if bundle_id else None


def last_flashed(site: Site, room: str) -> Path | None:
    bundle_id = _read(site).flashed.get(room)
    return _flashed_path(site, bundle_id) if bundle_id else None


def note_pushes(site: Site, histories: Sequence[Sequence[Parcel]]) -> None:
    """A history is what one device was pushed and has not given up, oldest first."""
    shared = [parcel for history in histories for parcel in history if not parcel.room]
    changes = {
        "shared": max(shared, key=lambda parcel: parcel.serial).id if shared else None,
        "adapted": {last.room: last.id for history in histories for last in history[-1:] if last.room},
    }
    _write(site, _read(site).model_copy(update=changes))


def note_flash(site: Site, room: str, bundle: Path) -> None:
    content, record = bundle.read_bytes(), _read(site)
    write_private(_flashed_path(site, digest(content)), content)
    _write(site, record.model_copy(update={"flashed": record.flashed | {room: digest(content)}}))


def _flashed_path(site: Site, bundle_id: str) -> Path:
    return site.bundles_folder / _FLASHED / f"{bundle_id}.zip"


def _read(site: Site) -> _Record:
    path = site.bundles_folder / _RECORD
    try:
        return _Record.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return _by_age(site)
    except ValidationError:
        raise InputError(path, "is damaged, or from a newer roomseer", "Delete it") from None


def _by_age(site: Site) -> _Record:
    """Without a record, as in a site of roomseer 0.1.0, the newest copies count as the last pushed."""
    shared, adapted = None, {}
    for path in pushed_paths(site):
        if room := Bundle.read(path).manifest.room:
            adapted[room] = path.stem
        else:
            shared = path.stem
    return _Record(shared=shared, adapted=adapted)


def _write(site: Site, record: _Record) -> None:
    write_private(site.bundles_folder / _RECORD, record.model_dump_json(indent=1))
