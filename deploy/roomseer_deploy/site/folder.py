"""Where everything lies in a site's folder."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from pydantic_core import to_jsonable_python

from roomseer_deploy.site.authority import Authority
from roomseer_deploy.site.keys import (
    RESTORE_IT,
    read_certificate,
    read_sample_key,
    read_signing_key,
    read_tls_key,
)
from roomseer_deploy.site.settings import SiteSettings, Stage
from roomseer_deploy.site.storage import read_document, set_values, write_private
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.config.device import Config
from roomseer_edge.config.strict import suggestion
from roomseer_edge.config.toml import read_toml
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text, write_atomically
from roomseer_edge.core.names import in_reading_order
from roomseer_edge.pipeline.rule_checks import read_config
from roomseer_edge.updates.trust import Signer

SITE_FILE, DEVICE_FILE = "site.toml", "device.toml"
CA_FILE, DEVICE_CERTIFICATE, DEVICE_KEY = "ca.crt", "device.crt", "device.key"
SEAL_KEY = "seal.key"
# No device can have these names. Both readers' are parts of a topic, for a reason that `access.py` gives.
OPERATOR, CONSUMER, HOME_ASSISTANT = "roomseer.operator", "roomseer", "roomseer.home-assistant"
ALERT_READER = "roomseer/{site}"
ACCOUNTS = {
    OPERATOR: "operator",
    CONSUMER: "alerts",
    HOME_ASSISTANT: "home-assistant",
    ALERT_READER: "alerts-only",
}
"""User name, with the site's name left open -> the name of its password's file."""


class Site:
    """A site's folder: its settings, its keys, its devices' configs and the addresses of its broker."""

    def __init__(self, folder: Path, settings: SiteSettings) -> None:
        self.folder = folder.absolute()
        self.settings = settings
        self.secrets_folder = self.folder / "secrets"
        self.broker_folder = self.folder / "broker"
        self.devices_folder = self.folder / "devices"
        self.rules_folder = self.folder / "rules"
        self.samples_folder = self.folder / "samples"
        self.bundles_folder = self.folder / "bundles"
        self.dashboard_folder = self.folder / "dashboard"
        self.sample_key_file = self.secrets_folder / "samples.key"
        self.ca_file = self.folder / CA_FILE
        self.authority_key_file = self.secrets_folder / "authority.key"
        self.broker_certificate_file = self.broker_folder / "broker.crt"
        self.ssh_private_key = self.secrets_folder / "ssh_ed25519"

    @classmethod
    def open(cls, folder: Path) -> "Site":
        path = folder / SITE_FILE
        if not path.is_file():
            remedy = "Name the site's folder with --site, or make one with `roomseer site init`"
            raise InputError(folder.absolute(), f"holds no {SITE_FILE}", remedy)
        return cls(folder, SiteSettings.checked(read_toml(path), path))

    def update(self, **values: Any) -> None:
        """Changes `site.toml`, keeping its comments."""
        path = self.folder / SITE_FILE
        document = read_document(path)
        set_values(document, to_jsonable_python(values))
        self.settings = SiteSettings.checked(document.unwrap(), path)
        write_atomically(path, document.as_string().encode())

    def update_devices(self, **values: Any) -> None:
        """Changes every `device.toml`, or none if one cannot be read."""
        documents = {path: read_document(path) for path in map(self.device_config_path, self.device_names)}
        for path, document in documents.items():
            set_values(document, values)
            write_private(path, document.as_string())

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def zone(self) -> ZoneInfo:
        """Of the site as a whole. A room may have its own."""
        return ZoneInfo(self.settings.time_zone or "UTC")

    @property
    def device_names(self) -> list[str]:
        names = {path.parent.name for path in self.devices_folder.glob(f"*/{DEVICE_FILE}")}
        return in_reading_order(names - self.revoked_names)

    @property
    def revoked_names(self) -> set[str]:
        return {entry.device for entry in self.settings.revocations if entry.stage != "replaced"}

    @property
    def revoked_serials(self) -> set[str]:
        return {serial for entry in self.settings.revocations for serial in entry.serials}

    def set_revocation_stage(self, names: Collection[str], stage: Stage) -> None:
        self.update(
            revocations=[
                entry.model_copy(update={"stage": stage})
                if entry.device in names and entry.stage != "replaced"
                else entry
                for entry in self.settings.revocations
            ]
        )

    def device_config_path(self, name: str) -> Path:
        if name in self.revoked_names:
            remedy = f"To give its name to a new device, run `roomseer site add {name} --replace`"
            raise InputError(name, "was revoked", remedy)
        path = self.devices_folder / name / DEVICE_FILE
        if path.parent.name != name or not path.is_file():
            known = self.device_names
            remedy = suggestion(name, known) if known else "Add it with `roomseer site add`"
            raise InputError(name, f"is no device of the site {self.name}", remedy)
        return path

    def device_config(self, name: str) -> Config:
        path = self.device_config_path(name)
        config = read_config(path)
        if (config.site, config.device) != (self.name, name):
            remedy = (
                f'Write site = "{self.name}" and device = "{name}"; `roomseer site add` makes new devices'
            )
            raise InputError(path, f"is that of {config.site}/{config.device}", remedy)
        return config

    def signing_key_file(self, generation: int) -> Path:
        """Each key has a file of its own, so that a rotation that is cut short loses neither."""
        return self.secrets_folder / f"signing-{generation + 1}.key"

    def signer(self) -> Signer:
        path = self.signing_key_file(len(self.settings.successions))
        signer = Signer(read_signing_key(path), self.settings.successions)
        if signer.public_key != self.settings.signing_key:
            raise InputError(path, f"is not the signing_key of {SITE_FILE}", RESTORE_IT)
        return signer

    def sample_key(self) -> X25519PrivateKey:
        if not (self.settings.sample_key or self.sample_key_file.exists()):
            remedy = "Run `roomseer site init --keep-samples`, and then `roomseer push --settings`"
            raise InputError(self.folder, "its devices keep no samples", remedy)
        return read_sample_key(self.sample_key_file)

    def authority(self) -> Authority:
        return Authority(read_tls_key(self.authority_key_file), read_certificate(self.ca_file))

    @property
    def ssh_public_key(self) -> str:
        return read_text(self.ssh_private_key.with_suffix(".pub")).strip()

    def password_file(self, account: str) -> Path:
        return self.secrets_folder / f"{ACCOUNTS[account]}.password"

    def operator_addresses(self) -> list[BrokerAddress]:
        """The present broker first, then those that the site has moved from."""
        return list(dict.fromkeys(map(self.operator_address, self.settings.addresses)))

    def operator_address(self, broker: BrokerAddress) -> BrokerAddress:
        return self._login(OPERATOR, broker)

    def consumer_address(self) -> BrokerAddress:
        """Read-only, except on an existing broker, where the site has only the operator's account."""
        return self.account_address(CONSUMER)

    def account_address(self, account: str) -> BrokerAddress:
        return self._login(account, self.settings.addresses[0])

    def expiries(self) -> dict[str, datetime]:
        """Empty on an existing broker, whose certificates are not the site's."""
        if self.settings.existing_broker:
            return {}
        files = {"the authority": self.ca_file, "the broker": self.broker_certificate_file}
        files |= {name: self.devices_folder / name / DEVICE_CERTIFICATE for name in self.device_names}
        return {holder: read_certificate(path).not_valid_after_utc for holder, path in files.items()}

    def _login(self, account: str, address: BrokerAddress) -> BrokerAddress:
        if self.settings.existing_broker:
            return address.with_files(
                ca_file=self.ca_file if address.tls and self.ca_file.exists() else None,
                password_file=self.password_file(OPERATOR) if address.username else None,
            )
        assert self.settings.account_port
        address = replace(address, port=self.settings.account_port, username=account.format(site=self.name))
        return address.with_files(self.ca_file, password_file=self.password_file(account))
