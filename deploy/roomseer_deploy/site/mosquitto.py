"""The folder of the site's own Mosquitto: its configuration, certificate, passwords and access rules."""

import base64
import hashlib

from cryptography import x509

from roomseer_deploy.site.access import access_rules
from roomseer_deploy.site.authority import host_entry
from roomseer_deploy.site.folder import ACCOUNTS, ALERT_READER, CA_FILE, Site
from roomseer_deploy.site.keys import (
    key_bytes,
    new_key,
    read_certificate,
    read_tls_key,
)
from roomseer_deploy.site.settings import is_loopback
from roomseer_deploy.site.storage import make_private_folder, write_private
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text
from roomseer_edge.mqtt.limits import MAX_PACKET_BYTES

CONFIGURATION, DATA, PID_FILE = "mosquitto.conf", "data", "data/mosquitto.pid"
_KEY, _REVOCATION_LIST = "broker.key", "revoked.crl"
_OWN_LINES = "# Your own settings go below this line. roomseer rewrites those above it.\n"
_HASH_ITERATIONS = 101
"""Mosquitto's own number. The passwords are random, and too long to guess."""


def write_broker_folder(site: Site, renew_certificate: bool = False) -> bool:
    """Write Mosquitto's files from the site's settings. Returns whether anything changed."""
    folder = site.broker_folder
    make_private_folder(folder / DATA)
    files = {
        CA_FILE: read_text(site.ca_file),
        "acl": access_rules(site.name, site.revoked_names),
        "passwords": "".join(_password_line(site, account) for account in ACCOUNTS),
        CONFIGURATION: _configuration(site),
    }
    changes = [_write_certificate(site, renew_certificate), _write_revocation_list(site)]
    return any(changes + [write_private(folder / name, text) for name, text in files.items()])


def loopback_addresses(site: Site) -> list[str]:
    """Empty if any of the site's addresses can be reached from elsewhere."""
    hosts = {
        "127.0.0.1" if address.host == "localhost" else address.host for address in site.settings.addresses
    }
    return sorted(hosts) if all(map(is_loopback, hosts)) else []


def _write_certificate(site: Site, renew: bool) -> bool:
    key_file, certificate_file = site.broker_folder / _KEY, site.broker_certificate_file
    hosts = dict.fromkeys(address.host for address in site.settings.addresses)
    if not key_file.exists():
        write_private(key_file, key_bytes(new_key()))
    elif certificate_file.exists() and not renew:
        names = read_certificate(certificate_file).extensions.get_extension_for_class(
            x509.SubjectAlternativeName
        )
        if set(names.value) == {host_entry(host) for host in hosts}:
            return False
    return write_private(certificate_file, site.authority().certify_broker(hosts, read_tls_key(key_file)))


def _write_revocation_list(site: Site) -> bool:
    """It only ever grows, whatever an older `site.toml` says."""
    path = site.broker_folder / _REVOCATION_LIST
    serials = {int(serial, 16) for serial in site.revoked_serials}
    if path.exists():
        try:
            listed = {entry.serial_number for entry in x509.load_pem_x509_crl(path.read_bytes())}
        except ValueError:
            raise InputError(path, "is damaged", "Delete it, and run `roomseer site init`") from None
        if serials <= listed:
            return False
        serials |= listed
    return write_private(path, site.authority().revocation_list(serials))


def _password_line(site: Site, account: str) -> str:
    if account == ALERT_READER and not site.password_file(account).exists():
        return ""  # a site from 0.1.0 gains it with `site init`
    login = site.account_address(account)
    password = login.read_password() or ""
    salt = hashlib.sha256(site.ca_file.read_bytes() + account.encode()).digest()[:12]
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, _HASH_ITERATIONS)
    fields = (base64.b64encode(part).decode() for part in (salt, digest))
    return f"{login.username}:$7${_HASH_ITERATIONS}${'$'.join(fields)}\n"


def _configuration(site: Site) -> str:
    folder = site.settings.broker_dir or site.broker_folder.resolve()
    user = "mosquitto" if site.settings.broker_dir else site.broker_folder.owner()
    interfaces = loopback_addresses(site) or [""]
    device_ports = dict.fromkeys(address.port for address in site.settings.addresses)
    tls = f"certfile {folder / site.broker_certificate_file.name}\nkeyfile {folder / _KEY}\n"
    general = f"""\
# The broker of the roomseer site {site.name}. If this folder moves, run `roomseer site init` again.
user {user}
pid_file {folder / PID_FILE}
allow_anonymous false
password_file {folder / "passwords"}
acl_file {folder / "acl"}
max_packet_size {MAX_PACKET_BYTES}
set_tcp_nodelay true
# Or what a revoked device retained would be hidden from the command that clears it.
check_retain_source false

# Alerts wait for a subscriber with a persistent session. Devices repeat what a crash loses.
persistence true
persistence_location {folder / DATA}/
autosave_interval 60
max_queued_messages 100000
persistent_client_expiration 90d
"""
    for_devices = f"""\
# Devices: the name in the certificate is both user and client id, so none can displace another.
{tls}cafile {folder / CA_FILE}
crlfile {folder / _REVOCATION_LIST}
require_certificate true
use_identity_as_username true
use_username_as_clientid true
"""
    listeners = dict.fromkeys(device_ports, for_devices) | {
        site.settings.account_port: f"# Accounts, with passwords.\n{tls}"
    }
    sections = [
        f"listener {port} {interface}".rstrip() + f"\n{lines}"
        for port, lines in listeners.items()
        for interface in interfaces
    ]
    path = site.broker_folder / CONFIGURATION
    own_lines = read_text(path).partition(_OWN_LINES)[2] if path.exists() else ""
    return "\n".join([general, *sections, _OWN_LINES + own_lines])
