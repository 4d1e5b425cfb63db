"""Encrypts pushed settings for one device alone, since they hold passwords and stay on the broker."""

import base64
import secrets
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from roomseer_edge.config.device import Config
from roomseer_edge.config.strict import Table
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text
from roomseer_edge.updates.instructions import RefusedError

NEVER_PUSHED = {
    "version",
    "site",
    "device",
    "state_dir",
    "bundle",
    "site_key",
    "seal_key_file",
    "flashed_serial",
}
_NONCE_BYTES = 12


class PackedSettings(Table):
    """A config as it is pushed: its fields, and the contents of the files that they name."""

    fields: dict[str, Any]
    files: dict[str, str]
    """The text of each file that a field names."""

    @classmethod
    def of(cls, config: Config) -> "PackedSettings":
        fields = pushable_fields(config)
        files = {key: read_text(path) for key, path in config if key in fields and isinstance(path, Path)}
        return cls(fields={key: value for key, value in fields.items() if key not in files}, files=files)

    def sealed_for(self, config: Config) -> str:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        sealed = _cipher(config).encrypt(nonce, self.model_dump_json().encode(), None)
        return base64.b64encode(nonce + sealed).decode()

    @classmethod
    def unsealed(cls, text: str, config: Config) -> "PackedSettings":
        try:
            sealed = base64.b64decode(text)
            return cls.model_validate_json(
                _cipher(config).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
            )
        except (InvalidTag, ValueError):
            raise RefusedError("the settings were sealed for another device of this name") from None


def pushable_fields(config: Config) -> dict[str, Any]:
    return config.model_dump(mode="json", exclude_unset=True, exclude=NEVER_PUSHED)


def _cipher(config: Config) -> ChaCha20Poly1305:
    remedy = "Restore it from a backup, or flash the device again"
    if config.seal_key_file is None:
        raise InputError(config.device, "has no seal_key_file", remedy)
    try:
        return ChaCha20Poly1305(bytes.fromhex(read_text(config.seal_key_file)))
    except ValueError:
        raise InputError(config.seal_key_file, "is not a key", remedy) from None
