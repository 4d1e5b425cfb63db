"""Which rooms have been flashed, and with which settings.

A record names the device's key, so it lapses by itself when the room gets new keys.
"""

from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from roomseer_deploy.site.folder import SEAL_KEY, Site
from roomseer_deploy.site.host_keys import pinned_host_keys
from roomseer_deploy.site.storage import write_private
from roomseer_edge.config.device import Config
from roomseer_edge.config.strict import Table
from roomseer_edge.core.errors import InputError
from roomseer_edge.updates.instructions import digest
from roomseer_edge.updates.sealing import PackedSettings


class FlashRecord(Table):
    """What a room's card was given. It is saved once the card has been written whole and read back."""

    v: Literal[1] = 1
    serial: int
    """The card's `flashed_serial`: when it was made, in milliseconds since 1970."""
    sealed: str
    """Its settings, as `PackedSettings` seals them."""
    key_id: str
    """A hash of the device's seal key."""

    @classmethod
    def of(cls, site: Site, config: Config, serial: int) -> "FlashRecord":
        sealed = PackedSettings.of(config).sealed_for(config)
        return cls(serial=serial, sealed=sealed, key_id=_key_id(site, config.device))


_RECORD: TypeAdapter[FlashRecord | None] = TypeAdapter(FlashRecord | None)


def save_flash_record(site: Site, name: str, record: FlashRecord | None) -> None:
    """None says that its card has been overwritten. Without a file, its host key would count as a flash."""
    write_private(_path(site, name), _RECORD.dump_json(record))


def flash_record(site: Site, name: str) -> FlashRecord | None:
    """None for a room that is not flashed with its present keys, or that roomseer 0.1.0 flashed."""
    path = _path(site, name)
    try:
        record = _RECORD.validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise InputError(path, "is damaged, or from a newer roomseer", "Delete it") from None
    return record if record and record.key_id == _key_id(site, name) else None


def unflashed_names(site: Site) -> list[str]:
    return [name for name in site.device_names if not is_flashed(site, name)]


def is_flashed(site: Site, name: str) -> bool:
    if _path(site, name).exists():
        return flash_record(site, name) is not None
    # All that 0.1.0 left is one Ed25519 host key for each flash, and it kept those of revoked devices.
    flashes = sum(key.startswith("ssh-ed25519 ") for key in pinned_host_keys(site, name))
    return flashes > replacement_count(site, name)


def replacement_count(site: Site, name: str) -> int:
    """How many units the room has had before its present one."""
    return sum(entry.device == name for entry in site.settings.revocations)


def _key_id(site: Site, name: str) -> str:
    path = site.devices_folder / name / SEAL_KEY
    return digest(path.read_bytes().strip()) if path.exists() else ""


def _path(site: Site, name: str) -> Path:
    """Outside the device's folder, so that a room that is deleted and added again is seen to be new."""
    return site.bundles_folder / "flashed" / f"{name}.json"
