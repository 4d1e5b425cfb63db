"""`site revoke`: cuts a device off, and checks that the broker refuses it."""

import logging
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from pathlib import Path

from pydantic import ValidationError

from roomseer_deploy.site.access import revocation_topic
from roomseer_deploy.site.broker_process import broker_instructions, reload_broker
from roomseer_deploy.site.folder import DEVICE_FILE, Site
from roomseer_deploy.site.host_keys import drop_host_keys
from roomseer_deploy.site.keys import key_bytes, new_key
from roomseer_deploy.site.mosquitto import write_broker_folder
from roomseer_deploy.site.retained import PATIENCE_S, BrokerError, read_retained, write_retained
from roomseer_deploy.site.settings import Revocation, Stage
from roomseer_deploy.site.storage import write_private
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.config.device import Config
from roomseer_edge.core.messages import AVAILABILITY, HEALTH, OFFLINE, REPLY, SET, topic_prefix
from roomseer_edge.mqtt.bookmark import bookmark_topic
from roomseer_edge.mqtt.check import check_broker
from roomseer_edge.mqtt.faults import Fault
from roomseer_edge.mqtt.home_assistant import discovery_topic
from roomseer_edge.updates.instructions import CredentialsInstruction, SettingsInstruction

logger = logging.getLogger(__name__)


class StillAdmitted(Exception):
    """A device is revoked in the site's folder, but the broker was not seen to refuse it.

    The message says what to do.
    """


def revoke(site: Site, name: str) -> None:
    """Revoke a device. If this raises `StillAdmitted`, it can safely be called again."""
    if name not in site.revoked_names | site.settings.serials.keys():
        site.device_config_path(name)
    learn_revocations(site)
    _begin(site, name, "begun")
    if site.settings.existing_broker:
        _enforce_on_existing_broker(site, name)
    else:
        _enforce_on_own_broker(site, name, _clear_retained)
    site.set_revocation_stage({name}, "enforced")


def retire(site: Site, name: str) -> None:
    """Revoke a dead device, but leave what its successor needs on the broker. It too can be called again."""
    if not site.settings.existing_broker:
        _begin(site, name, "begun")
        _enforce_on_own_broker(site, name, _clear_for_successor)
        site.set_revocation_stage({name}, "enforced")
    elif name not in site.revoked_names:  # or else a stolen device's revocation would pass for finished
        try:
            _clear_for_successor(site, name, site.operator_addresses()[0])
        except BrokerError as error:
            raise StillAdmitted(str(error)) from None
        _begin(site, name, "enforced")  # there is nothing to enforce, as the account stays


def account_fault(site: Site, address: BrokerAddress) -> Fault | None:
    """Why a device's account cannot log in from here, where the broker may have another address."""
    operator = site.operator_addresses()[0]
    return check_broker(replace(address, host=operator.host, port=operator.port))


def learn_revocations(site: Site) -> None:
    """Adopt the revocations that the broker retains, so that an older copy of the site cannot undo one."""
    if site.settings.existing_broker:
        return
    filters, echo_topic = [revocation_topic(site.name, "+")], revocation_topic(site.name, "echo")
    was_reached = False
    for address in site.operator_addresses():
        try:
            for record in read_retained(address, filters, echo_topic).values():
                _adopt(site, Revocation.model_validate_json(record))
            was_reached = True
        except (BrokerError, ValidationError):
            continue
    if site.settings.restored_from and not was_reached:
        logger.warning(
            "This site comes from a backup of %s, and the broker cannot be asked what was revoked since. "
            "Revoke any such device again before a broker runs on this folder, or it is let back in.",
            site.settings.restored_from,
        )


def _begin(site: Site, name: str, stage: Stage) -> None:
    if name not in site.revoked_names:
        serials = site.settings.serials.get(name, [])
        entry = Revocation(device=name, date=date.today(), serials=serials, stage=stage)
        site.update(revocations=[*site.settings.revocations, entry])
    drop_host_keys(site, name)


def _adopt(site: Site, record: Revocation) -> None:
    if set(record.serials) <= site.revoked_serials:
        return
    is_in_use_here = site.settings.serials.get(record.device, [""])[-1] in record.serials
    adopted = record.model_copy(update={"stage": "enforced" if is_in_use_here else "replaced"})
    site.update(revocations=[*site.settings.revocations, adopted])
    if is_in_use_here:
        drop_host_keys(site, record.device)
    write_broker_folder(site)
    logger.warning(
        "%s was revoked on %s from another copy of this site, and stays so.", record.device, record.date
    )


