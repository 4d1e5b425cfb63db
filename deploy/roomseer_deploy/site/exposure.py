"""The passwords that a lost or stolen device gives away, and the other devices that use them."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from roomseer_deploy.site.folder import DEVICE_FILE, OPERATOR, Site
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Password:
    description: str = field(compare=False)
    value: str = field(repr=False)


def exposed_passwords(site: Site, name: str) -> dict[str, list[str]]:
    """A description of each password that the device held -> the others who use the same."""
    others = {other: _passwords(site, other) for other in site.device_names if other != name}
    if site.settings.existing_broker and (password := site.account_address(OPERATOR).read_password()):
        others["this workstation"] = [_Password("", password)]
    return {
        password.description: [other for other, held in others.items() if password in held]
        for password in _passwords(site, name)
    }


def passwords_of(config: Config) -> dict[str, str]:
    """Those that a device's settings hold, by their descriptions."""
    passwords = {f"the password of the Wi-Fi {config.wifi_ssid!r}": config.read_wifi_password()}
    with suppress(ValueError):  # no camera opens by such an address
        camera = urlsplit(config.source)
        passwords[f"the password of the camera {camera.hostname}"] = unquote(camera.password or "")
    if broker := config.broker_address():
        passwords[f"the password of the broker's account {broker.username}"] = broker.read_password()
    return {description: password for description, password in passwords.items() if password}


def _passwords(site: Site, name: str) -> list[_Password]:
    try:
        passwords = passwords_of(Config.read(site.devices_folder / name / DEVICE_FILE))
    except InputError as error:
        logger.warning("The passwords of %s are not known. %s", name, error)
        return []
    return [_Password(description, value) for description, value in passwords.items()]
