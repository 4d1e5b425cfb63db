"""`site add`: each device's folder, with its settings and its identity."""

import logging
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tomlkit

from roomseer_deploy.site.authority import serial_of
from roomseer_deploy.site.creation import hide_from_git
from roomseer_deploy.site.folder import (
    ACCOUNTS,
    CA_FILE,
    DEVICE_CERTIFICATE,
    DEVICE_FILE,
    DEVICE_KEY,
    Site,
)
from roomseer_deploy.site.keys import (
    key_bytes,
    new_key,
    read_tls_key,
)
from roomseer_deploy.site.operator_password import OWN_ACCOUNT, is_operators
from roomseer_deploy.site.places import country_code
from roomseer_deploy.site.room_file import room_file
from roomseer_deploy.site.rooms import RoomRow
from roomseer_deploy.site.storage import read_document, set_values, write_private
from roomseer_edge.config.device import SWITCH_WORDS, Config, known_time_zone
from roomseer_edge.config.rules import WrittenRule
from roomseer_edge.config.strict import Table, suggestion
from roomseer_edge.config.toml import read_toml
from roomseer_edge.core.errors import InputError
from roomseer_edge.core.files import read_text
from roomseer_edge.core.places import country_of
from roomseer_edge.core.spreadsheet import folded
from roomseer_edge.pipeline.rule_checks import check_rules, checked_config

logger = logging.getLogger(__name__)

_SEAL_KEY, _WIFI_PASSWORD, _BROKER_PASSWORD = "seal.key", "wifi.password", "broker.password"

Change = Literal["added", "updated", "unchanged", "replaced", "revoked"]


class _RuleFile(Table):
    rules: list[WrittenRule]


@dataclass(frozen=True)
class _Plan:
    """A device's folder as it is to be. Making one writes nothing."""

    folder: Path
    files: dict[str, str | bytes]
    serial: str | None
    change: Change


def add_devices(site: Site, rooms: Sequence[RoomRow], replace_revoked: bool = False) -> dict[str, Change]:
    """Checks every room before it writes any. A revoked one stays revoked unless it is to be replaced."""
    _check_names(rooms)
    skipped = set() if replace_revoked else site.revoked_names
    plans = {room.name: _plan(site, room) for room in rooms if room.name not in skipped}

    serials = {name: list(known) for name, known in site.settings.serials.items()}
    for name, plan in plans.items():
        if plan.serial and plan.serial not in serials.setdefault(name, []):
            serials[name].append(plan.serial)
    if serials != site.settings.serials:
        site.update(serials=serials)
    if any("calendar" in room.cells for room in rooms):
        hide_from_git(site.folder)  # a site of the first release does not hide calendars
    changes: dict[str, Change] = {room.name: "revoked" for room in rooms}
    for name, plan in plans.items():
        written = [write_private(plan.folder / file, content) for file, content in plan.files.items()]
        changes[name] = plan.change if any(written) else "unchanged"
    if replaced := site.revoked_names & plans.keys():
        site.set_revocation_stage(replaced, "replaced")
    return changes


def _check_names(rooms: Sequence[RoomRow]) -> None:
    first: dict[str, RoomRow] = {}
    for room in rooms:
        if room.name in ACCOUNTS:
            raise InputError(room.origin, f"{room.name} is the name of an account", "Choose another")
        if (other := first.setdefault(room.name, room)) is not room:
            cause = f"{other.title!r} and {room.title!r} would both be the device {room.name}"
            raise InputError(room.origin, cause, "Rename or remove one")


def _plan(site: Site, room: RoomRow) -> _Plan:
    folder = site.devices_folder / room.name
    is_new, is_replaced = not (folder / DEVICE_FILE).exists(), room.name in site.revoked_names
    if any(entry.device == room.name and entry.stage == "begun" for entry in site.settings.revocations):
        remedy = f"Finish `roomseer site revoke {room.name}` first"
        raise InputError(room.name, "the broker has not yet been seen to refuse the old device", remedy)
    if is_new:
        document = _new_document(site, room)
    else:
        document = read_document(folder / DEVICE_FILE)
        checked_config(document.unwrap(), folder / DEVICE_FILE)

    files: dict[str, str | bytes] = {}
    serial = None
    if is_replaced or not (folder / _SEAL_KEY).exists():
        files[_SEAL_KEY] = secrets.token_hex(32) + "\n"
    if site.ca_file.exists():
        files[CA_FILE] = read_text(site.ca_file)
    if not site.settings.existing_broker:
        has_key = (folder / DEVICE_KEY).exists() and not is_replaced
        key = read_tls_key(folder / DEVICE_KEY) if has_key else new_key()
        serial = serial_of(key)
        if not (has_key and (folder / DEVICE_CERTIFICATE).exists()):
            files[DEVICE_KEY] = key_bytes(key)
            files[DEVICE_CERTIFICATE] = site.authority().certify_device(room.name, key)

    try:
        set_values(document, _settings(site, room.cells, document))
        files |= room_file(site, room)
        files |= _wifi_password(room.cells, document)
        files |= _account(site, room.cells, document, is_new or is_replaced)
    except ValueError as error:
        raise InputError(room.origin, *str(error).rsplit(". ", 1)) from None
    _merge_rules(site, room, document)
    Config.checked(document.unwrap(), room.origin)
    files[DEVICE_FILE] = document.as_string()  # last, as it makes the folder a device
    return _Plan(folder, files, serial, "replaced" if is_replaced else "added" if is_new else "updated")


