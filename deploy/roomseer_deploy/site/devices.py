"""`site add`: each device's folder, with its settings and its identity."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from roomseer_deploy.site.authority import serial_of
from roomseer_deploy.site.creation import hide_from_git
from roomseer_deploy.site.folder import (
    ACCOUNTS,
    CA_FILE,
    DEVICE_CERTIFICATE,
    DEVICE_FILE,
    DEVICE_KEY,
    SEAL_KEY,
    Site,
)
from roomseer_deploy.site.keys import key_bytes, new_key, read_tls_key
from roomseer_deploy.site.merging import differences
from roomseer_deploy.site.operator_password import OWN_ACCOUNT, is_operators
from roomseer_deploy.site.revision import Kind, Reviser, RoomChange
from roomseer_deploy.site.room_file import revised_room_file
from roomseer_deploy.site.rooms import RoomRow
from roomseer_deploy.site.storage import Files, holds, read_document, set_values, write_files
from roomseer_edge.config.broker import BrokerAddress
from roomseer_edge.config.strict import as_input_error
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text
from roomseer_edge.pipeline.rule_checks import checked_config

_BROKER_PASSWORD = "broker.password"


@dataclass(frozen=True)
class _Plan:
    """A device's folder as it is to be. Making one writes nothing."""

    folder: Path
    files: Files
    serial: str | None
    outcome: RoomChange


def add_devices(
    site: Site, rooms: Sequence[RoomRow], replace_revoked: bool = False, overwrite: bool = False
) -> dict[str, RoomChange]:
    """Checks every room before it writes any. A revoked one stays revoked unless it is to be replaced."""
    _check_names(rooms)
    skipped, reviser = set() if replace_revoked else site.revoked_names, Reviser(site, overwrite)
    plans = {room.name: _plan(site, room, reviser) for room in rooms if room.name not in skipped}

    serials = {name: list(known) for name, known in site.settings.serials.items()}
    for name, plan in plans.items():
        if plan.serial and plan.serial not in serials.setdefault(name, []):
            serials[name].append(plan.serial)
    if serials != site.settings.serials:
        site.update(serials=serials)
    if any("calendar" in room.cells for room in rooms):
        hide_from_git(site.folder)  # a site of the first release does not hide calendars
    for plan in plans.values():
        write_files(plan.folder, plan.files)
    if replaced := site.revoked_names & plans.keys():
        site.set_revocation_stage(replaced, "replaced")
    return {
        room.name: plans[room.name].outcome if room.name in plans else RoomChange("revoked") for room in rooms
    }


def _check_names(rooms: Sequence[RoomRow]) -> None:
    first: dict[str, RoomRow] = {}
    for room in rooms:
        if room.name in ACCOUNTS:
            raise InputError(room.origin, f"{room.name} is the name of an account", "Choose another")
        if (other := first.setdefault(room.name, room)) is not room:
            cause = f"{other.title!r} and {room.title!r} would both be the device {room.name}"
            raise InputError(room.origin, cause, "Rename or remove one")


def _plan(site: Site, room: RoomRow, reviser: Reviser) -> _Plan:
    folder = site.devices_folder / room.name
    is_new, is_replaced = not (folder / DEVICE_FILE).exists(), room.name in site.revoked_names
    if any(entry.device == room.name and entry.stage == "begun" for entry in site.settings.revocations):
        remedy = f"Finish `roomseer site revoke {room.name}` first"
        raise InputError(room.name, "the broker has not yet been seen to refuse the old device", remedy)
    document = _new_document(site, room) if is_new else read_document(folder / DEVICE_FILE)
    fields = document.unwrap()
    checked_config(fields, folder / DEVICE_FILE)

    files, serial = _identity(site, folder, is_replaced)
    try:
        files |= _account(site, room.cells, document, is_new or is_replaced)
        details, detail_changes = revised_room_file(site, room)
        revision = reviser.revise(folder, fields, room)
    except ValueError as error:
        raise as_input_error(room.origin, error) from None
    changes = [*([] if is_replaced else differences(fields, document.unwrap())), *revision.changes]
    renewed = [name for name, content in files.items() if not holds(folder / name, content)]
    files |= details | revision.apply(document)
    checked_config(document.unwrap(), room.origin)

    lines = [change.as_change for change in (*detail_changes, *changes)]
    lines += [f"{name}: written anew" for name in renewed if not is_replaced]
    kind: Kind = "replaced" if is_replaced else "added" if is_new else "updated" if lines else "unchanged"
    lines += [edit.as_hand_edit for edit in revision.hand_edits]
    needs_push = kind == "updated" and bool(changes or renewed)
    return _Plan(folder, files, serial, RoomChange(kind, [] if is_new else lines, needs_push))


def _new_document(site: Site, room: RoomRow) -> tomlkit.TOMLDocument:
    has_certificate = not site.settings.existing_broker
    values = {
        "version": 1,
        "site": site.name,
        "device": room.name,
        "broker": site.settings.broker,
        "ca_file": CA_FILE if site.ca_file.exists() else None,
        "certificate_file": DEVICE_CERTIFICATE if has_certificate else None,
        "key_file": DEVICE_KEY if has_certificate else None,
        "site_key": site.settings.signing_key,
        "seal_key_file": SEAL_KEY,
        "sample_key": site.settings.sample_key,
        "off_unless_listed": ["speaker"],  # it tells every consumer who speaks where
    }
    document = tomlkit.parse("# Edit this freely, then run `roomseer push --settings`.\n")
    set_values(document, values)
    return document


def _identity(site: Site, folder: Path, is_replaced: bool) -> tuple[Files, str | None]:
    """The keys and certificates that the folder lacks, and the serial number of the device's key."""
    files: Files = {}
    if is_replaced or not (folder / SEAL_KEY).exists():
        files[SEAL_KEY] = secrets.token_hex(32) + "\n"
    if site.ca_file.exists():
        files[CA_FILE] = read_text(site.ca_file)
    if site.settings.existing_broker:
        return files, None
    has_key = (folder / DEVICE_KEY).exists() and not is_replaced
    key = read_tls_key(folder / DEVICE_KEY) if has_key else new_key()
    if not (has_key and (folder / DEVICE_CERTIFICATE).exists()):
        files[DEVICE_KEY] = key_bytes(key)
        files[DEVICE_CERTIFICATE] = site.authority().certify_device(folder.name, key)
    return files, serial_of(key)


def _account(site: Site, cells: dict[str, str], document: tomlkit.TOMLDocument, is_new: bool) -> Files:
    """On an existing broker, a device has the account that its row gives, and never the operator's."""
    user, password = cells.get("user"), cells.get("password")
    if (user or password) and not site.settings.existing_broker:
        raise ValueError(
            "on the site's own broker, devices log in with certificates. Remove the MQTT columns"
        )
    if bool(user) != bool(password):
        raise ValueError("an MQTT user and an MQTT password go together. Give both")
    if is_operators(site, user, password):
        raise ValueError(f"the MQTT user or password is the operator's. {OWN_ACCOUNT}")
    if is_new and not user and site.settings.addresses[0].username:
        raise ValueError(f"the device has no account on the broker. {OWN_ACCOUNT}")
    if is_new:
        set_values(document, {"broker": site.settings.broker, "site_key": site.settings.signing_key})
    if not (user and password):
        return {}
    address = BrokerAddress.parse(document.get("broker", site.settings.broker))  # its host may be a hand edit
    set_values(document, {"broker": address.url_for(user), "password_file": _BROKER_PASSWORD})
    return {_BROKER_PASSWORD: password + "\n"}
