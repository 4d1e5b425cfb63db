"""Keeps the operator's password off every device, since it commands all rooms and reads all they say."""

import logging

from roomseer_deploy.site.exposure import passwords_of
from roomseer_deploy.site.folder import OPERATOR, Site
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError

logger = logging.getLogger(__name__)

OWN_ACCOUNT = (
    "Give it an account of its own in the columns MQTT user and MQTT password, "
    "with `roomseer site add --csv FILE`"
)


def is_operators(site: Site, user: str | None, password: str | None) -> bool:
    """Under the operator's name, even another password is the operator's: a former one, or the next."""
    return bool(password) and (password == _operators_password(site) or user == _operators_name(site))


def check_not_shared(site: Site, config: Config) -> None:
    """Call it before a device's settings leave the workstation, in a kit or in a push."""
    broker = config.broker_address()  # which also finds its files sound
    if broker and is_operators(site, broker.username, broker.read_password()):
        raise InputError(config.device, "would get the operator's account on the broker", OWN_ACCOUNT)
    for description, password in passwords_of(config).items():
        if password == _operators_password(site):
            raise InputError(config.device, f"{description} is also the operator's", "Change one of the two")


def warn_of_sharers(site: Site) -> None:
    """The first release gave the operator's account to every device that had none."""
    if sharers := [name for name in site.device_names if _is_sharer(site, name)]:
        logger.warning(
            "These devices hold the operator's password, and cannot be flashed or sent settings: %s. "
            "Give each an account in the columns MQTT user and MQTT password, and run "
            "`roomseer site add --csv FILE` and `roomseer push --settings`. "
            "Then have that password changed, and run `roomseer site init --password-file FILE`.",
            ", ".join(sharers),
        )


def _is_sharer(site: Site, name: str) -> bool:
    try:
        broker = site.device_config(name).broker_address() if site.settings.existing_broker else None
    except InputError:  # whatever needs that file will say what is wrong with it
        return False
    return broker is not None and is_operators(site, broker.username, broker.read_password())


def _operators_name(site: Site) -> str | None:
    return site.settings.addresses[0].username if site.settings.existing_broker else OPERATOR


def _operators_password(site: Site) -> str | None:
    return site.account_address(OPERATOR).read_password()