def _new_document(site: Site, room: RoomRow) -> tomlkit.TOMLDocument:
    has_certificate = not site.settings.existing_broker
    values = {
        "version": 1,
        "site": site.name,
        "device": room.name,
        "source": "picamera",
        "time_zone": site.settings.time_zone,
        "broker": site.settings.broker,
        "ca_file": CA_FILE if site.ca_file.exists() else None,
        "certificate_file": DEVICE_CERTIFICATE if has_certificate else None,
        "key_file": DEVICE_KEY if has_certificate else None,
        "site_key": site.settings.signing_key,
        "seal_key_file": _SEAL_KEY,
        "sample_key": site.settings.sample_key,
    }
    document = tomlkit.parse("# Edit this freely, then run `roomseer push --settings`.\n")
    set_values(document, values)
    return document


def _settings(site: Site, cells: dict[str, str], document: tomlkit.TOMLDocument) -> dict[str, Any]:
    values: dict[str, Any] = {
        key: cells[key] for key in ("wifi_ssid", "time_server", "source") if key in cells
    }
    if "time_zone" in cells:
        values["time_zone"] = known_time_zone(cells["time_zone"])
    if microphone := cells.get("microphone"):
        values["microphone"] = SWITCH_WORDS.get(microphone.lower(), microphone)
    if (camera := cells.get("source", "").lower()) in SWITCH_WORDS:
        raise ValueError(
            "the camera is a source, not yes or no. Write picamera, jetson, /dev/videoN or rtsp://"
        )
    if camera in ("picamera", "jetson"):
        values["source"] = camera
    if len(cells.get("wifi_ssid", "").encode()) > 32:
        raise ValueError("the Wi-Fi name is longer than 32 bytes. Check it")
    if "wifi_country" in cells:
        values["wifi_country"] = country_code(cells["wifi_country"])
    elif "wifi_ssid" in cells and "wifi_country" not in document:
        time_zone = values.get("time_zone", document.get("time_zone"))
        abroad = country_of(time_zone) if time_zone != site.settings.time_zone else None
        values["wifi_country"] = abroad or site.settings.wifi_country
        if not values["wifi_country"]:
            remedy = "Add a Country column, or run `roomseer site init --wifi-country CODE`"
            raise ValueError(f"a Pi keeps its Wi-Fi off until it knows the country. {remedy}")
    return values


def _wifi_password(cells: dict[str, str], document: tomlkit.TOMLDocument) -> dict[str, str]:
    if not (password := cells.get("wifi_password")):
        return {}
    if "wifi_ssid" not in document:
        raise ValueError("there is a Wi-Fi password but no network. Give its name in a Wi-Fi column")
    if not (8 <= len(password.encode()) <= 63 or re.fullmatch("[0-9A-Fa-f]{64}", password)):
        remedy = "Check it; a spreadsheet drops leading zeros unless the column is text"
        raise ValueError(f"the Wi-Fi password is not 8 to 63 characters long. {remedy}")
    set_values(document, {"wifi_password_file": _WIFI_PASSWORD})
    return {_WIFI_PASSWORD: password + "\n"}


def _account(
    site: Site, cells: dict[str, str], document: tomlkit.TOMLDocument, is_new: bool
) -> dict[str, str]:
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
    set_values(
        document, {"broker": site.settings.addresses[0].url_for(user), "password_file": _BROKER_PASSWORD}
    )
    return {_BROKER_PASSWORD: password + "\n"}


def _merge_rules(site: Site, room: RoomRow, document: tomlkit.TOMLDocument) -> None:
    files = {folded(path.stem): path for path in sorted(site.rules_folder.glob("[!.]*.toml"))}
    for word in filter(None, re.split(r"\s*[,;+|]\s*", room.cells.get("rules", ""))):
        if not (path := files.get(folded(word).removesuffix(".toml"))):
            remedy = suggestion(word, files) if files else "Write its [[rules]] in that file"
            raise InputError(room.origin, f"there is no rules/{word}.toml", remedy)
        fields = read_toml(path)
        check_rules(_RuleFile.checked(fields, path).rules, path)
        for rule in fields["rules"]:
            rules = document.setdefault("rules", tomlkit.aot())
            if not (namesakes := [known for known in rules if known["name"] == rule["name"]]):
                rules.append(rule)
            for known in namesakes:
                set_values(known, dict.fromkeys(known) | rule)
