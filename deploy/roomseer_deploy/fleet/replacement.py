"""`site replace`: a new unit takes over a dead one's room.

Each step can be repeated, and `site.toml` tells how far an earlier run got.
"""

from collections.abc import Callable, Iterator

from roomseer_deploy.fleet.device import Device
from roomseer_deploy.fleet.pause_messages import pause_message
from roomseer_deploy.fleet.plans import MIN_PROBATION_S
from roomseer_deploy.fleet.session import BUNDLE, Fleet, surveyed
from roomseer_deploy.fleet.shelf_messages import publications
from roomseer_deploy.site.devices import add_devices
from roomseer_deploy.site.flashed import is_flashed, replacement_count
from roomseer_deploy.site.folder import DEVICE_FILE, Site
from roomseer_deploy.site.operator_password import check_not_shared
from roomseer_deploy.site.refreshing import wanted_config
from roomseer_deploy.site.revocation import account_fault, learn_revocations, retire
from roomseer_deploy.site.rooms import RoomRow
from roomseer_deploy.site.shipped import pushed_path
from roomseer_edge.config.device import Config
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.messages import printable
from roomseer_edge.core.names import listed
from roomseer_edge.device.pause import BY_COMMAND
from roomseer_edge.updates.instructions import BundleInstruction
from roomseer_edge.updates.privacy import lost_protections


def replace_unit(site: Site, name: str, confirm: Callable[[str], None]) -> bool:
    """Bar the old unit's keys, and make new ones. Returns False if those of an earlier run are still unused.

    `confirm` is told what speaks against it, and may raise. After `StillAdmitted`, call this again.
    """
    learn_revocations(site)
    if name not in site.revoked_names:
        site.device_config(name)  # refuses a wrong name or damaged settings while nothing has changed
    account = _account(site, name)
    with surveyed(site) as fleet:
        if device := fleet.devices.get(name):
            if replacement_count(site, name) and not (is_flashed(site, name) or device.report.time):
                return False
            if objections := list(_objections(site, device)):
                confirm(", and ".join(objections))
            _leave_pause_waiting(fleet, device)
            _leave_bundle_waiting(fleet, device)
        retire(site, name)
    add_devices(site, [RoomRow(name, "roomseer site replace", account)], replace_revoked=True)
    return True


def _account(site: Site, name: str) -> dict[str, str]:
    """Only an existing broker's owner can make accounts, so the new unit takes over the old one's."""
    if not site.settings.existing_broker:
        return {}
    config = Config.read(site.devices_folder / name / DEVICE_FILE)
    check_not_shared(site, config)
    address = config.broker_address()
    if not (address and address.username):
        return {}
    if fault := account_fault(site, address):
        option = " --replace" if name in site.revoked_names else ""
        remedy = f"If the account is gone, list a new one for `roomseer site add --csv FILE{option}`"
        raise InputError(name, f"cannot log in as {address.username}: {fault.cause}", remedy)
    return {"user": address.username, "password": address.read_password() or ""}


def _objections(site: Site, device: Device) -> Iterator[str]:
    if device.is_online:
        yield "is online and answers"
    # One that was edited on the old unit, or whose removal was never agreed to, is known only to its report.
    if lost := lost_protections(device.updates.protections, wanted_config(site, device.name)).values():
        yield printable(f"would lose its {listed(lost)}, which the site's settings lack or have changed")


def _leave_pause_waiting(fleet: Fleet, device: Device) -> None:
    """The broker lacks a pause that was not retained, or that it has lost."""
    report, has_hours = device.report, bool(fleet.site.device_config(device.name).pause_hours)
    # 0.1.0 does not say why it is paused.
    if report.paused == BY_COMMAND or (report.is_paused and not report.paused and not has_hours):
        message = pause_message(fleet.site.name, device.name, True, "replace")
        fleet.brokers.publish([(message.topic, message.payload)], retain=True)


def _leave_bundle_waiting(fleet: Fleet, device: Device) -> None:
    """A new unit knows only what the broker retains, and trusts only the newest signing key."""
    parcels, retained = fleet.history(device), device.instruction(BUNDLE, fleet.own_keys[:1])
    for parcel in parcels:
        if parcel.id not in fleet.shelves[0] and (path := pushed_path(fleet.site, parcel.id)).exists():
            fleet.brokers.publish(publications(fleet.site.name, parcel, path.read_bytes()), retain=True)
    is_waiting = isinstance(retained, BundleInstruction) and retained.parcels == parcels
    if not is_waiting and (parcels or BUNDLE in device.envelopes):
        instruction = BundleInstruction(
            site=fleet.site.name,
            device=device.name,
            serial=fleet.next_serial(BUNDLE),
            parcel=parcels[-1] if parcels else None,
            earlier=parcels[:-1],
            probation_s=MIN_PROBATION_S,
        )
        fleet.instruct([instruction])
