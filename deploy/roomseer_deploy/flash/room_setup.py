"""The part of a kit that is one room's own: its settings, its keys and its bundle."""

import filecmp
import json
import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

from roomseer_deploy.flash.software import Files
from roomseer_deploy.installer import kit
from roomseer_deploy.installer.network import NetworkSettings
from roomseer_deploy.site.flashed import FlashRecord, flash_record, save_flash_record
from roomseer_deploy.site.folder import DEVICE_FILE, Site
from roomseer_deploy.site.host_keys import pin_host_keys
from roomseer_deploy.site.operator_password import check_not_shared
from roomseer_deploy.site.shipped import flashed_path, note_flash
from roomseer_deploy.site.storage import read_document, set_values
from roomseer_edge.config.device import Config
from roomseer_edge.config.strict import as_input_error
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.stamps import Stamp, stamp_of
from roomseer_edge.updates.sealing import PackedSettings

BUNDLE_FILE = "bundle.zip"


@dataclass(frozen=True)
class RoomSetup:
    """One room's settings, keys and bundle, checked and ready to go into its device's kit."""

    config: Config
    network: NetworkSettings
    bundle: Path
    record: FlashRecord = field(repr=False)
    files: Files = field(repr=False)

    @classmethod
    def read(cls, site: Site, name: str, bundle: Path) -> "RoomSetup":
        config, path = site.device_config(name), site.device_config_path(name)
        check_not_shared(site, config)
        network = _network(config, path)
        serial = int(time.time() * 1000)
        settings = _settings(config, path, serial) | {BUNDLE_FILE: _read_shared(bundle, stamp_of(bundle))}
        _check_for_site_secrets(settings, site, path)
        files = {f"{kit.SETTINGS}/{name}": content for name, content in settings.items()}
        files[kit.NETWORK] = json.dumps({"version": 1} | asdict(network)).encode()
        return cls(config, network, bundle, FlashRecord.of(site, config, serial), files)

    @property
    def name(self) -> str:
        return self.config.device

    @property
    def identity(self) -> str:
        return f"{self.config.site}/{self.name}"

    @property
    def size_bytes(self) -> int:
        return sum(map(len, self.files.values()))

    def is_on_a_card(self, site: Site) -> bool:
        """Whether the room was last flashed with just these settings, keys and bundle."""
        record, bundle = flash_record(site, self.name), flashed_path(site, self.name)
        if not (record and bundle and filecmp.cmp(bundle, self.bundle, shallow=False)):
            return False
        return PackedSettings.unsealed(record.sealed, self.config) == PackedSettings.of(self.config)

    def note_as_flashed(self, site: Site, host_keys: Sequence[str]) -> None:
        """Call it only for a whole card, since a pinned key alone can count as a flash."""
        note_flash(site, self.name, self.bundle)
        pin_host_keys(site, self.name, host_keys)
        save_flash_record(site, self.name, self.record)


def host_name(device: str) -> str:
    return device.lower().replace("_", "-")[:63].strip("-") or "roomseer"


def _network(config: Config, path: Path) -> NetworkSettings:
    if config.wifi_ssid and not config.wifi_country:
        raise InputError(path, "has Wi-Fi without a country", 'Add a line such as wifi_country = "DE"')
    password = config.read_wifi_password()
    try:
        return NetworkSettings(
            config.wifi_ssid or None, password or None, config.wifi_country, config.time_server
        )
    except ValueError as error:
        raise as_input_error(path, error) from None


def _settings(config: Config, path: Path, serial: int) -> Files:
    """device.toml as it is installed, and only the files that it names, all in one folder."""
    files: Files = {}
    names: dict[str, str | None] = {"bundle": BUNDLE_FILE, "state_dir": None}
    for key, value in config:
        if isinstance(value, Path) and key not in names:
            taken = {name.lower() for name in (*files, DEVICE_FILE, BUNDLE_FILE)}
            fits_fat = (
                re.fullmatch(r"[\w-]+(\.[\w-]+)*", value.name, re.ASCII) and value.name.lower() not in taken
            )
            name = names[key] = value.name if fits_fat else key
            files[name] = _read(value)
    document = read_document(path)
    set_values(document, {**names, "flashed_serial": serial})
    return files | {DEVICE_FILE: document.as_string().encode()}


def _check_for_site_secrets(settings: Files, site: Site, path: Path) -> None:
    for secret in (
        *site.secrets_folder.glob("*.key"),
        *site.broker_folder.glob("*.key"),
        site.ssh_private_key,
    ):
        content = _read(secret).strip()
        for name in settings:
            if content and content in settings[name]:
                cause = f"its file {name} holds the site's own {secret.name}, which no device may have"
                raise InputError(path, cause, "Name the device's own file")


@lru_cache(maxsize=4)
def _read_shared(path: Path, stamp: Stamp) -> bytes:
    """Many rooms hold one copy of their bundle in memory, for as long as the file stays the same."""
    return _read(path)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(path, f"cannot read the file ({error.strerror})", "Check the path") from error
