"""A device's certificate, and its renewal."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from roomseer_edge.config.device import Config
from roomseer_edge.updates.instructions import RefusedError


def expiry(config: Config) -> datetime | None:
    with suppress(OSError, ValueError):
        return _read(config.certificate_file).not_valid_after_utc if config.certificate_file else None
    return None


def is_renewal(pem: str, config: Config) -> bool:
    """False of one that the device already has. One that would lock the device out is refused."""
    if not (config.certificate_file and config.ca_file):
        raise RefusedError("the device does not log in with a certificate")
    try:
        new, old = x509.load_pem_x509_certificate(pem.encode()), _read(config.certificate_file)
        new.verify_directly_issued_by(_read(config.ca_file))
    except (ValueError, TypeError, InvalidSignature):
        raise RefusedError("the certificate is not from this device's authority") from None
    if (new.public_key(), new.subject) != (old.public_key(), old.subject):
        raise RefusedError("the certificate is for another device of this name")
    return new.not_valid_after_utc > old.not_valid_after_utc


def with_certificate(config: Config, renewed: Path) -> Config:
    """Unless the config has since been given a later one, or another key."""
    with suppress(OSError, RefusedError):
        if is_renewal(renewed.read_text(), config):
            return config.model_copy(update={"certificate_file": renewed})
    return config


def _read(path: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(path.read_bytes())
