"""`site init`: makes a site, or makes again what can be derived from one."""

import logging
import re
import secrets
from pathlib import Path
from typing import Any

import tomlkit
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from roomseer_deploy.site.authority import Authority
from roomseer_deploy.site.folder import ACCOUNTS, OPERATOR, SITE_FILE, Site
from roomseer_deploy.site.keys import key_bytes, new_ssh_key
from roomseer_deploy.site.mosquitto import write_broker_folder
from roomseer_deploy.site.places import local_time_zone
from roomseer_deploy.site.routes_file import BLANK_ROUTES, ROUTES_FILE
from roomseer_deploy.site.settings import SiteSettings
from roomseer_deploy.site.storage import make_private_folder, write_private
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import check_writable, read_text, write_atomically
from roomseer_edge.core.places import country_of
from roomseer_edge.updates.trust import Signer

logger = logging.getLogger(__name__)

DEFAULT_NAME = "office"
_AWS_IOT = re.compile(r"\.iot\.[\w-]+\.amazonaws\.com")
# Any device.toml may gain a camera's password by hand, and a list of rooms holds those of the Wi-Fi.
# Calendars hold titles and attendees, and reports tell when rooms were in use.
_NOT_FOR_GIT = (
    "/secrets/",
    "/broker/",
    "/devices/",
    "/dashboard/",
    "/samples/",
    "/bundles/",
    "/retrained/",
    "*.[cC][sS][vV]",
    "*.[iI][cC][sS]",
    "*-usage-*.html",
    "*.xlsx",
    "*.ods",
    "*.img",
    "*.backup",
)


def init_site(
    folder: Path,
    broker: str | None = None,
    *,
    name: str | None = None,
    existing: bool = False,
    password: str | None = None,
    ca_file: Path | None = None,
    account_port: int | None = None,
    broker_dir: Path | None = None,
    **defaults: str | None,
) -> Site:
    """Make a site. If one is already there, keep every key and change only what is given.

    `defaults` are those of `site.toml` for the rooms, such as `time_zone` and `tasks`.
    """
    site = Site.open(folder) if (folder / SITE_FILE).exists() else None
    is_existing = existing or bool(site and site.settings.existing_broker)
    if (account_port or broker_dir) if is_existing else (password or ca_file):
        remedy = (
            "Give --ca-file and --password-file only with it, --account-port and --broker-dir only without"
        )
        raise InputError("--existing", "does not fit the other options", remedy)
    options = {
        "name": name,
        "broker": broker and site_url(broker, is_existing),
        "existing_broker": existing or None,
        "account_port": account_port,
        "broker_dir": broker_dir and str(broker_dir),
        **defaults,
    }
    given = {key: value for key, value in options.items() if value is not None}
    if ca_file:
        BrokerAddress.parse(broker or (site.settings.broker if site else "")).with_files(ca_file)

    if site:
        _change(site, given)
    else:
        site = _create(folder, given)
    if password:
        write_private(site.password_file(OPERATOR), password + "\n")
    if ca_file:
        write_atomically(site.ca_file, read_text(ca_file).encode())
    complete(site)
    return site


def site_url(url: str, is_existing: bool) -> str:
    address = BrokerAddress.parse(url)
    url = url.strip().rstrip("/")
    if not (address.tls or is_existing):
        url = "mqtts://" + url.partition("://")[2]
        logger.warning("The site's own broker always uses TLS, so the URL begins with mqtts://.")
    if _AWS_IOT.search(address.host):
        logger.warning(
            "AWS IoT Core gives no retained messages to a subscription with a wildcard. So `status` will "
            "miss devices, and a device will miss what was pushed while it was offline. Use another broker."
        )
    return url


def complete(site: Site) -> None:
    """Writes all that follows from the site's keys and settings."""
    hide_from_git(site.folder)
    site.signer()
    site.rules_folder.mkdir(exist_ok=True)
    if not (site.folder / ROUTES_FILE).exists():  # an editor would make it readable by all
        write_private(site.folder / ROUTES_FILE, BLANK_ROUTES)
    if not site.settings.existing_broker:
        for account in ACCOUNTS:
            if not site.password_file(account).exists():
                write_private(site.password_file(account), secrets.token_hex(24) + "\n")
        write_broker_folder(site)


def _change(site: Site, given: dict[str, Any]) -> None:
    wanted = SiteSettings.checked(site.settings.model_dump() | given, "site init")
    if (wanted.name, wanted.existing_broker) != (site.name, site.settings.existing_broker):
        kind = "an existing" if site.settings.existing_broker else "its own"
        cause = f"is already the site {site.name}, on {kind} broker"
        raise InputError(site.folder, cause, "Make the other site in another folder")
    if wanted.addresses != site.settings.addresses and site.device_names:
        remedy = "To change that, run `roomseer site move URL`"
        raise InputError(site.folder, f"has devices that call {site.settings.broker}", remedy)
    site.update(**wanted.model_dump(include=set(given)))


def _create(folder: Path, given: dict[str, Any]) -> Site:
    if "broker" not in given:
        raise InputError("--broker", "is needed for a new site", "Write --broker mqtts://HOST")
    signing_key = Ed25519PrivateKey.generate()
    fields = {"version": 1, "name": DEFAULT_NAME, "time_zone": local_time_zone()} | given
    fields["signing_key"] = Signer(signing_key).public_key
    if "existing_broker" not in given:
        fields.setdefault("account_port", BrokerAddress.parse(given["broker"]).port + 1)
    settings = SiteSettings.checked(fields, "site init")
    settings = settings.model_copy(
        update={"wifi_country": settings.wifi_country or country_of(settings.time_zone)}
    )
    site = Site(folder, settings)
    for taken in (site.secrets_folder, site.broker_folder, site.devices_folder, site.ca_file):
        if taken.exists():
            remedy = f"Put its {SITE_FILE} back, or choose another folder with --site"
            raise InputError(taken, f"is already there, without a {SITE_FILE}", remedy)

    check_writable(folder)
    hide_from_git(folder)
    make_private_folder(site.devices_folder)
    write_private(site.signing_key_file(0), key_bytes(signing_key))
    _write_ssh_key(site)
    if not settings.existing_broker:
        authority = Authority.create(site.name)
        write_private(site.authority_key_file, key_bytes(authority.key))
        write_atomically(site.ca_file, authority.certificate.public_bytes(Encoding.PEM))
    text = tomlkit.dumps(settings.model_dump(mode="json", exclude_defaults=True))
    write_atomically(folder / SITE_FILE, f"# A roomseer site. This file holds no secret.\n{text}".encode())
    return site


def _write_ssh_key(site: Site) -> None:
    private, public = new_ssh_key()
    write_private(site.ssh_private_key, private)
    write_private(site.ssh_private_key.with_suffix(".pub"), f"{public} roomseer-{site.name}\n")


def hide_from_git(folder: Path) -> None:
    path = folder / ".gitignore"
    lines = read_text(path).splitlines() if path.exists() else []
    if missing := [pattern for pattern in _NOT_FOR_GIT if pattern not in lines]:
        write_atomically(path, "\n".join([*lines, *missing, ""]).encode())
