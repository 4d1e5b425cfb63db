"""Making and reading a site's keys and certificates."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
    load_pem_private_key,
)

from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text

RESTORE_IT = "Take it from a backup, with `roomseer site restore` into another folder"

TlsKey = ec.EllipticCurvePrivateKey


def new_key() -> TlsKey:
    return ec.generate_private_key(ec.SECP256R1())


def new_ssh_key() -> tuple[bytes, str]:
    """The private and the public half, as OpenSSH writes them."""
    key = Ed25519PrivateKey.generate()
    private = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    return private, key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def key_bytes(key: TlsKey | Ed25519PrivateKey | X25519PrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def read_tls_key(path: Path) -> TlsKey:
    key: TlsKey = _read_key(path, TlsKey)
    return key


def read_signing_key(path: Path) -> Ed25519PrivateKey:
    key: Ed25519PrivateKey = _read_key(path, Ed25519PrivateKey)
    return key


def read_sample_key(path: Path) -> X25519PrivateKey:
    key: X25519PrivateKey = _read_key(path, X25519PrivateKey)
    return key


def read_certificate(path: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(read_text(path).encode())
    except ValueError:
        raise InputError(path, "holds no certificate", RESTORE_IT) from None


def _read_key(path: Path, kind: type) -> Any:
    with suppress(FileNotFoundError, ValueError, TypeError):
        if isinstance(key := load_pem_private_key(path.read_bytes(), None), kind):
            return key
    raise InputError(path, "is missing or damaged", RESTORE_IT)