def _enforce_on_own_broker(site: Site, name: str, clear: Callable[[Site, str, BrokerAddress], None]) -> None:
    write_broker_folder(site)
    was_reloaded = reload_broker(site)
    entry = next(entry for entry in reversed(site.settings.revocations) if entry.device == name)
    records = {revocation_topic(site.name, serial): entry.model_dump_json() for serial in entry.serials}
    for index, address in enumerate(site.settings.addresses):
        operator = site.operator_address(address)
        try:
            write_retained(operator, records)
            _see_refusal(site, entry, address, PATIENCE_S if was_reloaded else 0)
            clear(site, name, operator)
        except BrokerError as error:
            if index == 0 or check_broker(operator) is None:
                raise StillAdmitted(f"{error}\n{broker_instructions(site)}") from None
            logger.warning("The former broker %s cannot be reached. Leave it off, or revoke again.", address)


def _see_refusal(site: Site, entry: Revocation, address: BrokerAddress, patience_s: float) -> None:
    """Logs in with the device's name and serial numbers, under throwaway keys, as its folder may be gone."""
    authority, deadline_s = site.authority(), time.monotonic() + patience_s
    with tempfile.TemporaryDirectory(dir=site.secrets_folder) as scratch:

        def identity(serial: str | None) -> BrokerAddress:
            key, path = new_key(), Path(scratch, "identity.pem")
            write_private(path, authority.certify_device(entry.device, key, serial) + key_bytes(key))
            return address.with_files(site.ca_file, path)

        for serial in entry.serials:
            while not ((fault := check_broker(identity(serial))) and fault.cause.endswith("as revoked")):
                if time.monotonic() > deadline_s:
                    raise BrokerError(address, fault or f"it still admits {entry.device}.")
                time.sleep(0.1)
        # Certificates are checked only at login. Another login under the name ends a connection that is open.
        availability = topic_prefix(site.name, entry.device) + AVAILABILITY
        if not write_retained(identity(None), {availability: ""}):
            raise BrokerError(address, f"its access rules still let {entry.device} write.")


def _enforce_on_existing_broker(site: Site, name: str) -> None:
    address = Config.read(site.devices_folder / name / DEVICE_FILE).broker_address()
    operator = site.operator_addresses()[0]
    if address is None or not address.username:
        raise StillAdmitted("It has no account, so anybody can take its place. Give the broker accounts.")
    fault = account_fault(site, address)
    if fault is None and address.username == operator.username:
        raise StillAdmitted(
            f"It holds the site's own account, {address.username}. Give each other room an account: "
            "`roomseer site add --csv`, `roomseer push --settings`. Then have that password changed and its "
            "connections closed, and run `roomseer site init --password-file FILE`."
        )
    if fault is None:
        raise StillAdmitted(f"Have the account {address.username} deleted, and its connection closed.")
    if "user name or password" not in fault.cause:
        raise StillAdmitted(f"Broker {operator}: {fault}")
    try:
        _clear_retained(site, name, operator)
    except BrokerError as error:
        raise StillAdmitted(str(error)) from None
    logger.warning("Whether the broker also closed a connection that was open cannot be seen from here.")


def _clear_retained(site: Site, name: str, operator: BrokerAddress) -> None:
    prefix = topic_prefix(site.name, name)
    topics = [
        discovery_topic(site.name, name),  # first, or Home Assistant would try to read the emptied state
        bookmark_topic(site.name, name),
        *read_retained(operator, [prefix + "#"], f"{prefix}{REPLY}/revoke", site.settings.retained_lag_s),
    ]
    _overwrite(operator, dict.fromkeys(topics, ""))


def _clear_for_successor(site: Site, name: str, operator: BrokerAddress) -> None:
    """Only what was the old unit's own. The room's bundle, its pause and its Home Assistant device stay."""
    prefix = topic_prefix(site.name, name)
    bound_to_its_keys = [
        f"{prefix}{SET}/{kind.topic_name}" for kind in (SettingsInstruction, CredentialsInstruction)
    ]
    topics = [*bound_to_its_keys, prefix + HEALTH, bookmark_topic(site.name, name)]
    _overwrite(operator, dict.fromkeys(topics, "") | {prefix + AVAILABILITY: OFFLINE})


def _overwrite(operator: BrokerAddress, payloads: dict[str, str]) -> None:
    for topic in write_retained(operator, payloads):
        logger.warning("The broker does not let %s clear %r.", operator.username, topic)
