"""`site renew`: new certificates for the same keys, and a successor to the signing key."""

import ssl
from collections.abc import Sequence
from datetime import timedelta

from cryptography import x509

from roomseer_deploy.site.broker_process import reload_broker
from roomseer_deploy.site.folder import DEVICE_CERTIFICATE, DEVICE_KEY, Site
from roomseer_deploy.site.keys import (
    key_bytes,
    read_certificate,
    read_tls_key,
)
from roomseer_deploy.site.mosquitto import write_broker_folder
from roomseer_deploy.site.retained import PATIENCE_S
from roomseer_deploy.site.storage import write_private


def renew_devices(site: Site, names: Sequence[str]) -> None:
    authority = site.authority()
    folders = [site.device_config_path(name).parent for name in names]
    keys = {folder: read_tls_key(folder / DEVICE_KEY) for folder in folders}
    for folder, key in keys.items():
        write_private(folder / DEVICE_CERTIFICATE, authority.certify_device(folder.name, key))


def renew_broker(site: Site) -> bool:
    """Renew the broker's certificate.

    Returns whether the broker has reloaded it, or already shows one that was renewed within a day.
    """
    write_broker_folder(site, renew_certificate=True)
    if reload_broker(site):
        return True
    address = site.consumer_address()
    try:
        shown = ssl.get_server_certificate((address.host, address.port), timeout=PATIENCE_S)
    except OSError:
        return False
    shown_end = x509.load_pem_x509_certificate(shown.encode()).not_valid_after_utc
    return shown_end > read_certificate(site.broker_certificate_file).not_valid_after_utc - timedelta(days=1)


def rotate_signing_key(site: Site) -> None:
    """Replace the key that signs updates.

    Devices in the field follow the succession. New cards trust the new key alone.
    """
    successor = site.signer().succeeded()
    generation = len(successor.successions)
    write_private(site.signing_key_file(generation), key_bytes(successor.private_key))
    site.update(signing_key=successor.public_key, successions=successor.successions)
    site.signing_key_file(generation - 1).unlink()
    site.update_devices(site_key=successor.public_key)
