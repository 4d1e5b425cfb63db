"""`site move`: a new address for the broker."""

from pathlib import Path

from roomseer_deploy.site.creation import site_url
from roomseer_deploy.site.folder import CA_FILE, Site
from roomseer_deploy.site.mosquitto import write_broker_folder
from roomseer_deploy.site.settings import SiteSettings
from roomseer_deploy.site.storage import read_document, set_values, write_private
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text, write_atomically


def move_site(site: Site, url: str, ca_file: Path | None = None) -> None:
    """Point the site and its devices' configs at a new broker.

    The former address stays known and served, since devices that are offline will call there.
    """
    before = site.settings
    url = site_url(url, before.existing_broker)
    SiteSettings.checked(before.model_dump() | {"broker": url}, "site move")
    address, present = BrokerAddress.parse(url).with_files(ca_file), before.addresses[0]
    if ca_file and not before.existing_broker:
        raise InputError("--ca-file", "is only for an existing broker", "Leave it out")
    if present.tls and not address.tls:
        raise InputError(url, "would end the encryption", "Write mqtts://")
    if address.username not in (None, present.username):
        raise InputError(url, "names another user, but a move keeps the accounts", "Leave the user out")
    if present.username:
        url = address.url_for(present.username)
    documents = {path: read_document(path) for path in map(site.device_config_path, site.device_names)}
    users = {
        path: BrokerAddress.parse(document.get("broker", url)).username
        for path, document in documents.items()
    }

    if ca_file:
        trusted = read_text(site.ca_file) if site.ca_file.exists() else ""
        write_atomically(site.ca_file, f"{trusted}\n{read_text(ca_file)}".encode())
    known = (before.broker, *before.former_brokers)
    former = [other for other in known if BrokerAddress.parse(other) != BrokerAddress.parse(url)]
    site.update(broker=url, former_brokers=former or None)
    if not before.existing_broker:
        write_broker_folder(site)
    for path, document in documents.items():
        set_values(document, {"broker": address.url_for(user) if (user := users[path]) else url})
        if ca_file:
            write_private(path.parent / CA_FILE, site.ca_file.read_bytes())
            set_values(document, {"ca_file": CA_FILE})
        write_private(path, document.as_string())
